//! A reader's place on a channel.

use std::fmt;
use std::str::FromStr;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Reduced;
use super::assembler::Span;
use super::tracks::Track;
use crate::{CodecError, Serial};

/// Begins the text of a cursor, and gives the version of its format.
const PREFIX: &str = "c1.";

/// An exact place on one channel, in the middle of a stream or anywhere else.
///
/// A reader that starts from it gets what the reader that made it had not yet given. It converts
/// to and from a URL-safe string, which is also its serde form. The default is the beginning.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cursor {
    pub(super) state: Box<State>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    #[serde(rename = "h", skip_serializing_if = "Option::is_none")]
    pub(super) highest: Option<Serial>,
    #[serde(rename = "o", skip_serializing_if = "Vec::is_empty")]
    pub(super) open: Vec<(Serial, Track)>,
    #[serde(rename = "p", skip_serializing_if = "Vec::is_empty")]
    pub(super) parts: Vec<Span>,
    #[serde(rename = "j", skip_serializing_if = "Option::is_none")]
    pub(super) joined_at: Option<Serial>,
    #[serde(rename = "f", skip_serializing_if = "Option::is_none")]
    pub(super) forgotten: Option<Serial>,
    #[serde(rename = "e", skip_serializing_if = "Option::is_none")]
    pub(super) expired: Option<Serial>,
    #[serde(rename = "m", skip_serializing_if = "Option::is_none")]
    pub(super) half_read: Option<HalfRead>,
}

/// A message that gave several deliveries, of which some are still to take. It is kept whole,
/// since the channel's copy may have grown by the time the reader resumes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct HalfRead {
    pub(super) message: String,
    pub(super) reduced: Reduced,
    pub(super) left: usize,
}

impl Cursor {
    /// The place after the message `serial`. Earlier messages are not read, even if they grow.
    pub fn after(serial: Serial) -> Self {
        Self { state: Box::new(State { highest: Some(serial), ..State::default() }) }
    }

    /// The place of a reader that attaches at `serial`. An earlier message that then grows is
    /// read, from its start.
    pub fn live_at(serial: Option<Serial>) -> Self {
        Self { state: Box::new(State { highest: serial.clone(), joined_at: serial, ..State::default() }) }
    }

    /// How many streams and large events are unfinished at this place.
    pub fn unfinished(&self) -> usize {
        self.state.open.len() + self.state.parts.len()
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let json = serde_json::to_vec(&self.state).map_err(|_| fmt::Error)?;
        write!(f, "{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(json))
    }
}

impl FromStr for Cursor {
    type Err = CodecError;

    fn from_str(text: &str) -> Result<Self, CodecError> {
        let encoded = text.trim().strip_prefix(PREFIX).ok_or_else(|| {
            CodecError::new(format_args!("not a cursor of this version: it must begin with `{PREFIX}`"))
        })?;
        let json = BASE64_URL_SAFE_NO_PAD.decode(encoded).ok();
        let state = json.and_then(|json| serde_json::from_slice(&json).ok());
        state.map(|state| Self { state }).ok_or_else(|| CodecError::new("the cursor is cut short or damaged"))
    }
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Cursor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
