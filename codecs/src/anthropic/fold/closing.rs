//! What the last events of a reply do to its message.

use serde_json::Value;

use super::properties::{assign, overlay, overlay_untyped};
use crate::anthropic::{
    ContentBlock, IncompleteBlock, IncompleteToolUse, Message, MessageDelta, ThinkingBlock, ToolUse, Usage,
};

pub(super) fn apply_delta(message: &mut Message, delta: &MessageDelta) {
    // A second delta that only counts tokens must not erase the reason.
    if delta.stop_reason.is_some() || message.stop_reason.is_none() {
        let Message { stop_reason, stop_sequence, stop_details, rest, .. } = message;
        assign(stop_reason, delta.stop_reason.as_ref(), rest, "stop_reason", &delta.rest);
        assign(stop_sequence, delta.stop_sequence.as_ref(), rest, "stop_sequence", &delta.rest);
        assign(stop_details, delta.stop_details.as_ref(), rest, "stop_details", &delta.rest);
    }
    overlay(&mut message.container, delta.container.as_ref(), &mut message.rest, "container");
}

/// Each count is a total, so it replaces the one before.
pub(super) fn apply_usage(message: &mut Message, totals: &Usage) {
    message.rest.remove("usage");
    let usage = message.usage.get_or_insert_default();
    macro_rules! overlay_each {
        ($($field:ident),*) => {
            $(overlay(&mut usage.$field, totals.$field.as_ref(), &mut usage.rest, stringify!($field));)*
        };
    }
    overlay_each!(input_tokens, output_tokens, cache_creation_input_tokens, cache_read_input_tokens);
    overlay_each!(output_tokens_details, server_tool_use, iterations);
    overlay_untyped(&mut usage.rest, "fallback_credit", &totals.rest);
}

/// Records a block that has been taken out of the content. `input` is the text of a call's input.
pub(super) fn give_up(message: &mut Message, block: ContentBlock, input: String) {
    let incomplete = match block {
        ContentBlock::Text(mut block) => {
            if block.citations.as_ref().is_none_or(Vec::is_empty) {
                block.citations = None;
                block.rest.insert("citations".into(), Value::Null);
            }
            Some(IncompleteBlock::Text(block))
        }
        ContentBlock::Thinking(mut block) => {
            block.rest.remove("signature");
            Some(IncompleteBlock::Thinking(ThinkingBlock { signature: None, ..block }))
        }
        ContentBlock::ToolUse(mut call) => {
            if call.toolset_name.is_none() {
                call.rest.insert("toolset_name".into(), Value::Null);
            }
            Some(IncompleteBlock::ToolUse(unfinished(call, input)))
        }
        ContentBlock::ServerToolUse(call) => Some(IncompleteBlock::ServerToolUse(unfinished(call, input))),
        ContentBlock::McpToolUse(call) => Some(IncompleteBlock::McpToolUse(unfinished(call, input))),
        _ => None,
    };
    message.rest.remove("incomplete_content");
    message.incomplete_content = Some(incomplete.into_iter().collect());
}

fn unfinished(call: ToolUse, partial_json: String) -> IncompleteToolUse {
    let ToolUse { id, name, caller, toolset_name, server_name, rest, .. } = call;
    IncompleteToolUse { tool_use_id: id, name, partial_json, caller, toolset_name, server_name, rest }
}
