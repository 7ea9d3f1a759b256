//! `extras.headers`: a flat map of scalars.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::Text;

/// The value of one header.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum HeaderValue {
    /// A string.
    String(Text),
    /// A number.
    Number(Number),
    /// A boolean.
    Bool(bool),
    /// `null`, which is a value: it does not remove a header.
    Null,
}

/// A type that can be a header: a string, number or boolean, or an `Option` of one.
///
/// Implement it for a type of your own that serializes as one of those.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot travel in `extras.headers`",
    label = "a header must be a string, a number, a boolean or an `Option` of one",
    note = "headers are a flat map, and the channel refuses anything nested; list this field in `fields(...)` instead"
)]
pub trait Header {
    /// The value on the wire, or `None` to leave the header out.
    fn to_header(&self) -> Option<HeaderValue>;
}

macro_rules! header_for {
    ($($($type:ty),+ => |$value:ident| $header:expr;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl Header for $type {
            fn to_header(&self) -> Option<HeaderValue> {
                let $value = self;
                Some($header)
            }
        }
    )+)*};
}

header_for! {
    str, String, Box<str>, Arc<str>, Cow<'_, str>, Text, super::Serial => |text| HeaderValue::String(text[..].into());
    char => |letter| HeaderValue::String(letter.to_string().into());
    u8, u16, u32, u64, usize, i8, i16, i32, i64, isize => |number| HeaderValue::Number((*number).into());
    f32, f64 => |number| serde_json::Value::from(*number).as_number().cloned().map_or(HeaderValue::Null, HeaderValue::Number);
    Number => |number| HeaderValue::Number(number.clone());
    bool => |flag| HeaderValue::Bool(*flag);
    HeaderValue => |value| value.clone();
}

#[diagnostic::do_not_recommend]
impl<T: Header> Header for Option<T> {
    fn to_header(&self) -> Option<HeaderValue> {
        self.as_ref()?.to_header()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Header + ?Sized> Header for &T {
    fn to_header(&self) -> Option<HeaderValue> {
        T::to_header(self)
    }
}

/// Headers for every message of a write. A later value replaces an earlier one of its name.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Headers(Vec<(Text, Option<HeaderValue>)>);

impl Headers {
    /// No headers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a header. `None` leaves it out, or makes it `null` if it was set.
    pub fn insert(&mut self, name: &str, value: impl Header) {
        let value = value.to_header();
        match self.0.iter_mut().find(|(known, _)| **known == *name) {
            Some((_, Some(old))) => *old = value.unwrap_or(HeaderValue::Null),
            Some((_, old)) => *old = value,
            None => self.0.push((name.into(), value)),
        }
    }

    /// Sets every header of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (name, value) in &other.0 {
            self.insert(name, value);
        }
    }

    /// The value of a header.
    pub fn get(&self, name: &str) -> Option<&HeaderValue> {
        self.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// The names and values.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &HeaderValue)> {
        self.0.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_ref()?)))
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }
}

impl<N: AsRef<str>, V: Header> FromIterator<(N, V)> for Headers {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut headers = Self::new();
        for (name, value) in pairs {
            headers.insert(name.as_ref(), value);
        }
        headers
    }
}

impl Serialize for Headers {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
