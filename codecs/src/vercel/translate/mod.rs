//! Makes Vercel chunks of a provider's events, as `toUIMessageStream` does in JavaScript.

mod step;
mod stream;

use std::marker::PhantomData;

pub use self::step::{Step, ToolCall};
pub use self::stream::{Translated, translate};
use super::{Chunk, FinishReason};

/// An event type of a model's stream that can be told as Vercel chunks.
pub trait Translate {
    /// What the translation remembers over one model call.
    type State: Default;

    /// Tells `step` what this event adds to the reply.
    fn translate(&self, state: &mut Self::State, step: &mut Step);

    /// Called when the stream ends, for a provider that has no last event.
    fn end(state: &mut Self::State, step: &mut Step) {
        let _ = (state, step);
    }
}

/// One reply, made of any number of model calls: one `start`, a step for each call, one `finish`.
///
/// Part ids are unique within the reply. Tool calls keep the provider's ids.
#[derive(Debug)]
pub struct Translator {
    step: Step,
}

impl Translator {
    /// A reply that is the message `message_id`. Its `start` comes with the first chunks it gives.
    pub fn new(message_id: impl Into<String>) -> Self {
        Self { step: Step::new(Chunk::start(message_id)) }
    }

    /// Begins a model call whose events you have one by one. For a stream, use [`stream`](Self::stream).
    pub fn call<E: Translate>(&mut self) -> Call<'_, E> {
        self.step.begin_call();
        Call { step: &mut self.step, state: E::State::default(), events: PhantomData }
    }

    /// Why the last model call stopped, if one has.
    pub fn finish_reason(&self) -> Option<&FinishReason> {
        self.step.finish_reason()
    }

    /// The reply's last chunks, the `finish` among them.
    pub fn finish(mut self) -> Vec<Chunk> {
        self.step.end_reply();
        self.step.chunks().collect()
    }
}

/// One model call of a [`Translator`].
pub struct Call<'a, E: Translate> {
    step: &'a mut Step,
    state: E::State,
    events: PhantomData<fn(E)>,
}

impl<'a, E: Translate> Call<'a, E> {
    /// The chunks for the next event.
    pub fn push(&mut self, event: &E) -> impl Iterator<Item = Chunk> + use<'_, 'a, E> {
        event.translate(&mut self.state, self.step);
        self.step.chunks()
    }

    /// The chunks that end the call. If the model had not finished, they hold an `error`.
    pub fn end(mut self) -> impl Iterator<Item = Chunk> + use<'a, E> {
        E::end(&mut self.state, self.step);
        self.step.end_call();
        self.step.chunks()
    }
}
