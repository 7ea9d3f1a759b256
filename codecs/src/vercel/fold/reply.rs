//! Folding chunks into the parts of one assistant message.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::index::Index;
use super::tools::{Inputs, Tools};
use super::{FoldError, overlay};
use crate::text::drop_end;
use crate::vercel::{
    Chunk, CustomPart, DataPart, FilePart, Part, ReasoningPart, SourceDocumentPart, SourceUrlPart,
    SteeringPart, StepStartPart, TextPart, TextState,
};

/// What is open in a message. Every method must be given the parts that it was made from, changed by
/// nothing else.
#[derive(Debug, Clone, Default)]
pub(super) struct Reply {
    index: Index,
    /// The position of each open text part, by id.
    texts: HashMap<String, usize>,
    reasonings: HashMap<String, usize>,
    inputs: Inputs,
}

impl Reply {
    /// Continues a stored message. Its text parts have no ids, so none of them is open.
    pub(super) fn resume(parts: &[Part]) -> Self {
        let index = Index::of(parts);
        Self { inputs: Inputs::resume(&parts[index.current_step()..]), index, ..Self::default() }
    }

    /// Does the work that deltas put off.
    pub(super) fn settle(&mut self, parts: &mut [Part]) {
        self.inputs.settle_all(parts);
    }

    /// Folds a chunk that adds a part, or overwrites its like. Such a chunk always fits.
    pub(super) fn add(&mut self, parts: &mut Vec<Part>, chunk: &Chunk) {
        match chunk {
            Chunk::ToolInputStart { .. }
            | Chunk::ToolInputAvailable { .. }
            | Chunk::ToolInputError { .. } => {
                return self.tools(parts).input(chunk);
            }
            Chunk::Data { event_type, id: Some(id), data, .. } => {
                let at = self.index.data(data_name(event_type), id);
                if let Some(Part::Data(part)) = at.map(|at| &mut parts[at]) {
                    return part.data.clone_from(data);
                }
            }
            Chunk::TextStart { id, .. } => _ = self.texts.insert(id.clone(), parts.len()),
            Chunk::ReasoningStart { id, .. } => _ = self.reasonings.insert(id.clone(), parts.len()),
            _ => {}
        }
        if let Some(part) = new_part(chunk.clone()) {
            self.index.push(parts, part);
        }
    }

    /// Folds a chunk that changes parts which are there. A delta first drops `replaced` bytes of its stream.
    pub(super) fn change(
        &mut self,
        parts: &mut Vec<Part>,
        chunk: &Chunk,
        replaced: usize,
    ) -> Result<(), FoldError> {
        match chunk {
            Chunk::TextDelta { id, delta, provider_metadata, .. } => {
                let part = text(parts, self.texts.get(id).copied(), id)?;
                drop_end(&mut part.text, replaced);
                part.text.push_str(delta);
                overlay(&mut part.provider_metadata, provider_metadata.as_ref());
            }
            Chunk::TextEnd { id, citations, provider_metadata, .. } => {
                let part = text(parts, self.texts.remove(id), id)?;
                part.state = Some(TextState::Done);
                overlay(&mut part.citations, citations.as_ref());
                overlay(&mut part.provider_metadata, provider_metadata.as_ref());
            }
            Chunk::ReasoningDelta { id, delta, provider_metadata, .. } => {
                let part = reasoning(parts, self.reasonings.get(id).copied(), id)?;
                drop_end(&mut part.text, replaced);
                part.text.push_str(delta);
                overlay(&mut part.provider_metadata, provider_metadata.as_ref());
            }
            Chunk::ReasoningEnd { id, provider_metadata, .. } => {
                let part = reasoning(parts, self.reasonings.remove(id), id)?;
                part.state = Some(TextState::Done);
                overlay(&mut part.provider_metadata, provider_metadata.as_ref());
            }
            Chunk::ToolInputDelta { tool_call_id, input_text_delta, .. } => {
                self.tools(parts).input_delta(tool_call_id, input_text_delta, replaced)?;
            }
            Chunk::ToolApprovalRequest { .. } | Chunk::ToolApprovalResponse { .. } => {
                self.tools(parts).approval(chunk)?;
            }
            Chunk::ToolOutputAvailable { .. }
            | Chunk::ToolOutputError { .. }
            | Chunk::ToolOutputDenied { .. } => {
                self.tools(parts).output(chunk)?;
            }
            Chunk::FinishStep { running_tool_results, late_tool_call_ids, .. } => {
                self.finish_step(parts, running_tool_results.as_deref(), late_tool_call_ids.as_deref());
            }
            _ => {}
        }
        Ok(())
    }

