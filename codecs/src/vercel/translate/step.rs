//! The bookkeeping that every translation needs: steps, part ids, and what is still open.

use std::collections::{HashMap, VecDeque};

use ai_transport_core::json;
use serde_json::{Map, Value};

use crate::vercel::{Chunk, FinishReason, InputEncoding, Metadata};

/// What a [`Translate`](super::Translate) writes to. It opens and closes steps and parts as needed,
/// so that the chunks are always a valid stream.
///
/// A `key` is the provider's name for a part. It counts within one step.
#[derive(Debug)]
pub struct Step {
    chunks: VecDeque<Chunk>,
    is_begun: bool,
    /// The model call has begun a step, and not said how that ended.
    unfinished: bool,
    failed: bool,
    finish_reason: Option<FinishReason>,
    open: HashMap<String, (u64, Open)>,
    /// The id of every tool call in the reply.
    calls: HashMap<String, u64>,
    /// How many steps have begun, which is what `calls` holds for each id.
    begun: u64,
    ids: u64,
}

#[derive(Debug)]
enum Open {
    Text(String),
    Reasoning(String),
    Tool(ToolCall, String),
}

/// A tool call that begins.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolCall {
    /// The provider's id for it. If that is empty, or another call of the step has it, one is made.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The provider runs it, so the application must not.
    pub provider_executed: bool,
    /// It is not one of the application's declared tools, as with an MCP server's.
    pub dynamic: bool,
    /// Its input is plain text, not JSON.
    pub text_input: bool,
    /// What the provider needs in order to be given the call back.
    pub provider_metadata: Option<Metadata>,
}

impl Step {
    pub(super) fn new(start: Chunk) -> Self {
        Self {
            chunks: [start].into(),
            is_begun: false,
            unfinished: false,
            failed: false,
            finish_reason: None,
            open: HashMap::new(),
            calls: HashMap::new(),
            begun: 0,
            ids: 0,
        }
    }

    /// Begins a step, for a stream that holds several responses. One that is open was cut short.
    pub fn begin(&mut self) {
        self.close(false);
        self.enter();
    }

    /// Adds a chunk as it is: a source, a file, a tool's result.
    pub fn push(&mut self, chunk: Chunk) {
        self.enter();
        self.chunks.push_back(chunk);
    }

    /// An id that nothing else in the reply has.
    pub fn unique_id(&mut self, prefix: &str) -> String {
        self.ids += 1;
        format!("{prefix}-{}", self.ids)
    }

    /// Whether a part or tool call is open under `key`.
    pub fn is_open(&self, key: &str) -> bool {
        self.open.contains_key(key)
    }

    /// Whether the reply has a tool call with this id, in any step. A client fails on a result that has none.
    pub fn has_call(&self, id: &str) -> bool {
        self.calls.contains_key(id)
    }

    /// Adds to the text part `key`, and opens it if need be. An empty `delta` only opens it.
    pub fn text(&mut self, key: &str, delta: &str) {
        if !matches!(self.open.get(key), Some((_, Open::Text(_)))) {
            let id = self.unique_id("text");
            self.open(key, Chunk::text_start(&id), Open::Text(id));
        }
        self.add(key, delta);
    }

    /// As [`text`](Self::text), for reasoning.
    pub fn reasoning(&mut self, key: &str, delta: &str) {
        if !matches!(self.open.get(key), Some((_, Open::Reasoning(_)))) {
            let id = self.unique_id("reasoning");
            self.open(key, Chunk::reasoning_start(&id), Open::Reasoning(id));
        }
        self.add(key, delta);
    }

    /// Opens a tool call under `key`.
    pub fn tool(&mut self, key: &str, mut call: ToolCall) {
        self.enter();
        // The client would take two calls with one id in a step for one.
        if call.id.is_empty() || self.calls.get(&call.id) == Some(&self.begun) {
            call.id = self.unique_id("call");
        }
        self.calls.insert(call.id.clone(), self.begun);
        let mut start = Chunk::tool_input_start(&call.id, &call.name);
        call.describe(&mut start);
        self.open(key, start, Open::Tool(call, String::new()));
    }

    /// Adds to whatever is open under `key`: text, reasoning or a tool's input.
    pub fn add(&mut self, key: &str, delta: &str) {
        let Some((_, open)) = self.open.get_mut(key).filter(|_| !delta.is_empty()) else { return };
        self.chunks.push_back(match open {
            Open::Text(id) => Chunk::text_delta(&*id, delta),
            Open::Reasoning(id) => Chunk::reasoning_delta(&*id, delta),
            Open::Tool(call, input) => {
                input.push_str(delta);
                Chunk::tool_input_delta(&call.id, delta)
            }
        });
    }

    /// Ends whatever is open under `key`. `metadata` goes on the part: a signature, an item's id.
    ///
    /// A tool's input is what was added to it. If that is not JSON, the call is an input error.
    pub fn end(&mut self, key: &str, metadata: Option<Metadata>) {
        if let Some((_, open)) = self.open.remove(key) {
            self.chunks.push_back(open.end(metadata, true));
        }
    }

