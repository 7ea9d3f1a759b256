//! How far one response has got, and where the next begins.

use std::collections::HashMap;

use serde_json::Value;

use super::calls::Calls;
use super::merge::{self, overlay, set, set_text};
use crate::openai::chat::slot::{Slot, joinable_choice};
use crate::openai::chat::{
    Choice, Chunk, ChunkChoice, Completion, FinishReason, Logprobs, Message, Role, filled, items,
};
use crate::text::drop_end;

/// What the fold knows of a response beside its [`Completion`].
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Progress {
    /// By the choice's index.
    tools: HashMap<i64, Tools>,
    finished_choices: usize,
    /// A usage report has come, and no text since.
    is_reported: bool,
    /// A role has come with text, so from this server a role does not mark a beginning.
    repeats_role: bool,
    /// A prompt has come since its last chunk.
    pub(super) is_prompted: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Tools {
    called: Calls,
    executed: Calls,
}

impl Progress {
    pub(super) fn is_finished(&self) -> bool {
        !self.tools.is_empty() && (self.is_reported || self.finished_choices == self.tools.len())
    }

    /// Whether `chunk` belongs to a response after `completion`.
    ///
    /// Another id does not prove it: some servers change the id with every chunk, and joined deltas
    /// keep only the last.
    pub(super) fn is_followed_by(&self, completion: &Completion, has_ended: bool, chunk: &Chunk) -> bool {
        let ids = filled(completion.id.as_ref()).zip(filled(chunk.id.as_ref()));
        let (same_id, other_id) = ids.map_or((false, false), |(old, new)| (old == new, old != new));
        let choices = || chunk.choices().iter();
        let is_known = |choice: &ChunkChoice| self.tools.contains_key(&choice.number());
        let says_something = || choices().any(|choice| choice.delta.iter().any(Message::says_something));
        let takes_role = |choice: &ChunkChoice| {
            let has_role = choice.delta.as_ref().is_some_and(|delta| delta.role.is_some());
            has_role && choice.finished().is_none() && chunk.usage.is_none()
        };
        let opens = || {
            says_something()
                || choices().any(takes_role)
                || choices().flat_map(|choice| &choice.delta).any(|delta| !delta.tool_calls().is_empty())
                // Azure's first chunk has nothing else.
                || chunk.rest.contains_key("prompt_filter_results")
                || (other_id && chunk.failure().is_some())
        };
        match (has_ended, self.is_prompted) {
            (true, true) => opens(),
            (true, false) => !same_id && (other_id || choices().all(is_known)) && opens(),
            (false, true) => !same_id && opens(),
            (false, false) => {
                let reopens = |choice| takes_role(choice) && is_known(choice);
                other_id && !self.repeats_role && choices().any(reopens) && !says_something()
            }
        }
    }

    pub(super) fn add(&mut self, completion: &mut Completion, chunk: &Chunk) {
        describe(completion, chunk);
        self.is_reported |= chunk.is_usage_report() && !self.tools.is_empty();
        for piece in chunk.choices() {
            if let Some(tools) = self.tools.get_mut(&piece.number()) {
                tools.called.touched.clear();
                tools.executed.touched.clear();
            }
        }
        for piece in chunk.choices() {
            let position = position_of(completion, piece).unwrap_or_else(|position| {
                completion.choices.insert(position, new_choice(piece.number()));
                position
            });
            self.add_choice(&mut completion.choices[position], piece);
        }
    }

    fn add_choice(&mut self, choice: &mut Choice, piece: &ChunkChoice) {
        let tools = self.tools.entry(choice.index).or_default();
        let was_finished = choice.finish_reason.is_some();
        if let Some(delta) = &piece.delta {
            merge::message(&mut choice.message, delta);
            tools.add(&mut choice.message, delta);
            if (self.is_reported || delta.role.is_some()) && delta.says_something() {
                self.is_reported = false;
                self.repeats_role |= delta.role.is_some();
            }
            if ends_audio(delta) {
                choice.finish_reason.get_or_insert(FinishReason::Stop);
            }
        }
        if let Some(logprobs) = &piece.logprobs {
            merge::logprobs(choice.logprobs.get_or_insert_default(), logprobs);
        }
        set(&mut choice.finish_reason, piece.finished());
        self.finished_choices += usize::from(!was_finished && choice.finish_reason.is_some());
        let typed = ["index", "delta", "message", "text", "logprobs", "finish_reason", "error"];
        overlay(&mut choice.rest, &piece.rest, &typed);
    }

    #[cfg(feature = "vercel")]
    pub(super) fn touched(&self, index: i64) -> (&[usize], &[usize]) {
        self.tools.get(&index).map_or((&[], &[]), |tools| (&tools.called.touched, &tools.executed.touched))
    }

    pub(super) fn take_back(&self, completion: &mut Completion, chunk: &Chunk, len: Option<usize>) -> bool {
        let Some(piece) = joinable_choice(chunk) else { return false };
        let (Ok(position), Some(mut delta)) = (position_of(completion, piece), piece.delta.clone()) else {
            return false;
        };
        // Nothing says how many of the tokens go with `len` bytes.
        if piece.logprobs.as_ref().is_some_and(Logprobs::has_tokens) {
            return false;
        }
        let message = &mut completion.choices[position].message;
        let find = |call| self.tools.get(&piece.number())?.called.find(message.tool_calls(), call);
        let Some(call) = delta.tool_calls().first().map_or(Some(0), find) else { return false };
        let mut is_taken = false;
        for slot in Slot::ALL {
            if let Some(text) = slot.added(&mut delta).and_then(|_| slot.text(message, call)) {
                drop_end(text, len.unwrap_or(usize::MAX));
                is_taken = true;
            }
        }
        is_taken
    }
}

impl Tools {
    fn add(&mut self, message: &mut Message, delta: &Message) {
        for piece in delta.tool_calls() {
            let calls = message.tool_calls.get_or_insert_default();
            let found = self.called.find(calls, piece);
            merge::tool_call(self.called.place(calls, found, piece.index, filled(piece.id.as_ref())), piece);
        }
        for newer in items(delta.executed_tools.as_ref()) {
            let tools = message.executed_tools.get_or_insert_default();
            let found = self.executed.at_index(newer.index);
            merge::executed_tool(self.executed.place(tools, found, newer.index, None), newer);
        }
    }
}

fn position_of(completion: &Completion, piece: &ChunkChoice) -> Result<usize, usize> {
    completion.choices.binary_search_by_key(&piece.number(), |choice| choice.index)
}

fn new_choice(index: i64) -> Choice {
    // A completion's message always has these two.
    let rest = ["content", "refusal"].into_iter().map(|name| (name.into(), Value::Null)).collect();
    Choice {
        index,
        message: Message { role: Some(Role::Assistant), rest, ..Message::default() },
        ..Choice::default()
    }
}

/// A spoken reply may end with its expiry time alone, and no `finish_reason`.
fn ends_audio(delta: &Message) -> bool {
    let audio = delta.audio.as_deref();
    audio.is_some_and(|audio| {
        audio.expires_at.is_some() && audio.id.is_none() && audio.data.is_none() && audio.transcript.is_none()
    })
}

/// Takes over what a chunk says of the whole response.
fn describe(completion: &mut Completion, chunk: &Chunk) {
    const TYPED: &[&str] = &[
        "id",
        "object",
        "created",
        "model",
        "service_tier",
        "system_fingerprint",
        "choices",
        "usage",
        "moderation",
        "obfuscation",
        "error",
    ];
    // Azure's filter results come in chunks with no id, and 0 for a time.
    if filled(chunk.id.as_ref()).is_some() || filled(completion.id.as_ref()).is_none() {
        set(&mut completion.created, chunk.created.as_ref());
    }
    set_text(&mut completion.id, chunk.id.as_ref());
    set_text(&mut completion.model, chunk.model.as_ref());
    set_text(&mut completion.service_tier, chunk.service_tier.as_ref());
    set(
        &mut completion.system_fingerprint,
        chunk.system_fingerprint.as_ref().filter(|text| !text.is_empty()),
    );
    set(&mut completion.usage, chunk.usage.as_ref());
    set(&mut completion.moderation, chunk.moderation.as_ref());
    overlay(&mut completion.rest, &chunk.rest, TYPED);
}