    /// Removes the current step's parts, and closes what is open in any step.
    pub(super) fn reset_step(&mut self, parts: &mut Vec<Part>) {
        self.settle(parts);
        self.index.remove_current_step(parts);
        (self.texts, self.reasonings, self.inputs) = Default::default();
    }

    fn finish_step(&self, parts: &mut [Part], running: Option<&[Value]>, late: Option<&[String]>) {
        // Each result goes to the step of its call: in merged streams, that may not be the last.
        for result in running.unwrap_or_default() {
            let call =
                result.get("toolCallId").and_then(Value::as_str).and_then(|id| self.index.tools.last(id));
            if let Some(step) = call.and_then(|at| self.step_before(parts, at)) {
                step.running_tool_results.get_or_insert_default().push(result.clone());
            }
        }
        if let Some((late, step)) = late.zip(self.step_before(parts, usize::MAX)) {
            step.late_tool_call_ids.get_or_insert_default().extend_from_slice(late);
        }
    }

    fn step_before<'a>(&self, parts: &'a mut [Part], at: usize) -> Option<&'a mut StepStartPart> {
        match &mut parts[self.index.step_before(at)?] {
            Part::StepStart(step) => Some(step),
            _ => None,
        }
    }

    fn tools<'a>(&'a mut self, parts: &'a mut Vec<Part>) -> Tools<'a> {
        Tools { parts, index: &mut self.index, inputs: &mut self.inputs }
    }
}

fn text<'a>(parts: &'a mut [Part], at: Option<usize>, id: &str) -> Result<&'a mut TextPart, FoldError> {
    match at.map(|at| &mut parts[at]) {
        Some(Part::Text(part)) => Ok(part),
        _ => Err(FoldError::TextNotOpen { id: id.to_owned() }),
    }
}

fn reasoning<'a>(
    parts: &'a mut [Part],
    at: Option<usize>,
    id: &str,
) -> Result<&'a mut ReasoningPart, FoldError> {
    match at.map(|at| &mut parts[at]) {
        Some(Part::Reasoning(part)) => Ok(part),
        _ => Err(FoldError::ReasoningNotOpen { id: id.to_owned() }),
    }
}

fn data_name(event_type: &str) -> &str {
    event_type.strip_prefix("data-").unwrap_or(event_type)
}

/// The part that a chunk adds. As in `ai`, only a data part keeps its chunk's unknown properties.
fn new_part(chunk: Chunk) -> Option<Part> {
    let (state, rest) = (Some(TextState::Streaming), Map::new());
    Some(match chunk {
        Chunk::StartStep { .. } => Part::StepStart(StepStartPart::default()),
        Chunk::TextStart { provider_metadata, .. } => {
            Part::Text(TextPart { state, provider_metadata, ..TextPart::default() })
        }
        Chunk::ReasoningStart { id, provider_metadata, .. } => Part::Reasoning(ReasoningPart {
            id: Some(id),
            text: String::new(),
            state,
            provider_metadata,
            rest,
        }),
        Chunk::SourceUrl { source_id, url, title, provider_metadata, .. } => {
            Part::SourceUrl(SourceUrlPart { source_id, url, title, provider_metadata, rest })
        }
        Chunk::SourceDocument { source_id, media_type, title, filename, provider_metadata, .. } => {
            Part::SourceDocument(SourceDocumentPart {
                source_id,
                media_type,
                title,
                filename,
                provider_metadata,
                rest,
            })
        }
        Chunk::File { url, media_type, filename, provider_metadata, .. } => {
            Part::File(FilePart { media_type, url, filename, provider_metadata, ..FilePart::default() })
        }
        Chunk::ReasoningFile { url, media_type, provider_metadata, .. } => {
            Part::ReasoningFile(FilePart { media_type, url, provider_metadata, ..FilePart::default() })
        }
        Chunk::Custom { kind, provider_metadata, .. } => {
            Part::Custom(CustomPart { kind, provider_metadata, rest })
        }
        Chunk::SteeringMessage { id, parts, .. } => Part::Steering(SteeringPart { id, parts, rest }),
        Chunk::Data { event_type, id, data, transient, mut rest } => {
            rest.extend(transient.map(|transient| ("transient".to_owned(), transient.into())));
            Part::Data(DataPart { name: data_name(&event_type).to_owned(), id, data, rest })
        }
        _ => return None,
    })
}
