//! Stage one: reads `#[codec(...)]` and `#[serde(...)]`.

mod codec;
mod item;
mod serde;

pub(crate) use self::codec::{EnumAttrs, FieldAttrs, Key, KeyKind, VariantAttrs};
pub(crate) use self::serde::{DefaultValue, SerdeEnum, SerdeField, SerdeVariant};
