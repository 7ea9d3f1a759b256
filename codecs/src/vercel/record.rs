//! Structs that give back the JSON object they were read from.
//!
//! Serde's derives cannot: they read an absent property and a `null` one alike.

/// Declares a struct with a `rest` field, and its `Serialize` and `Deserialize`.
///
/// Each field names its property, and the pair of functions in [`read`] and [`write`] that carry it.
macro_rules! record {
    (
        $(#[$meta:meta])*
        pub struct $name:ident {
            $($(#[$doc:meta])* pub $field:ident: $type:ty = $presence:ident($property:literal),)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq)]
        pub struct $name {
            $($(#[$doc])* pub $field: $type,)*
            /// Unknown properties, and optional ones that were `null`.
            pub rest: serde_json::Map<String, serde_json::Value>,
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap as _;
                use $crate::vercel::record::write;

                let mut map = serializer.serialize_map(None)?;
                $(if let Some(value) = write::$presence(&self.$field) {
                    map.serialize_entry($property, value)?;
                })*
                for (name, value) in &self.rest {
                    if !($((name == $property && write::$presence(&self.$field).is_some()))||*) {
                        map.serialize_entry(name, value)?;
                    }
                }
                map.end()
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                use serde::de::Error as _;
                use $crate::vercel::record::read;

                let object = ai_transport_core::json::Object::deserialize(deserializer)?;
                Ok(Self {
                    $($field: read::$presence(&object, $property).map_err(D::Error::custom)?,)*
                    rest: object.rest().map_err(D::Error::custom)?,
                })
            }
        }
    };
}

pub(super) use record;

pub(super) mod read {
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
pub(super) mod write {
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
