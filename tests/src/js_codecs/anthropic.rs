//! The JS SDK's rows for Anthropic Messages.

use serde_json::{Value, json};

use crate::js_writer::{JsCodec, JsRow};

/// The codec. Anthropic's SDK keeps `ping` from its caller, so that is never written.
pub const CODEC: JsCodec = JsCodec("anthropic-messages", |mut event| {
    let key = event["index"].to_string();
    Some(match event["type"].as_str()? {
        "ping" => return None,
        "message_start" => {
            event["message"]["content"] = json!([]);
            JsRow::whole(event, None)
        }
        "content_block_delta" => delta(event, key),
        "content_block_stop" => JsRow::whole(event, Some(key)),
        "input" => JsRow::whole(event["messages"].take(), None),
        _ => JsRow::whole(event, None),
    })
});

fn delta(mut event: Value, key: String) -> JsRow {
    let property = match event["delta"]["type"].as_str() {
        Some("text_delta") => "text",
        Some("thinking_delta") => "thinking",
        Some("input_json_delta") => "partial_json",
        _ => return JsRow::whole(event, None),
    };
    let data = event["delta"][property].take();
    event["delta"] = json!({ "type": event["delta"]["type"] });
    JsRow { data, fields: Some(event), append: Some(key), ..JsRow::default() }
}
