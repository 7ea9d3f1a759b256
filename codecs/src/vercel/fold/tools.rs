//! Folding the chunks of tool calls.

use std::collections::HashMap;
use std::mem;

use serde_json::Value;

use super::index::Index;
use super::{FoldError, overlay};
use crate::partial_json;
use crate::text::drop_end;
use crate::vercel::{Approval, Chunk, InputEncoding, Metadata, Part, ToolPart, ToolState};

/// The input text of each call. A delta only adds to it here: the call's part gets the text, and its
/// parse, when someone is about to look.
#[derive(Debug, Clone, Default)]
pub(super) struct Inputs {
    /// By call id. One stays after its `tool-input-available`, since `ai` takes deltas even then.
    streams: HashMap<String, InputStream>,
    /// By call id, the position of the part that is behind its stream.
    behind: HashMap<String, usize>,
}

/// A call's text, and what a delta needs to make the call's part again in a later step.
#[derive(Debug, Clone)]
struct InputStream {
    text: String,
    encoding: Option<InputEncoding>,
    tool_name: String,
    is_dynamic: bool,
    title: Option<String>,
    tool_metadata: Option<Metadata>,
}

impl InputStream {
    fn of(tool: &ToolPart) -> Self {
        Self {
            text: tool.raw_input.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned(),
            encoding: tool.input_encoding.clone(),
            tool_name: tool.tool_name.clone(),
            is_dynamic: tool.is_dynamic,
            title: tool.title.clone(),
            tool_metadata: tool.tool_metadata.clone(),
        }
    }
}

impl Inputs {
    /// Takes up the inputs that were still arriving in the last step of a stored message.
    pub(super) fn resume(step: &[Part]) -> Self {
        let open =
            step.iter().filter_map(Part::as_tool).filter(|tool| tool.state == ToolState::InputStreaming);
        let streams = open.map(|tool| (tool.tool_call_id.clone(), InputStream::of(tool))).collect();
        Self { streams, behind: HashMap::new() }
    }

    /// Brings every part up to date.
    pub(super) fn settle_all(&mut self, parts: &mut [Part]) {
        for (id, at) in mem::take(&mut self.behind) {
            self.write(&id, &mut parts[at]);
        }
    }

    fn settle(&mut self, id: &str, parts: &mut [Part]) {
        if let Some(at) = self.behind.remove(id) {
            self.write(id, &mut parts[at]);
        }
    }

    fn write(&self, id: &str, part: &mut Part) {
        if let (Some(stream), Part::Tool(tool)) = (self.streams.get(id), part) {
            tool.raw_input = Some(stream.text.as_str().into());
            tool.input = match stream.encoding {
                Some(InputEncoding::Text) => tool.raw_input.clone(),
                _ => partial_json::parse(&stream.text),
            };
        }
    }
}

/// What tool chunks work on.
pub(super) struct Tools<'a> {
    pub(super) parts: &'a mut Vec<Part>,
    pub(super) index: &'a mut Index,
    pub(super) inputs: &'a mut Inputs,
}

