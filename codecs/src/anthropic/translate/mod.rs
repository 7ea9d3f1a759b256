//! Tells a Messages stream as Vercel chunks.

mod results;
mod sources;
mod unread;

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use self::sources::Sources;
use super::{Citation, CompactionBlock, ContentBlock, Delta, Event, Message, StopReason, ToolUse};
use crate::vercel::{FinishReason, Metadata, Step, ToolCall, Translate};

/// What the translation to Vercel chunks remembers over one model call.
#[derive(Debug, Default)]
pub struct TranslationState {
    open: BTreeMap<u32, Open>,
    /// Calls that stopped with no input. What comes next says whether they take none or were cut off.
    held: Vec<u32>,
    stop_reason: Option<StopReason>,
    /// Some content could not be read, so an empty input may be a lost one.
    has_gap: bool,
    sources: Sources,
}

/// A block that has not stopped, with what its part gets when it does.
#[derive(Debug)]
enum Open {
    Text {
        citations: Vec<Citation>,
    },
    Thinking {
        signature: Option<String>,
    },
    RedactedThinking {
        data: String,
    },
    /// A delta replaces its content, so it is held back.
    Compaction(CompactionBlock),
    /// `input` is what the call began with, if no delta has taken its place.
    Tool {
        input: Option<Value>,
        is_streamed: bool,
    },
}

impl Translate for Event {
    type State = TranslationState;

    fn translate(&self, state: &mut TranslationState, step: &mut Step) {
        if let Some(kind) = unread::lost_kind(self) {
            step.error(&format!("Part of the model's reply is missing: a `{kind}` could not be read."));
            state.has_gap = true;
        }
        match self {
            Self::MessageStart { message, .. } => state.start(message, step),
            Self::ContentBlockStart { index, content_block, .. } => {
                state.start_block(*index, content_block, step);
            }
            Self::ContentBlockDelta { index, delta, .. } => state.add(*index, delta, step),
            Self::ContentBlockStop { index, incomplete: Some(true), .. } => {
                state.open.remove(index);
                step.abandon(&index.to_string());
            }
            Self::ContentBlockStop { index, .. } => state.stop_block(*index, step),
            Self::MessageDelta { delta, .. } => {
                state.stop_reason = delta.stop_reason.clone().or(state.stop_reason.take());
                if let Some(reason) = delta.stop_reason.as_ref().map(finish_reason) {
                    let is_cut = matches!(
                        reason,
                        FinishReason::Length | FinishReason::ContentFilter | FinishReason::Error
                    );
                    state.release(is_cut, step);
                }
            }
            Self::MessageStop { .. } => {
                Self::end(state, step);
                let reason = state.stop_reason.as_ref().map_or(FinishReason::Other, finish_reason);
                step.finish(if state.has_gap { FinishReason::Error } else { reason });
            }
            Self::Error { .. } | Self::Other(_) => {
                if let Some(error) = self.failure() {
                    step.error(&error.to_string());
                }
            }
            Self::Ping { .. } | Self::Input { .. } => {}
        }
    }

    fn end(state: &mut TranslationState, step: &mut Step) {
        state.held.clear();
        for (index, open) in std::mem::take(&mut state.open) {
            // Whether such a call is whole depends on how the step ends.
            if !matches!(open, Open::Tool { input: None, .. }) {
                open.end(&index.to_string(), step);
            }
        }
    }
}

impl TranslationState {
    fn start(&mut self, message: &Message, step: &mut Step) {
        Event::end(self, step);
        step.begin();
        self.has_gap = false;
        self.stop_reason.clone_from(&message.stop_reason);
        for (index, block) in (0..=u32::MAX).zip(message.blocks()) {
            self.start_block(index, block, step);
        }
    }

    fn start_block(&mut self, index: u32, block: &ContentBlock, step: &mut Step) {
        self.stop_block(index, step);
        self.release(false, step);
        let key = &index.to_string();
        let open = match block {
            ContentBlock::Text(block) => {
                step.text(key, &block.text);
                let citations = block.citations.clone().unwrap_or_default();
                for citation in &citations {
                    self.sources.cite(citation, step);
                }
                Open::Text { citations }
            }
            ContentBlock::Thinking(block) => {
                step.reasoning(key, &block.thinking);
                Open::Thinking { signature: block.signature.clone() }
            }
            ContentBlock::RedactedThinking(block) => {
                step.reasoning(key, "");
                Open::RedactedThinking { data: block.data.clone() }
            }
            ContentBlock::Compaction(block) => {
                step.text(key, "");
                Open::Compaction(block.clone())
            }
            ContentBlock::ToolUse(call)
            | ContentBlock::ServerToolUse(call)
            | ContentBlock::McpToolUse(call) => {
                step.tool(key, tool_call(block, call));
                let is_empty =
                    |input: &Value| input.is_null() || input.as_object().is_some_and(Map::is_empty);
                Open::Tool { input: call.input.clone().filter(|input| !is_empty(input)), is_streamed: false }
            }
            _ => {
                results::give(block, step);
                return self.sources.found(block, step);
            }
        };
        self.open.insert(index, open);
    }

