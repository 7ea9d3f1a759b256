//! Enums of records, told apart by one property.

/// Declares an enum of [`Record`](super::Record)s, with an `Other` for any JSON object that none fits.
macro_rules! tagged {
    (
        $(#[$meta:meta])*
        pub enum $name:ident by $tag:literal {
            $($(#[$doc:meta])* $variant:ident($record:ty) = $kind:literal,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* $variant($record),)*
            /// An unknown kind, or a known one whose properties do not fit.
            Other(serde_json::Map<String, serde_json::Value>),
        }

        impl $name {
            #[doc = concat!("Its `", $tag, "`. Empty for an [`Other`](Self::Other) that has none.")]
            pub fn kind(&self) -> &str {
                match self {
                    $(Self::$variant(_) => $kind,)*
                    Self::Other(json) => json.get($tag).and_then(serde_json::Value::as_str).unwrap_or_default(),
                }
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use $crate::lossless::Record as _;

                match self {
                    $(Self::$variant(record) => record.write(serializer, Some(($tag, $kind))),)*
                    Self::Other(json) => json.serialize(serializer),
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let object = ai_transport_core::json::Object::deserialize(deserializer)?;
                let typed = match object.property(&[$tag]).and_then(|kind| kind.as_str()).as_deref() {
                    $(Some($kind) => object.flatten().ok().map(Self::$variant),)*
                    _ => None,
                };
                typed.map_or_else(
                    || {
                        object.reset();
                        object.rest().map(Self::Other).map_err(serde::de::Error::custom)
                    },
                    Ok,
                )
            }
        }
    };
}

pub(crate) use tagged;
