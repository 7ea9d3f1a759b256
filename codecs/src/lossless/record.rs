//! Structs that give back the JSON object they were read from.
//!
//! Serde's derives cannot: they read an absent property and a `null` one alike.

use ai_transport_core::CodecError;
use ai_transport_core::json::Object;
use serde::Serializer;

/// What [`record!`] implements, so that a [`tagged!`](super::tagged) enum can add its tag.
pub(crate) trait Record: Sized {
    fn read(object: &Object<'_>) -> Result<Self, CodecError>;
    fn write<S: Serializer>(&self, serializer: S, tag: Option<(&str, &str)>) -> Result<S::Ok, S::Error>;
}

impl<T: Record> Record for Box<T> {
    fn read(object: &Object<'_>) -> Result<Self, CodecError> {
        T::read(object).map(Box::new)
    }

    fn write<S: Serializer>(&self, serializer: S, tag: Option<(&str, &str)>) -> Result<S::Ok, S::Error> {
        T::write(self, serializer, tag)
    }
}

/// Declares structs with a `rest` field, and their `Serialize` and `Deserialize`.
///
/// Each field names the pair of functions in [`read`] and [`write`] that carry it, and its property
/// if that is not the field's own name: `pub id: String = required,` or `= optional("itemId"),`.
macro_rules! record {
    (@name $field:ident) => { stringify!($field) };
    (@name $field:ident $property:literal) => { $property };
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident {
            $($(#[$doc:meta])* pub $field:ident: $type:ty = $presence:ident $(($property:literal))?,)*
        }
    )*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq)]
        pub struct $name {
            $($(#[$doc])* pub $field: $type,)*
            /// Unknown properties, and optional ones that were `null`.
            pub rest: serde_json::Map<String, serde_json::Value>,
        }

        impl $crate::lossless::Record for $name {
            fn read(object: &ai_transport_core::json::Object<'_>) -> Result<Self, ai_transport_core::CodecError> {
                Ok(Self {
                    $($field: $crate::lossless::read::$presence(object, record!(@name $field $($property)?))?,)*
                    rest: object.rest()?,
                })
            }

            fn write<S: serde::Serializer>(&self, serializer: S, tag: Option<(&str, &str)>) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap as _;

                let mut map = serializer.serialize_map(None)?;
                tag.map_or(Ok(()), |(tag, kind)| map.serialize_entry(tag, kind))?;
                $(if let Some(value) = $crate::lossless::write::$presence(&self.$field) {
                    map.serialize_entry(record!(@name $field $($property)?), value)?;
                })*
                for (name, value) in &self.rest {
                    let written = tag.is_some_and(|(tag, _)| name == tag)
                        $(|| (name == record!(@name $field $($property)?)
                            && $crate::lossless::write::$presence(&self.$field).is_some()))*;
                    if !written {
                        map.serialize_entry(name, value)?;
                    }
                }
                map.end()
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $crate::lossless::Record::write(self, serializer, None)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let object = ai_transport_core::json::Object::deserialize(deserializer)?;
                $crate::lossless::Record::read(&object).map_err(serde::de::Error::custom)
            }
        }
    )*};
}

pub(crate) use record;

pub(crate) mod read {
    use ai_transport_core::CodecError;
    use ai_transport_core::json::{Object, Property};
    use serde::de::DeserializeOwned;
    use serde_json::Value;

    pub(crate) fn required<T: DeserializeOwned>(object: &Object<'_>, name: &str) -> Result<T, CodecError> {
        object.get(&[name])
    }

    /// Leaves a `null` for `rest`.
    pub(crate) fn optional<T: DeserializeOwned>(
        object: &Object<'_>,
        name: &str,
    ) -> Result<Option<T>, CodecError> {
        object.optional(&[name])
    }

    /// Takes `null` as a value like any other.
    pub(crate) fn any(object: &Object<'_>, name: &str) -> Result<Option<Value>, CodecError> {
        object.read(&[name], Property::parse)
    }

    /// For what a part's `type` says: the `Part` around the struct reads and writes that.
    #[expect(clippy::unnecessary_wraps, reason = "one signature for every presence")]
    pub(crate) fn in_tag<T: Default>(_: &Object<'_>, _: &str) -> Result<T, CodecError> {
        Ok(T::default())
    }
}

/// Each gives the value to write, if there is one.
pub(crate) mod write {
    pub(crate) use self::optional as any;

    #[expect(clippy::unnecessary_wraps, reason = "one signature for every presence")]
    pub(crate) fn required<T>(field: &T) -> Option<&T> {
        Some(field)
    }

    #[expect(clippy::ref_option, reason = "one signature for every presence")]
    pub(crate) fn optional<T>(field: &Option<T>) -> Option<&T> {
        field.as_ref()
    }

    pub(crate) fn in_tag<T>(_: &T) -> Option<&T> {
        None
    }
}
