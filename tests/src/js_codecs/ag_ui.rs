//! The JS SDK's rows for AG-UI.

use serde_json::json;

use crate::js_writer::{JsCodec, JsRow};

/// The codec.
pub const CODEC: JsCodec = JsCodec("ag-ui-events", |mut event| {
    event.as_object_mut()?.remove("rawEvent");
    let [text, reasoning, tool] = [("text", "messageId"), ("reasoning", "messageId"), ("tool", "toolCallId")]
        .map(|(prefix, id)| event[id].as_str().map(|id| format!("{prefix}:{id}")));
    Some(match event["type"].as_str()? {
        "TEXT_MESSAGE_CONTENT" => JsRow::delta(event, "delta", text?),
        "REASONING_MESSAGE_CONTENT" => JsRow::delta(event, "delta", reasoning?),
        "TOOL_CALL_ARGS" => JsRow::delta(event, "delta", tool?),
        "TEXT_MESSAGE_END" => JsRow::whole(event, text),
        "REASONING_MESSAGE_END" => JsRow::whole(event, reasoning),
        "TOOL_CALL_END" => JsRow::whole(event, tool),
        "RUN_STARTED" if event["input"].is_object() => {
            event["input"]["messages"] = json!([]);
            JsRow::whole(event, None)
        }
        "MESSAGES_SNAPSHOT" => return None,
        "run-input" => JsRow::whole(event["input"].clone(), None),
        _ => JsRow::whole(event, None),
    })
});
