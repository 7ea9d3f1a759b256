//! Reads what it can of an event that does not fit its type.
//!
//! Otherwise one odd property, among the many of a snapshot, would make a whole reply look cut short,
//! and an odd sequence number would cost a delta its text.

use ai_transport_core::json;
use serde_json::{Map, Value, json};

use crate::openai::responses::{Event, Logprob, Response};

impl Event {
    /// If this is an [`Event::Other`] only for properties that the fold can do without: the typed event.
    pub(crate) fn mended(&self) -> Option<Self> {
        let Self::Other(own) = self else { return None };
        ending(self.event_type(), own).or_else(|| without_odd_side_fields(own.as_object()?))
    }
}

/// Side fields say neither what the content is nor where it goes.
fn without_odd_side_fields(own: &Map<String, Value>) -> Option<Event> {
    let is_odd = |name: &str, value: &Value| match name {
        "sequence_number" => !value.is_u64(),
        "obfuscation" => !value.is_string(),
        "logprobs" => json::convert::<Vec<Logprob>>(value).is_err(),
        _ => false,
    };
    let mut own = own.iter().any(|(name, value)| is_odd(name, value)).then(|| own.clone())?;
    own.retain(|name, value| !is_odd(name, value));
    json::convert(&own).ok().filter(|event| !matches!(event, Event::Other(_)))
}

/// The event that ends a response, with what does not fit in the response's `rest`.
fn ending(event_type: &str, own: &Value) -> Option<Event> {
    let ending = match event_type {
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
