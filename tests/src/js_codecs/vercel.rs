//! The JS SDK's rows for the Vercel AI SDK.

use crate::js_writer::{JsCodec, JsRow};

/// The codec.
pub const CODEC: JsCodec = JsCodec("vercel-ai-sdk-ui-message", |event| {
    let [id, call] = ["id", "toolCallId"].map(|name| event[name].as_str().map(str::to_owned));
    Some(match event["type"].as_str()? {
        "text-delta" | "reasoning-delta" => JsRow::delta(event, "delta", id?),
        "tool-input-delta" => JsRow::delta(event, "inputTextDelta", call?),
        "text-end" | "reasoning-end" => JsRow::whole(event, id),
        "tool-input-available" | "tool-input-error" => JsRow::whole(event, call),
        "user-message" => JsRow::whole(event["message"].clone(), None),
        _ => JsRow { ephemeral: event["transient"] == true, ..JsRow::whole(event, None) },
    })
});
