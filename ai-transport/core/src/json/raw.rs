//! Deserializes JSON text so that an [`Object`](super::Object) anywhere in it can split its own
//! text, where another deserializer would have to build its nested values first.

use serde::de::value::SeqDeserializer;
use serde::de::{Deserializer, Error as _, IntoDeserializer, Visitor};
use serde_json::Error;

use super::Scanner;

/// The name of the newtype that an `Object` asks for. Only the deserializers here answer it with bytes.
pub(super) const OBJECT: &str = "$ai_transport::Object";

/// The text of exactly one valid value.
#[derive(Clone, Copy)]
pub(super) struct Raw<'de>(pub(super) &'de str);

/// Gives `$define` the methods of a deserializer, other than those for an option, a newtype, a sequence and an enum.
macro_rules! other_methods {
    ($define:ident) => {
        $define! {
            deserialize_unit_struct(name: &'static str);
            deserialize_tuple(len: usize);
            deserialize_tuple_struct(name: &'static str, len: usize);
            deserialize_struct(name: &'static str, fields: &'static [&'static str]);
            deserialize_any(); deserialize_bool(); deserialize_char(); deserialize_str(); deserialize_string();
            deserialize_i8(); deserialize_i16(); deserialize_i32(); deserialize_i64(); deserialize_i128();
            deserialize_u8(); deserialize_u16(); deserialize_u32(); deserialize_u64(); deserialize_u128();
            deserialize_f32(); deserialize_f64(); deserialize_bytes(); deserialize_byte_buf();
            deserialize_unit(); deserialize_map(); deserialize_identifier(); deserialize_ignored_any();
        }
    };
}
pub(super) use other_methods;

macro_rules! to_serde_json {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Error> {
            serde_json::Deserializer::from_str(self.0).$method($($argument,)* visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Raw<'de> {
    type Error = Error;

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0 == "null" { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == OBJECT && self.0.starts_with('{') {
            return visitor.visit_borrowed_bytes(self.0.as_bytes());
        }
        serde_json::Deserializer::from_str(self.0).deserialize_newtype_struct(name, visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if !self.0.starts_with('[') || !self.0[1..].trim_ascii_start().starts_with('{') {
            return serde_json::Deserializer::from_str(self.0).deserialize_seq(visitor);
        }
        let mut elements = smallvec::SmallVec::<[_; 4]>::new();
        let split =
            Scanner::new(self.0).array(|scanner| scanner.raw().map(|element| elements.push(Self(element))));
        split.map_err(Error::custom)?;
        SeqDeserializer::new(elements.iter().copied()).deserialize_seq(visitor)
    }

    to_serde_json!(deserialize_enum(name: &'static str, variants: &'static [&'static str]););
    other_methods!(to_serde_json);
}

impl<'de> IntoDeserializer<'de, Error> for Raw<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Text that has not been checked. An `Object` checks its own as it splits it.
pub(super) struct Document<'de>(pub(super) &'de str);

macro_rules! to_the_end {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Error> {
            let mut json = serde_json::Deserializer::from_str(self.0);
            let value = json.$method($($argument,)* visitor)?;
            json.end().map(|()| value)
        }
    )*};
}

impl<'de> Deserializer<'de> for Document<'de> {
    type Error = Error;

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == OBJECT && self.0.trim_ascii_start().starts_with('{') {
            return visitor.visit_borrowed_bytes(self.0.as_bytes());
        }
        let mut json = serde_json::Deserializer::from_str(self.0);
        let value = json.deserialize_newtype_struct(name, visitor)?;
        json.end().map(|()| value)
    }

    to_the_end!(deserialize_option(); deserialize_seq(); deserialize_enum(name: &'static str, variants: &'static [&'static str]););
    other_methods!(to_the_end);
}
