//! Reads the end of a response from an event that does not fit its type.
//!
//! Otherwise one odd property, among the many of a snapshot, would make a whole reply look cut short.

use ai_transport_core::json;
use serde_json::{Map, Value, json};

use crate::openai::responses::{Event, Response};

/// If `event` is an [`Event::Other`] that ends a response: the typed event, with what does not fit in `rest`.
pub(super) fn mended_ending(event: &Event) -> Option<Event> {
    let Event::Other(own) = event else { return None };
    let ending = match event.event_type() {
        "response.completed" => |response, rest| Event::Completed { response, sequence_number: None, rest },
        "response.incomplete" => |response, rest| Event::Incomplete { response, sequence_number: None, rest },
        "response.failed" => |response, rest| Event::Failed { response, sequence_number: None, rest },
        _ => return None,
    };
    let properties = own.get("response").and_then(Value::as_object).cloned().unwrap_or_default();
    let (fitting, odd): (Map<_, _>, Map<_, _>) = properties
        .into_iter()
        .partition(|(name, value)| json::convert::<Response>(&json!({name: value})).is_ok());
    let mut response: Box<Response> = json::convert(&fitting).ok()?;
    response.rest.extend(odd);
    Some(ending(response, Map::new()))
}
