//! An event too large for one message travels as parts.
//!
//! The parts' bodies, joined, are the JSON of the message that it would have been.

use serde::{Deserialize, Serialize};

use super::{Data, Extras, Text};
use crate::json;

/// The start of every type that the library keeps for itself.
pub(crate) const RESERVED_PREFIX: &str = "ai-transport:";

/// The `extras.ai.type` of a part.
pub(crate) const PART_TYPE: &str = "ai-transport:part";

/// The largest event, as JSON, that a writer sends and a reader puts together.
pub const MAX_EVENT_SIZE: usize = 256 << 20;

/// `extras.ai.part`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Part {
    /// The same for all the parts of one event.
    pub(crate) id: Text,
    pub(crate) index: usize,
    pub(crate) count: usize,
}

/// The text to cut into parts. `Message::from_json` reads it.
pub(crate) fn payload(data: &Data, extras: &Extras) -> String {
    let mut json = Vec::with_capacity(data.as_str().len() + extras.size() + 32);
    json.extend_from_slice(br#"{"extras":"#);
    extras.write_json(&mut json);
    json.extend_from_slice(br#","data":"#);
    match data {
        // A bare `null` would read as no body.
        Data::Json(body) if **body == *"null" => json.extend_from_slice(br#""null","encoding":"json""#),
        Data::Json(body) => json.extend_from_slice(body.as_bytes()),
        text => json::write_str(&mut json, text.as_str()),
    }
    json.push(b'}');
    json::into_string(json)
}