    /// Ends the tool call under `key` with this input, whatever was added to it.
    pub fn end_tool(&mut self, key: &str, input: Value) {
        match self.open.remove(key) {
            Some((_, Open::Tool(call, _))) => self.chunks.push_back(call.ended(Ok(input))),
            Some((_, open)) => self.chunks.push_back(open.end(None, true)),
            None => {}
        }
    }

    /// Ends whatever is open under `key`, which the model gave up. A tool call is an input error.
    pub fn abandon(&mut self, key: &str) {
        match self.open.remove(key) {
            Some((_, Open::Tool(call, text))) => self.chunks.push_back(call.ended(Err(text))),
            Some((_, open)) => self.chunks.push_back(open.end(None, false)),
            None => {}
        }
    }

    /// Ends the step, and all that is open in it, because the model stopped for `reason`.
    pub fn finish(&mut self, reason: FinishReason) {
        self.close(!matches!(
            reason,
            FinishReason::Length | FinishReason::ContentFilter | FinishReason::Error
        ));
        self.unfinished = false;
        self.finish_reason = Some(if self.failed { FinishReason::Error } else { reason });
    }

    /// Says that the provider failed. Only a model call's first error is passed on.
    pub fn error(&mut self, text: &str) {
        if !std::mem::replace(&mut self.failed, true) {
            self.chunks.push_back(Chunk::error(text));
        }
        self.finish_reason = Some(FinishReason::Error);
    }

    fn enter(&mut self) {
        if !std::mem::replace(&mut self.is_begun, true) {
            self.chunks.push_back(Chunk::start_step());
            (self.unfinished, self.begun) = (true, self.begun + 1);
        }
    }

    fn open(&mut self, key: &str, start: Chunk, open: Open) {
        self.end(key, None);
        self.push(start);
        self.ids += 1;
        self.open.insert(key.to_owned(), (self.ids, open));
    }

    /// Unless the step is `complete`, an open tool call is usable only if its input is whole JSON.
    fn close(&mut self, complete: bool) {
        let mut open: Vec<_> = self.open.drain().map(|(_, open)| open).collect();
        open.sort_by_key(|(order, _)| *order);
        self.chunks.extend(open.into_iter().map(|(_, open)| open.end(None, complete)));
        if std::mem::take(&mut self.is_begun) {
            self.chunks.push_back(Chunk::finish_step());
        }
    }

    pub(super) fn begin_call(&mut self) {
        self.end_call();
        (self.unfinished, self.failed) = (true, false);
    }

    pub(super) fn end_call(&mut self) {
        if self.unfinished {
            self.error("The model's stream ended before it had finished.");
            self.finish(FinishReason::Error);
        }
    }

    pub(super) fn end_reply(&mut self) {
        self.end_call();
        self.chunks.push_back(Chunk::finish(self.finish_reason.clone().unwrap_or(FinishReason::Stop)));
    }

    pub(super) fn finish_reason(&self) -> Option<&FinishReason> {
        self.finish_reason.as_ref()
    }

    pub(super) fn chunks(&mut self) -> impl Iterator<Item = Chunk> {
        std::iter::from_fn(|| self.chunks.pop_front())
    }
}

impl Open {
    fn end(self, metadata: Option<Metadata>, complete: bool) -> Chunk {
        let rest = Map::new();
        match self {
            Self::Text(id) => Chunk::TextEnd { id, citations: None, provider_metadata: metadata, rest },
            Self::Reasoning(id) => Chunk::ReasoningEnd { id, provider_metadata: metadata, rest },
            Self::Tool(call, text) => {
                let input = match (call.text_input, complete) {
                    (true, true) => Ok(text.into()),
                    (false, true) if text.trim().is_empty() => Ok(Map::new().into()),
                    (true, false) => Err(text),
                    (false, _) => json::from_str(&text).map_err(|_| text),
                };
                ToolCall { provider_metadata: metadata.or(call.provider_metadata), ..call }.ended(input)
            }
        }
    }
}

impl ToolCall {
    /// `input` is the text as it came, if that is not usable.
    fn ended(self, input: Result<Value, String>) -> Chunk {
        let mut chunk = match input {
            Ok(input) => Chunk::tool_input_available(&self.id, &self.name, input),
            Err(text) => Chunk::tool_input_error(
                &self.id,
                &self.name,
                text,
                "The tool's input is cut short or is not JSON.",
            ),
        };
        self.describe(&mut chunk);
        chunk
    }

    fn describe(&self, chunk: &mut Chunk) {
        if let Chunk::ToolInputStart { input_encoding, .. } = chunk {
            *input_encoding = self.text_input.then_some(InputEncoding::Text);
        }
        if let Chunk::ToolInputStart { provider_executed, dynamic, provider_metadata, .. }
        | Chunk::ToolInputAvailable { provider_executed, dynamic, provider_metadata, .. }
        | Chunk::ToolInputError { provider_executed, dynamic, provider_metadata, .. } = chunk
        {
            (*provider_executed, *dynamic) =
                (self.provider_executed.then_some(true), self.dynamic.then_some(true));
            provider_metadata.clone_from(&self.provider_metadata);
        }
    }
}
