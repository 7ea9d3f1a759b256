//! One JSON value, held in whatever form it came in until its type is known.

use std::borrow::Cow;
use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::{Error, Value};

use crate::CodecError;

/// A JSON value that has not been given a type yet. `&Property` is a serde [`Deserializer`].
#[derive(Debug, Clone)]
pub struct Property<'a>(Form<'a>);

#[derive(Debug, Clone)]
enum Form<'a> {
    String(Cow<'a, str>),
    Json(Cow<'a, str>),
    Value(Value),
}

impl<'a> Property<'a> {
    pub(crate) const NULL: Self = Self(Form::Json(Cow::Borrowed("null")));

    pub(crate) fn string(string: impl Into<Cow<'a, str>>) -> Self {
        Self(Form::String(string.into()))
    }

    /// `json` must be one value.
    pub(crate) fn json(json: &'a str) -> Self {
        Self(Form::Json(json.into()))
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match &self.0 {
            Form::String(string) => Some(string),
            _ => None,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        match &self.0 {
            Form::String(_) => false,
            Form::Json(json) => json == "null",
            Form::Value(value) => value.is_null(),
        }
    }

    pub(super) fn into_owned(self) -> Property<'static> {
        Property(match self.0 {
            Form::String(string) => Form::String(string.into_owned().into()),
            Form::Json(json) => Form::Json(json.into_owned().into()),
            Form::Value(value) => Form::Value(value),
        })
    }

    /// Reads the value as a `T`.
    #[inline]
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, CodecError> {
        Ok(T::deserialize(self)?)
    }
}

macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),*) $(|$string:ident, $visitor:ident| $visit:expr)?;)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Error> {
            match &self.0 {
                Form::String(string) => forward!(@string self, string, visitor $(, $string, $visitor, $visit)?),
                Form::Json(json) => serde_json::Deserializer::from_str(json).$method($($argument,)* visitor),
                Form::Value(value) => value.$method($($argument,)* visitor),
            }
        }
    )*};
    (@string $this:ident, $text:ident, $from:ident) => { $from.visit_borrowed_str($text) };
    (@string $this:ident, $text:ident, $from:ident, $string:ident, $visitor:ident, $visit:expr) => {{
        let ($string, $visitor) = ($this, $from);
        let _ = $text;
        $visit
    }};
}

impl<'de> Deserializer<'de> for &'de Property<'_> {
    type Error = Error;

    forward! {
        deserialize_option() |string, visitor| visitor.visit_some(string);
        deserialize_newtype_struct(name: &'static str) |string, visitor| visitor.visit_newtype_struct(string);
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
            |string, visitor| visitor.visit_enum(string.as_str().unwrap_or_default().into_deserializer());
        deserialize_unit_struct(name: &'static str);
        deserialize_tuple(len: usize);
        deserialize_tuple_struct(name: &'static str, len: usize);
        deserialize_struct(name: &'static str, fields: &'static [&'static str]);
        deserialize_any(); deserialize_bool(); deserialize_char(); deserialize_str(); deserialize_string();
        deserialize_i8(); deserialize_i16(); deserialize_i32(); deserialize_i64(); deserialize_i128();
        deserialize_u8(); deserialize_u16(); deserialize_u32(); deserialize_u64(); deserialize_u128();
        deserialize_f32(); deserialize_f64(); deserialize_bytes(); deserialize_byte_buf();
        deserialize_unit(); deserialize_seq(); deserialize_map(); deserialize_identifier();
        deserialize_ignored_any();
    }
}

impl<'de> IntoDeserializer<'de, Error> for &'de Property<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserialize<'de> for Property<'de> {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FormVisitor).map(Self)
    }
}

impl<'a> Property<'a> {
    pub(super) fn into_string(self) -> Option<Cow<'a, str>> {
        match self.0 {
            Form::String(string) => Some(string),
            _ => None,
        }
    }
}

/// Borrows strings, which is all that a delta holds, and leaves the rest to [`Value`].
struct FormVisitor;

macro_rules! visit_scalars {
    ($($method:ident($type:ty))*) => {$(
        fn $method<E: de::Error>(self, scalar: $type) -> Result<Form<'de>, E> {
            Value::deserialize(scalar.into_deserializer()).map(Form::Value)
        }
    )*};
}

impl<'de> Visitor<'de> for FormVisitor {
    type Value = Form<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    visit_scalars!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_i128(i128) visit_u128(u128) visit_f64(f64));

    fn visit_borrowed_str<E>(self, string: &'de str) -> Result<Form<'de>, E> {
        Ok(Form::String(string.into()))
    }

    fn visit_str<E: de::Error>(self, string: &str) -> Result<Form<'de>, E> {
        self.visit_string(string.to_owned())
    }

    fn visit_string<E>(self, string: String) -> Result<Form<'de>, E> {
        Ok(Form::String(string.into()))
    }

    fn visit_unit<E>(self) -> Result<Form<'de>, E> {
        Ok(Form::Value(Value::Null))
    }

    fn visit_none<E: de::Error>(self) -> Result<Form<'de>, E> {
        self.visit_unit()
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<Form<'de>, D::Error> {
        inner.deserialize_any(self)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, array: A) -> Result<Form<'de>, A::Error> {
        Value::deserialize(SeqAccessDeserializer::new(array)).map(Form::Value)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, object: A) -> Result<Form<'de>, A::Error> {
        Value::deserialize(MapAccessDeserializer::new(object)).map(Form::Value)
    }
}
