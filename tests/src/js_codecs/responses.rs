//! The JS SDK's rows for OpenAI Responses.

use serde_json::{Value, json};

use crate::js_writer::{JsCodec, JsRow};

/// The codec.
pub const CODEC: JsCodec = JsCodec("openai-responses", |mut event| {
    let event_type = event["type"].as_str()?.to_owned();
    let name = event_type.strip_prefix("response.").unwrap_or(&event_type);
    if let Some((stream, stage @ ("delta" | "done"))) = name.split_once('.')
        && let Some((key, property)) = stream_of(stream, &event)
    {
        if stage == "delta" {
            return Some(JsRow::delta(event, "delta", key));
        }
        event[property] = "".into();
        return Some(JsRow::whole(event, Some(key)));
    }
    match name {
        "created" | "in_progress" | "queued" => return None,
        "input" => event = event["items"].take(),
        "completed" | "incomplete" | "failed" if event["response"]["output"].is_array() => {
            event["response"]["output"] = json!([]);
        }
        "output_item.done" => blank_item(&mut event["item"]),
        "content_part.done" | "reasoning_summary_part.done" => blank_part(&mut event["part"]),
        _ => {}
    }
    Some(JsRow::whole(event, None))
});

/// A stream's key, and the property in which its closing event repeats it.
fn stream_of(stream: &str, event: &Value) -> Option<(String, &'static str)> {
    let id = event["item_id"].as_str().unwrap_or_default();
    Some(match stream {
        "output_text" | "reasoning_text" => (format!("{id}:{}", event["content_index"]), "text"),
        "refusal" => (format!("{id}:{}", event["content_index"]), "refusal"),
        "reasoning_summary_text" => (format!("{id}:summary:{}", event["summary_index"]), "text"),
        "function_call_arguments" | "mcp_call_arguments" => (id.into(), "arguments"),
        "code_interpreter_call_code" => (id.into(), "code"),
        "custom_tool_call_input" => (id.into(), "input"),
        _ => return None,
    })
}

fn blank_item(item: &mut Value) {
    match item["type"].as_str() {
        Some("function_call" | "mcp_call") => blank(item, "arguments"),
        Some("code_interpreter_call") => blank(item, "code"),
        Some("custom_tool_call") => blank(item, "input"),
        Some("message" | "reasoning") => {
            for list in ["summary", "content"] {
                item.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().for_each(blank_part);
            }
        }
        _ => {}
    }
}

fn blank_part(part: &mut Value) {
    blank(part, "text");
    blank(part, "refusal");
}

fn blank(object: &mut Value, property: &str) {
    if let Some(Value::String(text)) = object.get_mut(property) {
        text.clear();
    }
}
