//! What `#[derive(Codec)]` expands into, so that the code it generates can stay short.
//!
//! None of this is public API.

use std::fmt::{Display, Write as _};
pub use std::option::Option::{None, Some};
pub use std::result::Result::{self, Err, Ok};

pub use serde;
use serde::de::DeserializeOwned;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Map;
pub use serde_json::Value;

use crate::json;
pub use crate::json::{Object, Property, Rest};
pub use crate::{
    Codec, CodecError, Draft, Encoder, FieldSpec, Header, KeyKind, Layout, Place, Row, RowKind, RowSpec,
    Storage, Table, TextBody,
};

#[inline]
pub fn key(draft: &mut Draft, kind: Option<KeyKind>) -> &mut String {
    draft.key_buffer(kind)
}

/// A field on its way into a key. The inherent methods win over the one of [`AnyKeyPart`], which
/// is how an `Option` is told apart, whatever it is called in the source.
pub struct KeyProbe<'a, T: ?Sized>(pub &'a T);

impl<'a, T> KeyProbe<'a, Option<T>> {
    #[inline]
    pub fn part(self) -> Option<&'a T> {
        self.0.as_ref()
    }
}

impl<'a> KeyProbe<'a, String> {
    #[inline]
    #[expect(clippy::unnecessary_wraps, reason = "one signature for every probe")]
    pub fn part(self) -> Option<Verbatim<'a>> {
        Some(Verbatim(self.0))
    }
}

pub trait AnyKeyPart<'a, T: ?Sized> {
    fn part(self) -> Option<&'a T>;
}

impl<'a, T: ?Sized> AnyKeyPart<'a, T> for KeyProbe<'a, T> {
    #[inline]
    fn part(self) -> Option<&'a T> {
        Some(self.0)
    }
}

/// Skips the formatting machinery, which is slow for the commonest key.
pub struct Verbatim<'a>(&'a str);

#[diagnostic::on_unimplemented(
    message = "this field cannot be part of a stream key",
    label = "a key is text, and this type has no text form",
    note = "use a string, a number, another type that implements `Display`, or an `Option` of one"
)]
pub trait KeyPart {
    fn push_to(self, key: &mut String);
}

#[diagnostic::do_not_recommend]
impl<T: Display + ?Sized> KeyPart for &T {
    #[inline]
    fn push_to(self, key: &mut String) {
        let _ = write!(key, "{self}");
    }
}

#[diagnostic::do_not_recommend]
impl KeyPart for Verbatim<'_> {
    #[inline]
    fn push_to(self, key: &mut String) {
        key.push_str(self.0);
    }
}

#[inline]
pub fn push_key_part(key: &mut String, part: Option<impl KeyPart>) {
    if let Some(part) = part {
        part.push_to(key);
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot say whether an event is ephemeral",
    label = "`extras.ephemeral` is true or absent",
    note = "make this field a `bool` or an `Option<bool>`, or write `ephemeral` alone for every event of the type"
)]
pub trait Flag {
    fn is_set(&self) -> bool;
}

#[diagnostic::do_not_recommend]
impl Flag for bool {
    fn is_set(&self) -> bool {
        *self
    }
}

#[diagnostic::do_not_recommend]
impl Flag for Option<bool> {
    fn is_set(&self) -> bool {
        *self == Some(true)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold an event's type",
    label = "a `tag` field holds the text of `extras.ai.type`",
    note = "make this field a `String`"
)]
pub trait Tag {
    fn as_type(&self) -> &str;
    fn from_type(event_type: &str) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: AsRef<str> + From<String>> Tag for T {
    fn as_type(&self) -> &str {
        self.as_ref()
    }

    fn from_type(event_type: &str) -> Self {
        event_type.to_owned().into()
    }
}

/// Refuses a type that a reader would give to another row.
pub fn in_family<'a>(table: &Table, pattern: &str, event_type: &'a str) -> Result<&'a str, CodecError> {
    match table.row(event_type) {
        Some(row) if row.event_type == pattern => Ok(event_type),
        Some(_) => Err(CodecError::new(format_args!(
            "cannot write {event_type:?} as one of `{pattern}`: the type has a variant of its own"
        ))),
        None => Err(CodecError::new(format_args!("the type {event_type:?} does not match `{pattern}`"))),
    }
}

