//! A message's `extras`: shared JSON text, with the places of its parts.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::{Headers, Serial};
use crate::CodecError;
use crate::json::{self, Object, Scanner};

/// The `extras` object of a [`Message`](super::Message). The default is to have none.
///
/// The appends of one stream differ only in `extras.ai.len`, so they share all the rest.
/// [`FromStr`] and [`Display`](fmt::Display) convert from and to JSON.
#[derive(Clone, Default)]
pub struct Extras {
    shared: Option<Arc<Shared>>,
    /// Stands for the digits at `Shared::len`.
    len: u64,
}

#[derive(Default)]
struct Shared {
    /// The JSON, followed by those of its strings that had to be unescaped.
    text: String,
    end: usize,
    codec: Option<Range<usize>>,
    event_type: Option<Range<usize>>,
    fields: Option<Range<usize>>,
    headers: Option<Range<usize>>,
    part: Option<Range<usize>>,
    len: Option<Range<usize>>,
    ends: Option<Serial>,
    stream: bool,
    whole: bool,
    ephemeral: bool,
}

impl Shared {
    #[inline]
    fn slice(&self, range: Range<usize>) -> &str {
        self.text.get(range).unwrap_or_default()
    }

    /// The JSON before and after the digits of `len`.
    #[inline]
    fn around_len(&self) -> (&[u8], &[u8]) {
        let (json, digits) = (self.text.as_bytes(), self.len.clone().unwrap_or(self.end..self.end));
        (&json[..digits.start], &json[digits.end..self.end])
    }

    /// Where the content of the JSON string at `range` can be read.
    fn unquote(&mut self, range: Range<usize>) -> Option<Range<usize>> {
        let quoted = self.slice(range.clone());
        if !quoted.strip_prefix('"')?.contains('\\') {
            return Some(range.start + 1..range.end - 1);
        }
        let content = Scanner::new(quoted).string().ok()?.into_owned();
        self.text.push_str(&content);
        Some(self.text.len() - content.len()..self.text.len())
    }
}

impl Extras {
    #[inline]
    fn part_of(&self, place: impl FnOnce(&Shared) -> &Option<Range<usize>>) -> Option<&str> {
        let shared = self.shared.as_deref()?;
        Some(shared.slice(place(shared).clone()?))
    }

    /// Whether the message has no extras at all.
    #[inline]
    pub fn is_absent(&self) -> bool {
        self.shared.is_none()
    }

    /// `extras.ai.codec`: the id of the codec that wrote the message.
    #[inline]
    pub fn codec(&self) -> Option<&str> {
        self.part_of(|shared| &shared.codec)
    }

    /// `extras.ai.type`: the type of the event.
    #[inline]
    pub fn event_type(&self) -> Option<&str> {
        self.part_of(|shared| &shared.event_type)
    }

