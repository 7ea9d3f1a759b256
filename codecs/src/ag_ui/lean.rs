//! Leaves out the messages that a pipe would carry twice.

use std::io;

use ai_transport_core::{Curated, Lean};
use serde::Serialize;

use super::fold::Transcript;
use super::{Event, PatchOperation};

/// How many bytes of events the memory takes in. It is many times what a model writes in a run.
const CAPACITY: usize = 8 << 20;

/// The messages that one pipe has carried, against which a lean pipe checks those that are restated.
#[derive(Debug, Default)]
pub struct LeanMemory {
    carried: Transcript,
    bytes: usize,
}

impl LeanMemory {
    fn curate(&self, event: &Event) -> Curated<Event> {
        match event {
            // An empty snapshot can only be meant for the messages of other pipes.
            Event::MessagesSnapshot { messages, metadata, .. }
                if !messages.is_empty() && self.carried.is_restated_by(messages, metadata.as_deref()) =>
            {
                Curated::Drop
            }
            Event::RunStarted { input: Some(input), .. }
                if !input.messages.is_empty() && input.messages.iter().all(|one| self.carried.has(one)) =>
            {
                let mut event = event.clone();
                if let Event::RunStarted { input: Some(input), .. } = &mut event {
                    input.messages.clear();
                }
                Curated::Replace(event)
            }
            _ => Curated::Keep,
        }
    }

    fn remember(&mut self, event: &Event) {
        self.bytes = self.bytes.saturating_add(growth(event));
        if self.bytes > CAPACITY {
            self.carried = Transcript::default();
        } else {
            // A reader's fold passes over the same events.
            _ = self.carried.apply(event);
        }
    }
}

/// Drops a `MESSAGES_SNAPSHOT`, and empties the `messages` of a `RUN_STARTED`'s input, where the pipe
/// has carried those very messages already.
impl Lean for Event {
    type Memory = LeanMemory;

    fn lean(&self, memory: &mut LeanMemory) -> Curated<Self> {
        if memory.bytes > CAPACITY {
            return Curated::Keep;
        }
        let curated = memory.curate(self);
        match &curated {
            Curated::Keep => memory.remember(self),
            Curated::Replace(event) => memory.remember(event),
            Curated::Drop => {}
        }
        curated
    }
}

/// About the most that an event can add to the JSON of the messages.
fn growth(event: &Event) -> usize {
    match event {
        Event::TextMessageContent { message_id: id, delta, subagent_run_id, metadata, .. }
        | Event::ReasoningMessageContent { message_id: id, delta, subagent_run_id, metadata, .. }
        | Event::ToolCallArgs { tool_call_id: id, delta, subagent_run_id, metadata, .. } => {
            id.len() + delta.len() + json_len(&(subagent_run_id, metadata))
        }
        // What a `copy` adds cannot be told from the event.
        Event::ActivityDelta { patch, .. }
            if patch.iter().any(|one| matches!(one, PatchOperation::Copy(_))) =>
        {
            usize::MAX
        }
        Event::StateSnapshot { .. }
        | Event::StateDelta { .. }
        | Event::StepStarted { .. }
        | Event::StepFinished { .. }
        | Event::Raw { .. }
        | Event::Custom { .. }
        | Event::Other(_) => 0,
        _ => json_len(event),
    }
}

fn json_len(value: &impl Serialize) -> usize {
    struct Counter(usize);

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter(0);
    _ = serde_json::to_writer(&mut counter, value);
    counter.0
}
