//! Translation of a whole stream.

use std::borrow::BorrowMut;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::Stream;

use super::{Translate, Translator};
use crate::vercel::Chunk;

/// The chunks of a reply that is one model call, from its `start` to its `finish`.
pub fn translate<E: Translate, X, S: Stream<Item = Result<E, X>>>(
    message_id: impl Into<String>,
    events: S,
) -> Translated<Translator, E, S> {
    Translated::new(Translator::new(message_id), events, true)
}

impl Translator {
    /// The chunks of one model call.
    pub fn stream<E: Translate, X, S: Stream<Item = Result<E, X>>>(
        &mut self,
        events: S,
    ) -> Translated<&mut Self, E, S> {
        Translated::new(self, events, false)
    }
}

/// The stream of [`translate`] and [`Translator::stream`]. An error of the source is passed on.
#[must_use = "a stream does nothing until it is polled"]
pub struct Translated<T, E: Translate, S> {
    translator: T,
    /// `None` once they have ended.
    events: Option<Pin<Box<S>>>,
    state: Box<E::State>,
    is_whole_reply: bool,
}

impl<T: BorrowMut<Translator>, E: Translate, S> Translated<T, E, S> {
    fn new(mut translator: T, events: S, is_whole_reply: bool) -> Self {
        translator.borrow_mut().step.begin_call();
        Self { translator, events: Some(Box::pin(events)), state: Box::default(), is_whole_reply }
    }
}

impl<T: BorrowMut<Translator> + Unpin, E: Translate, X, S: Stream<Item = Result<E, X>>> Stream
    for Translated<T, E, S>
{
    type Item = Result<Chunk, X>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { translator, events, state, is_whole_reply } = self.get_mut();
        let step = &mut translator.borrow_mut().step;
        loop {
            if let Some(chunk) = step.chunks().next() {
                return Poll::Ready(Some(Ok(chunk)));
            }
            let Some(source) = events else { return Poll::Ready(None) };
            if let Some(event) = ready!(source.as_mut().poll_next(cx)?) {
                event.translate(state, step);
                continue;
            }
            *events = None;
            E::end(state, step);
            if *is_whole_reply { step.end_reply() } else { step.end_call() }
        }
    }
}
