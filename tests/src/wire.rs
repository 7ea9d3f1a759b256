//! Messages as the JSON values that the wire format is written in.

use ai_transport::{Data, Message};
use serde_json::Value;

/// A message as a JS program sees it: a JSON body is parsed.
pub fn to_value(message: &Message) -> Value {
    let mut value: Value = serde_json::from_str(&message.to_json()).unwrap();
    if let Data::Json(body) = &message.data {
        value["data"] = serde_json::from_str(body).unwrap();
        value.as_object_mut().unwrap().remove("encoding");
    }
    value
}

/// The message with this JSON.
pub fn from_value(value: &Value) -> Message {
    Message::from_json(&value.to_string()).unwrap()
}