    /// `extras.ai.fields`, which is empty if it is missing or not an object.
    #[inline]
    pub fn fields(&self) -> Result<Object<'_>, CodecError> {
        self.part_of(|shared| &shared.fields).map_or_else(|| Ok(Object::default()), Object::parse)
    }

    /// `extras.headers`, which is empty if it is missing or not an object.
    pub fn headers(&self) -> Result<Object<'_>, CodecError> {
        self.part_of(|shared| &shared.headers).map_or_else(|| Ok(Object::default()), Object::parse)
    }

    /// One header, if it is there and is a `T`.
    pub fn header<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.headers().ok()?.optional(&[name]).ok()?
    }

    /// `extras.ai.stream`: whether later writes may change the message.
    #[inline]
    pub fn is_stream(&self) -> bool {
        self.shared.as_ref().is_some_and(|shared| shared.stream)
    }

    /// `extras.ai.ends`: a message that will not change again.
    #[inline]
    pub fn ends(&self) -> Option<&Serial> {
        self.shared.as_ref()?.ends.as_ref()
    }

    /// `extras.ai.len`: the length of the message's text after this write, in bytes of UTF-8.
    #[inline]
    pub fn text_len(&self) -> Option<usize> {
        self.shared.as_ref()?.len.as_ref()?;
        usize::try_from(self.len).ok()
    }

    /// The same extras with another `extras.ai.len`, if they have one.
    #[inline]
    #[must_use]
    pub fn with_text_len(&self, len: usize) -> Self {
        Self { shared: self.shared.clone(), len: len as u64 }
    }

    /// `extras.ephemeral`: whether the message is for live readers only.
    #[inline]
    pub fn is_ephemeral(&self) -> bool {
        self.shared.as_ref().is_some_and(|shared| shared.ephemeral)
    }

    /// `extras.ai.whole`: whether `data` is the entire event, whatever its type's row says.
    #[inline]
    pub(crate) fn is_whole(&self) -> bool {
        self.shared.as_ref().is_some_and(|shared| shared.whole)
    }

    /// The JSON of `extras.ai.part`.
    #[inline]
    pub(crate) fn part(&self) -> Option<&str> {
        self.part_of(|shared| &shared.part)
    }

    /// The length of its JSON.
    #[inline]
    pub fn size(&self) -> usize {
        let Some(shared) = &self.shared else { return 0 };
        match &shared.len {
            Some(old) => shared.end - old.len() + self.len.checked_ilog10().unwrap_or(0) as usize + 1,
            None => shared.end,
        }
    }

    #[inline]
    pub(crate) fn write_json(&self, out: &mut Vec<u8>) {
        let Some(shared) = &self.shared else { return out.extend_from_slice(b"null") };
        let (before, after) = shared.around_len();
        out.extend_from_slice(before);
        if shared.len.is_some() {
            json::write_u64(out, self.len);
            out.extend_from_slice(after);
        }
    }

    /// If `json` begins with these extras, whatever its `len`: them, and how many bytes they take.
    #[inline]
    pub(super) fn repeated_in(&self, json: &[u8]) -> Option<(Self, usize)> {
        let shared = self.shared.as_ref()?;
        let (before, after) = shared.around_len();
        let (mut rest, mut len) = (json.strip_prefix(before)?, 0);
        if shared.len.is_some() {
            let (number, digits) = json::leading_number(rest)?;
            (rest, len) = (rest[digits..].strip_prefix(after)?, number);
        }
        Some((Self { shared: Some(shared.clone()), len }, json.len() - rest.len()))
    }

    /// Reads the next value of `scanner`. Anything but an object counts as no extras.
    pub(super) fn scan(scanner: &mut Scanner<'_>) -> Result<Self, CodecError> {
        if scanner.peek()? != b'{' {
            return scanner.skip().map(|_| Self::default());
        }
        let start = scanner.position();
        let place = |scanner: &mut Scanner<'_>, first: u8| -> Result<_, CodecError> {
            let expected = scanner.peek()? == first;
            let range = scanner.skip()?;
            Ok(expected.then(|| range.start - start..range.end - start))
        };
        let (mut shared, mut len) = (Shared::default(), 0);
        scanner.object(|scanner, name| {
            match &*name {
                "headers" => shared.headers = place(scanner, b'{')?,
                "ephemeral" => shared.ephemeral = scanner.raw()? == "true",
                "ai" if scanner.peek()? == b'{' => scanner.object(|scanner, name| {
                    match &*name {
                        "codec" => shared.codec = place(scanner, b'"')?,
                        "type" => shared.event_type = place(scanner, b'"')?,
                        "fields" => shared.fields = place(scanner, b'{')?,
                        "part" => shared.part = place(scanner, b'{')?,
                        "ends" => shared.ends = scanner.string_or_skip()?.as_deref().map(Serial::from),
                        "stream" => shared.stream = scanner.raw()? == "true",
                        "whole" => shared.whole = scanner.raw()? == "true",
                        "len" => {
                            let range = scanner.skip()?;
                            if let Ok(number) = scanner.slice(range.clone()).parse() {
                                (len, shared.len) = (number, Some(range.start - start..range.end - start));
                            }
                        }
                        _ => _ = scanner.skip()?,
                    }
                    Ok(())
                })?,
                _ => _ = scanner.skip()?,
            }
            Ok(())
        })?;
        scanner.slice(start..scanner.position()).clone_into(&mut shared.text);
        Ok(Self::finish(shared, len))
    }

    /// `shared.text` is the JSON alone, and its strings are still in quotes.
    fn finish(mut shared: Shared, len: u64) -> Self {
        shared.end = shared.text.len();
        shared.codec = shared.codec.take().and_then(|range| shared.unquote(range));
        shared.event_type = shared.event_type.take().and_then(|range| shared.unquote(range));
        Self { shared: Some(Arc::new(shared)), len }
    }
}

impl FromStr for Extras {
    type Err = CodecError;

    fn from_str(json: &str) -> Result<Self, CodecError> {
        let json = json::well_formed(json);
        let mut scanner = Scanner::new(&json);
        let extras = Self::scan(&mut scanner)?;
        scanner.finish().map(|()| extras)
    }
}

impl fmt::Display for Extras {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut json = Vec::with_capacity(self.size());
        self.write_json(&mut json);
        f.write_str(&json::into_string(json))
    }
}

