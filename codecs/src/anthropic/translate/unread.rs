//! Content of a known kind that did not fit its type, and so cannot be told.

use crate::anthropic::{ContentBlock, Delta, Event};

/// The kind of the content that is lost with `event`, if any is. An unknown kind is no loss.
pub(super) fn lost_kind(event: &Event) -> Option<&str> {
    let (kind, is_lost) = match event {
        Event::Other(_) => {
            let kind = event.event_type();
            (kind, matches!(kind, "content_block_start" | "content_block_delta" | "content_block_stop"))
        }
        Event::ContentBlockStart { content_block, .. } => {
            let ContentBlock::Other(json) = &**content_block else { return None };
            match content_block.kind() {
                // Their deltas need no start.
                kind @ ("text" | "thinking") => (kind, json.get(kind).is_some_and(|text| !text.is_null())),
                kind @ ("redacted_thinking" | "compaction" | "tool_use" | "server_tool_use"
                | "mcp_tool_use") => (kind, true),
                _ => return None,
            }
        }
        Event::ContentBlockDelta { delta: delta @ Delta::Other(_), .. } => {
            let kind = delta.kind();
            (
                kind,
                matches!(
                    kind,
                    "text_delta"
                        | "thinking_delta"
                        | "signature_delta"
                        | "input_json_delta"
                        | "compaction_delta"
                ),
            )
        }
        _ => return None,
    };
    is_lost.then_some(kind)
}
