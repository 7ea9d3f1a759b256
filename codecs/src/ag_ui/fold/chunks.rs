//! Which message or call a `*_CHUNK` event continues.
//!
//! The agent and each subagent have at most one stream of chunks open.

use std::collections::HashMap;

use crate::ag_ui::Event;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Reasoning,
    Call,
}

/// A message or a call that chunks add to.
#[derive(Debug, Clone)]
pub(super) struct Stream {
    pub(super) kind: Kind,
    pub(super) id: String,
}

/// Where a chunk goes.
pub(super) struct Target {
    pub(super) id: String,
    /// Whether the chunk also stands for a start event.
    pub(super) begins: bool,
    /// The stream that has to make way for it.
    pub(super) ended: Option<Stream>,
}

/// The author of events that name no subagent.
const AGENT: &str = "";

#[derive(Debug, Clone, Default)]
pub(super) struct Chunks {
    /// By author.
    open: HashMap<String, Stream>,
    /// For each kind, the id of the run's last stream.
    last: [Option<String>; 3],
}

impl Chunks {
    pub(super) fn any_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// Ends the streams that `event` implies the end of.
    pub(super) fn end_before(&mut self, event: &Event) -> Vec<Stream> {
        if let Event::RunStarted { .. } = event {
            self.last = Default::default();
        }
        match event {
            _ if !self.any_open() => Vec::new(),
            Event::RunStarted { .. }
            | Event::RunFinished { .. }
            | Event::RunError { .. }
            | Event::MessagesSnapshot { .. } => std::mem::take(&mut self.open).into_values().collect(),
            Event::TextMessageChunk { .. }
            | Event::ToolCallChunk { .. }
            | Event::ReasoningMessageChunk { .. }
            | Event::ActivitySnapshot { .. }
            | Event::ActivityDelta { .. }
            | Event::ReasoningEncryptedValue { .. }
            | Event::SubagentStarted { .. }
            | Event::Raw { .. }
            | Event::RunInput { .. }
            | Event::Other(_) => Vec::new(),
            _ => self.open.remove(event.subagent_run_id().unwrap_or(AGENT)).into_iter().collect(),
        }
    }

    /// Finds or opens the stream of a chunk. `None` if it has no id, and nothing to continue.
    pub(super) fn target(&mut self, kind: Kind, id: Option<&str>, subagent: Option<&str>) -> Option<Target> {
        let author = subagent.unwrap_or(AGENT);
        let fits = |stream: &&Stream| stream.kind == kind && id.is_none_or(|id| id == stream.id);
        let open = self.open.get(author).filter(fits).or_else(|| {
            // A subagent's stream can be continued without naming the subagent, if no other fits.
            let mut others = self.open.values().filter(fits);
            (id.is_some() || subagent.is_none()).then(|| others.next().filter(|_| others.next().is_none()))?
        });
        let last = &mut self.last[kind as usize];
        match (open, id) {
            (Some(stream), _) => Some(Target { id: stream.id.clone(), begins: false, ended: None }),
            (None, None) => last.clone().map(|id| Target { id, begins: false, ended: None }),
            (None, Some(id)) => {
                *last = Some(id.to_owned());
                let ended = self.open.insert(author.to_owned(), Stream { kind, id: id.to_owned() });
                Some(Target { id: id.to_owned(), begins: true, ended })
            }
        }
    }
}