impl fmt::Debug for Extras {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Compares the text, so the order of keys counts.
impl PartialEq for Extras {
    fn eq(&self, other: &Self) -> bool {
        let around = Shared::around_len;
        self.text_len() == other.text_len()
            && self.shared.as_deref().map(around) == other.shared.as_deref().map(around)
    }
}

/// The part of an event's extras that all the writes of its stream share.
///
/// What may differ between them is written after it, so that a reader can match a prefix.
#[derive(Debug)]
pub(crate) struct Envelope {
    /// From the opening brace to the last stable field.
    json: Vec<u8>,
    headers: Option<Range<usize>>,
    codec: Range<usize>,
    event_type: Range<usize>,
    /// The stable fields, without braces.
    fields: Range<usize>,
    ephemeral: bool,
    whole: bool,
}

/// The part of an event's extras that belongs to one write.
#[derive(Default, Clone, Copy)]
pub(crate) struct Markers<'a> {
    /// The `latest` fields, without braces.
    pub(crate) latest: &'a [u8],
    pub(crate) part: Option<&'a str>,
    pub(crate) ends: Option<&'a Serial>,
    pub(crate) stream: bool,
    pub(crate) len: Option<usize>,
}

const FIELDS: &[u8] = br#","fields":{"#;

/// Runs `write`, and says which bytes it added.
fn written(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) -> Range<usize> {
    let start = out.len();
    write(out);
    start..out.len()
}

impl Envelope {
    pub(crate) fn new(
        codec: &str,
        event_type: &str,
        fields: &[u8],
        headers: &Headers,
        ephemeral: bool,
        whole: bool,
    ) -> Self {
        let mut json = Vec::with_capacity(64 + codec.len() + event_type.len() + fields.len());
        let out = &mut json;
        out.push(b'{');
        let headers = headers.iter().next().map(|_| {
            json::write_name(out, "headers");
            written(out, |out| _ = serde_json::to_writer(out, headers))
        });
        if ephemeral {
            json::write_name(out, "ephemeral");
            out.extend_from_slice(b"true");
        }
        json::write_name(out, "ai");
        out.extend_from_slice(br#"{"codec":"#);
        let codec = written(out, |out| json::write_str(out, codec));
        out.extend_from_slice(br#","type":"#);
        let event_type = written(out, |out| json::write_str(out, event_type));
        if whole {
            out.extend_from_slice(br#","whole":true"#);
        }
        out.extend_from_slice(FIELDS);
        let fields = written(out, |out| out.extend_from_slice(fields));
        Self { json, headers, codec, event_type, fields, ephemeral, whole }
    }

    /// The stable fields, without braces.
    #[inline]
    pub(crate) fn fields(&self) -> &[u8] {
        &self.json[self.fields.clone()]
    }

    /// At least the size of these extras with the given `latest` fields and no other marker.
    #[inline]
    pub(crate) fn size(&self, latest: &[u8]) -> usize {
        self.json.len() + latest.len() + ",}}}".len()
    }

    pub(crate) fn extras(&self, markers: Markers<'_>) -> Extras {
        let mut json = Vec::with_capacity(self.size(markers.latest) + 96);
        let out = &mut json;
        out.extend_from_slice(&self.json);
        let fields = if self.fields.is_empty() && markers.latest.is_empty() {
            out.truncate(out.len() - FIELDS.len());
            None
        } else {
            if !self.fields.is_empty() && !markers.latest.is_empty() {
                out.push(b',');
            }
            out.extend_from_slice(markers.latest);
            out.push(b'}');
            Some(self.fields.start - 1..out.len())
        };
        let part = markers.part.map(|part| {
            out.extend_from_slice(br#","part":"#);
            written(out, |out| out.extend_from_slice(part.as_bytes()))
        });
        if let Some(serial) = markers.ends {
            out.extend_from_slice(br#","ends":"#);
            json::write_str(out, serial);
        }
        if markers.stream {
            out.extend_from_slice(br#","stream":true"#);
        }
        let len = markers.len.map(|_| {
            out.extend_from_slice(br#","len":"#);
            written(out, |out| out.push(b'0'))
        });
        out.extend_from_slice(b"}}");
        let shared = Shared {
            text: json::into_string(json),
            end: 0,
            codec: Some(self.codec.clone()),
            event_type: Some(self.event_type.clone()),
            fields,
            headers: self.headers.clone(),
            part,
            len,
            ends: markers.ends.cloned(),
            stream: markers.stream,
            whole: self.whole,
            ephemeral: self.ephemeral,
        };
        Extras::finish(shared, markers.len.unwrap_or(0) as u64)
    }
}
