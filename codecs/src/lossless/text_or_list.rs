//! Properties that hold a string or a list.

/// Implements `Deserialize` and `From` for an enum of `Text(String)` and one variant that holds a `Vec`.
///
/// Serde's `untagged` would buffer the value, which is slow, and fails under `arbitrary_precision`.
macro_rules! text_or_list {
    ($name:ident::$list:ident($item:ty)) => {
        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self::Text(text)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self::Text(text.into())
            }
        }

        impl From<Vec<$item>> for $name {
            fn from(items: Vec<$item>) -> Self {
                Self::$list(items)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Either;

                impl<'de> serde::de::Visitor<'de> for Either {
                    type Value = $name;

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str("a string or an array")
                    }

                    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<$name, E> {
                        Ok(text.into())
                    }

                    fn visit_seq<A: serde::de::SeqAccess<'de>>(self, items: A) -> Result<$name, A::Error> {
                        let items = serde::de::value::SeqAccessDeserializer::new(items);
                        serde::Deserialize::deserialize(items).map($name::$list)
                    }
                }

                deserializer.deserialize_any(Either)
            }
        }
    };
}

pub(crate) use text_or_list;