/// Begins the message of an `other` event.
pub fn other_message<'a>(out: &'a mut Encoder, table: &Table, event_type: &str) -> &'a mut Draft {
    let draft = out.message(event_type);
    draft.whole = table
        .row(event_type)
        .is_some_and(|row| row.layout != Layout::Whole || row.storage == Storage::Skipped);
    draft
}

pub fn encode_other(out: &mut Encoder, table: &Table, event: &impl Serialize) -> Result<(), CodecError> {
    let event = serde_json::to_value(event)?;
    let event_type = event.get(table.tag).and_then(Value::as_str).ok_or_else(|| {
        CodecError::new(format_args!("an event must be an object with a string `{}`", table.tag))
    })?;
    other_message(out, table, event_type).data(&event).map(drop)
}

/// An event that no typed row takes: its type, and all its JSON.
pub struct Unknown {
    tag: &'static str,
    json: Map<String, Value>,
}

impl Unknown {
    pub fn from_row(row: Row<'_>, table: &Table) -> Result<Self, CodecError> {
        Ok(Self { tag: table.tag, json: row.to_json(table)? })
    }

    pub fn from_object(object: &Object<'_>, tag: &'static str) -> Result<Self, CodecError> {
        object.reset();
        Ok(Self { tag, json: object.rest()? })
    }

    pub fn whole<T: DeserializeOwned>(self) -> Result<T, CodecError> {
        Ok(serde_json::from_value(self.json.into())?)
    }

    pub fn rest<R: Rest>(self) -> R {
        let mut rest = R::default();
        for (name, value) in self.json.into_iter().filter(|(name, _)| name != self.tag) {
            rest.keep(name, value);
        }
        rest
    }
}

/// Keeps an `other` event from a typed row that would misread its body.
#[inline]
pub fn not_marked_whole(row: Row<'_>) -> Result<(), CodecError> {
    if row.extras.is_whole() {
        return Err(CodecError::new("its writer found that it does not fit its type"));
    }
    Ok(())
}

/// The type in an event's own JSON.
#[inline]
pub fn type_of<'a>(object: &'a Object<'_>, tag: &str) -> Result<&'a str, CodecError> {
    let event_type = object.property(&[tag]).ok_or_else(|| json::missing(&[tag]))?;
    event_type.as_str().ok_or_else(|| CodecError::new(format_args!("`{tag}` is not a string")))
}

#[cold]
pub fn unknown_type(event_type: &str) -> CodecError {
    CodecError::new(format_args!("unknown event type {event_type:?}"))
}

pub fn required<T>(value: Option<T>, name: &str) -> Result<T, CodecError> {
    value.ok_or_else(|| json::missing(&[name]))
}

/// Runs a typed row's decoder, so that its `?` ends only the attempt.
#[inline]
pub fn attempt<T>(decode: impl FnOnce() -> Result<T, CodecError>) -> Result<T, CodecError> {
    decode()
}

/// The payload of a newtype variant, with the tag among its fields.
pub fn tagged<'a>(tag: &'a str, event_type: &'a str, payload: &'a impl Serialize) -> impl Serialize {
    struct Entry<'a>(&'a str, &'a str);

    impl Serialize for Entry<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map([(self.0, self.1)])
        }
    }

    #[derive(Serialize)]
    struct Tagged<'a, T> {
        #[serde(flatten)]
        tag: Entry<'a>,
        #[serde(flatten)]
        payload: &'a T,
    }

    Tagged { tag: Entry(tag, event_type), payload }
}

/// Serializes the fields of `rest` for which `written` is false.
pub fn serialize_rest<M: SerializeMap>(
    map: &mut M,
    rest: &impl Rest,
    written: impl Fn(&str) -> bool,
) -> Result<(), M::Error> {
    let mut unwritten = rest.fields().filter(|(name, _)| !written(name));
    unwritten.try_for_each(|(name, value)| map.serialize_entry(name, value))
}

/// How many entries [`serialize_rest`] writes, for the formats that need to know first.
pub fn rest_len(rest: &impl Rest, written: impl Fn(&str) -> bool) -> usize {
    rest.fields().filter(|(name, _)| !written(name)).count()
}

/// The serializer that a `serialize_with` function is given.
pub use serde_json::value::Serializer as ToValue;
