//! What a codec reads an event from.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Place, Table};
use crate::CodecError;
use crate::json::{Member, Object, Property};
use crate::wire::Extras;

/// One message, as [`Codec::decode`](super::Codec::decode) sees it.
///
/// The body of a delta is already cut down to the text that is new.
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    pub(crate) event_type: &'a str,
    pub(crate) body: &'a str,
    pub(crate) is_json: bool,
    pub(crate) extras: &'a Extras,
}

impl<'a> Row<'a> {
    /// `extras.ai.type`.
    #[inline]
    pub fn event_type(&self) -> &'a str {
        self.event_type
    }

    /// The body, if it is text.
    #[inline]
    pub fn text(&self) -> Option<&'a str> {
        (!self.is_json).then_some(self.body)
    }

    /// Reads the body with `parse`.
    #[inline]
    pub fn read<T>(&self, parse: impl Fn(&Property<'a>) -> Result<T, CodecError>) -> Result<T, CodecError> {
        let body =
            if self.is_json { Property::json(self.body.trim_ascii()) } else { Property::string(self.body) };
        parse(&body).or_else(|error| {
            // The JS SDK writes `null` as an empty string.
            let null = self.body.is_empty().then(|| parse(&Property::NULL).ok());
            null.flatten().ok_or_else(|| error.within("data"))
        })
    }

    /// Reads the body as a `T`.
    #[inline]
    pub fn data<T: DeserializeOwned>(&self) -> Result<T, CodecError> {
        self.read(Property::parse)
    }

    /// The body, which must be an object.
    pub fn object(&self) -> Result<Object<'a>, CodecError> {
        if !self.is_json {
            return Err(CodecError::new("data is text where an object is expected"));
        }
        Member::split(self.body).map(Object::new).map_err(|error| error.within("data"))
    }

    /// `extras.ai.fields`.
    #[inline]
    pub fn fields(&self) -> Object<'a> {
        self.extras.fields()
    }

    /// `extras.headers`, with those of the adaptor and of the call.
    pub fn headers(&self) -> Object<'a> {
        self.extras.headers()
    }

    /// The error for a type that the codec does not have.
    #[cold]
    pub fn unknown_type(&self) -> CodecError {
        CodecError::new("the codec has no row for this type")
    }

    /// The event's own JSON, put together again without regard to the types of its fields.
    ///
    /// A body that `table` has no name for becomes the property `data`, unless it is an object,
    /// whose members become the event's.
    pub fn to_json(&self, table: &Table) -> Result<Map<String, Value>, CodecError> {
        let row = table.row(self.event_type).filter(|_| !self.extras.is_whole());
        let fields = row.map_or(&[][..], |row| row.fields);
        let placed = |place| fields.iter().filter(move |field| field.place == place);
        let body_name = placed(Place::Body).next().map(|field| field.name);
        let mut event: Map<String, Value> = self.fields().rest()?;
        match (self.data()?, body_name) {
            (Value::Object(whole), None) => event.extend(whole),
            (Value::String(text), None) if text.is_empty() => {}
            (body, name) => _ = event.insert(name.unwrap_or("data").into(), body),
        }
        for field in placed(Place::Header) {
            if let Some(value) = self.headers().property(&[field.name]) {
                event.insert(field.name.into(), value.parse()?);
            }
        }
        event.insert(table.tag.into(), self.event_type.into());
        Ok(event)
    }
}
