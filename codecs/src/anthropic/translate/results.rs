//! The results of the calls that the provider runs.

use serde_json::{Value, json};

use crate::anthropic::ContentBlock;
use crate::vercel::{Chunk, Step};

/// Gives the result in `block`, if it holds one.
pub(super) fn give(block: &ContentBlock, step: &mut Step) {
    let (id, output, is_error) = match (block, block.server_tool_result()) {
        (_, Some(result)) => (&result.tool_use_id, json!(result.content), result.content.is_error()),
        (ContentBlock::McpToolResult(result) | ContentBlock::ToolResult(result), _) => {
            (&result.tool_use_id, json!(result.content), result.is_error == Some(true))
        }
        _ => return,
    };
    // A client fails on a result for a call that it does not have.
    if !step.has_call(id) {
        return;
    }
    let mut chunk = match output {
        Value::String(text) if is_error => Chunk::tool_output_error(id, text),
        _ if is_error => Chunk::tool_output_error(id, output.to_string()),
        _ => Chunk::tool_output_available(id, output),
    };
    if let Chunk::ToolOutputAvailable { provider_executed, dynamic, .. }
    | Chunk::ToolOutputError { provider_executed, dynamic, .. } = &mut chunk
    {
        *provider_executed = Some(true);
        *dynamic = matches!(block, ContentBlock::McpToolResult(_)).then_some(true);
    }
    step.push(chunk);
}