    fn add(&mut self, index: u32, delta: &Delta, step: &mut Step) {
        match (delta, self.open.get_mut(&index)) {
            (Delta::Text(_), Some(Open::Text { .. })) | (Delta::Thinking(_), Some(Open::Thinking { .. })) => {
                step.add(&index.to_string(), delta.appended().unwrap_or_default());
            }
            (Delta::InputJson(delta), Some(Open::Tool { input, is_streamed }))
                if !delta.partial_json.is_empty() =>
            {
                *input = None;
                *is_streamed |= !delta.partial_json.trim().is_empty();
                step.add(&index.to_string(), &delta.partial_json);
            }
            (Delta::Signature(delta), Some(Open::Thinking { signature })) => {
                *signature = Some(delta.signature.clone());
            }
            (Delta::Citations(delta), Some(Open::Text { citations })) => {
                citations.push(delta.citation.clone());
                self.sources.cite(&delta.citation, step);
            }
            (Delta::Compaction(delta), Some(Open::Compaction(block))) => {
                block.content.clone_from(&delta.content);
            }
            // A call whose start was missed has no name, so it cannot be told.
            (Delta::InputJson(_), _) => {}
            _ => {
                if let Some(block) = delta.empty_block() {
                    self.start_block(index, &block, step);
                    self.add(index, delta, step);
                }
            }
        }
    }

    fn stop_block(&mut self, index: u32, step: &mut Step) {
        match self.open.remove(&index) {
            Some(Open::Tool { input: None, is_streamed: false }) => self.held.push(index),
            Some(open) => open.end(&index.to_string(), step),
            None => {}
        }
    }

    fn release(&mut self, is_cut: bool, step: &mut Step) {
        for index in self.held.drain(..) {
            if is_cut || self.has_gap {
                step.abandon(&index.to_string());
            } else {
                step.end(&index.to_string(), None);
            }
        }
    }
}

impl Open {
    fn end(self, key: &str, step: &mut Step) {
        let properties = match self {
            Self::Text { citations } => json!({ "citations": Some(citations).filter(|all| !all.is_empty()) }),
            Self::Thinking { signature } => json!({ "signature": signature.filter(|text| !text.is_empty()) }),
            Self::RedactedThinking { data } => json!({ "redactedData": data }),
            Self::Compaction(block) => {
                step.add(key, block.content.as_deref().unwrap_or_default());
                json!({ "type": "compaction", "signature": block.signature })
            }
            Self::Tool { input: Some(input), .. } => return step.end_tool(key, input),
            Self::Tool { input: None, .. } => Value::Null,
        };
        step.end(key, metadata(properties));
    }
}

fn tool_call(block: &ContentBlock, call: &ToolUse) -> ToolCall {
    let is_mcp = matches!(block, ContentBlock::McpToolUse(_));
    let caller = call
        .caller
        .as_ref()
        .and_then(|caller| present(json!({ "type": caller.kind, "toolId": caller.tool_id })));
    ToolCall {
        id: call.id.clone(),
        name: call.name.clone(),
        provider_executed: !matches!(block, ContentBlock::ToolUse(_)),
        dynamic: is_mcp,
        text_input: false,
        provider_metadata: metadata(json!({
            "type": is_mcp.then_some("mcp-tool-use"),
            "serverName": call.server_name,
            "toolsetName": call.toolset_name,
            "caller": caller,
        })),
    }
}

fn finish_reason(reason: &StopReason) -> FinishReason {
    match reason {
        StopReason::EndTurn | StopReason::StopSequence | StopReason::PauseTurn => FinishReason::Stop,
        StopReason::ToolUse => FinishReason::ToolCalls,
        StopReason::MaxTokens | StopReason::ModelContextWindowExceeded => FinishReason::Length,
        StopReason::Refusal => FinishReason::ContentFilter,
        StopReason::SchemaEnforcementFailed => FinishReason::Error,
        StopReason::Compaction | StopReason::ServerTimeout | StopReason::Unknown(_) => FinishReason::Other,
    }
}

/// The properties that have a value, under the name that the AI SDK's own provider uses.
fn metadata(properties: Value) -> Option<Metadata> {
    Some(Box::new(Map::from_iter([("anthropic".into(), present(properties)?.into())])))
}

/// An object less its nulls, if anything is left.
fn present(properties: Value) -> Option<Map<String, Value>> {
    let Value::Object(mut properties) = properties else { return None };
    properties.retain(|_, value| !value.is_null());
    Some(properties).filter(|properties| !properties.is_empty())
}