impl Tools<'_> {
    /// Drops `replaced` bytes from the call's text, and adds `delta`.
    pub(super) fn input_delta(&mut self, id: &str, delta: &str, replaced: usize) -> Result<(), FoldError> {
        let not_open = || FoldError::ToolInputNotOpen { tool_call_id: id.to_owned() };
        if self.inputs.behind.get(id).is_none_or(|&at| at < self.index.current_step()) {
            let stream = self.inputs.streams.get(id).ok_or_else(not_open)?;
            let (name, title) = (stream.tool_name.clone(), stream.title.clone());
            let (encoding, tool_metadata) = (stream.encoding.clone(), stream.tool_metadata.clone());
            let (at, tool) = self.in_this_step(id, &name, stream.is_dynamic);
            enter(tool, ToolState::InputStreaming, None, None, tool_metadata.as_ref());
            overlay(&mut tool.title, title.as_ref());
            tool.input_encoding = encoding;
            self.inputs.behind.insert(id.to_owned(), at);
        }
        let text = &mut self.inputs.streams.get_mut(id).ok_or_else(not_open)?.text;
        drop_end(text, replaced);
        text.push_str(delta);
        Ok(())
    }

    /// Folds the chunks that begin a call, or give the whole of its input.
    pub(super) fn input(&mut self, chunk: &Chunk) {
        let (Chunk::ToolInputStart {
            tool_call_id: id,
            tool_name,
            dynamic,
            title,
            provider_executed,
            provider_metadata,
            tool_metadata,
            ..
        }
        | Chunk::ToolInputAvailable {
            tool_call_id: id,
            tool_name,
            dynamic,
            title,
            provider_executed,
            provider_metadata,
            tool_metadata,
            ..
        }
        | Chunk::ToolInputError {
            tool_call_id: id,
            tool_name,
            dynamic,
            title,
            provider_executed,
            provider_metadata,
            tool_metadata,
            ..
        }) = chunk
        else {
            return;
        };
        let mut is_dynamic = *dynamic == Some(true);
        let (state, input, title) = match chunk {
            Chunk::ToolInputAvailable { input, .. } => {
                (ToolState::InputAvailable, input.as_ref(), title.as_ref())
            }
            Chunk::ToolInputError { input, .. } => {
                // An error belongs to the call that is there, whichever kind it says. `ai` drops its title.
                is_dynamic =
                    self.calls_in_this_step(id).next().map_or(is_dynamic, |(_, tool)| tool.is_dynamic);
                (ToolState::OutputError, input.as_deref(), None)
            }
            _ => (ToolState::InputStreaming, None, title.as_ref()),
        };
        let (_, tool) = self.in_this_step(id, tool_name, is_dynamic);
        enter(tool, state, *provider_executed, provider_metadata.as_ref(), tool_metadata.as_ref());
        overlay(&mut tool.title, title);
        tool.input = input.cloned();
        match chunk {
            Chunk::ToolInputError { error_text, .. } => tool.error_text = Some(error_text.clone()),
            Chunk::ToolInputStart { input_encoding, .. } => {
                tool.input_encoding.clone_from(input_encoding);
                let stream = InputStream {
                    title: title.cloned(),
                    tool_metadata: tool_metadata.clone(),
                    ..InputStream::of(tool)
                };
                self.inputs.streams.insert(id.clone(), stream);
            }
            _ => {}
        }
    }

    /// Folds the chunks that say what came of a call.
    pub(super) fn output(&mut self, chunk: &Chunk) -> Result<(), FoldError> {
        match chunk {
            Chunk::ToolOutputAvailable {
                tool_call_id,
                output,
                preliminary,
                provider_executed,
                provider_metadata,
                tool_metadata,
                ..
            } => {
                let (_, tool) = self.in_any_step(tool_call_id)?;
                let state = ToolState::OutputAvailable;
                enter(tool, state, *provider_executed, provider_metadata.as_ref(), tool_metadata.as_ref());
                tool.output.clone_from(output);
                tool.preliminary = *preliminary;
            }
            Chunk::ToolOutputError {
                tool_call_id,
                error_text,
                provider_executed,
                provider_metadata,
                tool_metadata,
                ..
            } => {
                let (_, tool) = self.in_any_step(tool_call_id)?;
                let (state, raw_input) = (ToolState::OutputError, tool.raw_input.take());
                enter(tool, state, *provider_executed, provider_metadata.as_ref(), tool_metadata.as_ref());
                tool.error_text = Some(error_text.clone());
                tool.raw_input = raw_input.filter(|_| !tool.is_dynamic);
            }
            Chunk::ToolOutputDenied { tool_call_id, .. } => {
                self.in_any_step(tool_call_id)?.1.state = ToolState::OutputDenied;
            }
            _ => {}
        }
        Ok(())
    }

    /// Folds a request for approval, or its answer.
    pub(super) fn approval(&mut self, chunk: &Chunk) -> Result<(), FoldError> {
        match chunk {
            Chunk::ToolApprovalRequest {
                approval_id,
                tool_call_id,
                approval_descriptor,
                input_schema_input,
                reason,
                is_automatic,
                signature,
                ..
            } => {
                let (at, tool) = self.in_any_step(tool_call_id)?;
                tool.state = ToolState::ApprovalRequested;
                let earlier = tool.approval.replace(Approval {
                    id: approval_id.clone(),
                    request_reason: reason.clone(),
                    descriptor: approval_descriptor.as_deref().filter(|value| !value.is_null()).cloned(),
                    input_schema_input: input_schema_input.as_deref().cloned(),
                    is_automatic: is_automatic.filter(|&automatic| automatic),
                    signature: signature.clone(),
                    ..Approval::default()
                });
                if let Some(earlier) = earlier {
                    self.index.approvals.remove(&earlier.id, at);
                }
                self.index.approvals.add(approval_id, at);
            }
            Chunk::ToolApprovalResponse {
                approval_id,
                approved,
                reason,
                provider_executed,
                provider_metadata,
                ..
            } => {
                let at = self.index.approvals.since(approval_id, 0).next();
                let (_, tool) = at
                    .and_then(|at| self.settled(at))
                    .ok_or_else(|| FoldError::UnknownApproval { approval_id: approval_id.clone() })?;
                tool.state = ToolState::ApprovalResponded;
                overlay(&mut tool.provider_executed, provider_executed.as_ref());
                overlay(&mut tool.call_provider_metadata, provider_metadata.as_ref());
                let approval = tool.approval.get_or_insert_default();
                approval.approved = Some(*approved);
                overlay(&mut approval.reason, reason.as_ref());
            }
            _ => {}
        }
        Ok(())
    }

    fn calls_in_this_step(&self, id: &str) -> impl Iterator<Item = (usize, &ToolPart)> {
        let positions = self.index.tools.since(id, self.index.current_step());
        positions.filter_map(|at| Some((at, self.parts[at].as_tool()?)))
    }

    /// The current step's part for a call, added if there is none of that kind.
    fn in_this_step(&mut self, id: &str, tool_name: &str, is_dynamic: bool) -> (usize, &mut ToolPart) {
        self.inputs.settle(id, self.parts);
        let found =
            self.calls_in_this_step(id).find_map(|(at, tool)| (tool.is_dynamic == is_dynamic).then_some(at));
        let at = found.unwrap_or_else(|| {
            let tool = ToolPart { is_dynamic, ..ToolPart::new(id, tool_name) };
            self.index.push(self.parts, Part::Tool(Box::new(tool)))
        });
        let Part::Tool(tool) = &mut self.parts[at] else { unreachable!("found or added as a tool part") };
        tool_name.clone_into(&mut tool.tool_name);
        (at, tool)
    }

    /// A result may come steps after its call.
    fn in_any_step(&mut self, id: &str) -> Result<(usize, &mut ToolPart), FoldError> {
        let at = self.calls_in_this_step(id).next().map(|(at, _)| at).or_else(|| self.index.tools.last(id));
        at.and_then(|at| self.settled(at))
            .ok_or_else(|| FoldError::UnknownToolCall { tool_call_id: id.to_owned() })
    }

    /// The call at a position, with its input up to date.
    fn settled(&mut self, at: usize) -> Option<(usize, &mut ToolPart)> {
        let id = self.parts[at].as_tool()?.tool_call_id.clone();
        self.inputs.settle(&id, self.parts);
        match &mut self.parts[at] {
            Part::Tool(tool) => Some((at, tool)),
            _ => None,
        }
    }
}

/// Moves a call to `state`, and clears what only its former state had.
fn enter(
    tool: &mut ToolPart,
    state: ToolState,
    provider_executed: Option<bool>,
    provider_metadata: Option<&Metadata>,
    tool_metadata: Option<&Metadata>,
) {
    let slot = match state {
        ToolState::OutputAvailable | ToolState::OutputError => &mut tool.result_provider_metadata,
        _ => &mut tool.call_provider_metadata,
    };
    overlay(slot, provider_metadata);
    overlay(&mut tool.provider_executed, provider_executed.as_ref());
    overlay(&mut tool.tool_metadata, tool_metadata);
    tool.state = state;
    tool.raw_input = None;
    tool.input_encoding = None;
    tool.output = None;
    tool.preliminary = None;
    tool.error_text = None;
    // A stored message may have had these as `null`.
    for name in ["inputEncoding", "preliminary", "errorText"] {
        tool.rest.remove(name);
    }
}
