//! Writing and reading on one channel.

use std::borrow::Borrow;

use futures_core::Stream;

use crate::{
    Adaptor, Channel, Codec, Error, Header, Lean, Pipe, PipeEach, Reader, Sending, SourceItem, Start,
};

/// An [`Adaptor`] and a source of [`Reader`]s for one channel. It is cheap to clone.
#[derive(Debug)]
pub struct Transport<E> {
    adaptor: Adaptor<E>,
}

impl<E: Codec> Transport<E> {
    /// A transport for `channel`.
    pub fn new(channel: impl Channel) -> Self {
        Self { adaptor: Adaptor::new(channel) }
    }

    /// As [`Adaptor::header`].
    #[must_use]
    pub fn header(self, name: &str, value: impl Header) -> Self {
        Self { adaptor: self.adaptor.header(name, value) }
    }

    /// As [`Adaptor::lean`].
    #[must_use]
    pub fn lean(self) -> Self
    where
        E: Lean + 'static,
    {
        Self { adaptor: self.adaptor.lean() }
    }

    /// As [`Adaptor::send`].
    pub fn send(&self, event: impl Borrow<E>) -> Sending {
        self.adaptor.send(event)
    }

    /// As [`Adaptor::pipe`].
    pub fn pipe<S: Stream<Item: SourceItem<E>>>(&self, source: S) -> Pipe<E, S> {
        self.adaptor.pipe(source)
    }

    /// As [`Adaptor::pipe_each`].
    pub fn pipe_each<S: Stream<Item: SourceItem<E>>>(&self, source: S) -> PipeEach<E, S> {
        self.adaptor.pipe_each(source)
    }

    /// As [`Reader::new`].
    pub async fn subscribe(&self, start: impl Into<Start>) -> Result<Reader<E>, Error> {
        Reader::new(self.adaptor.channel(), start).await
    }

    /// Every stored event, oldest first.
    ///
    /// It fails if any is lost or cannot be decoded. To read what is left, subscribe from
    /// [`Start::Beginning`] [`until_caught_up`](Reader::until_caught_up).
    pub async fn history(&self) -> Result<Vec<E>, Error> {
        let mut reader = self.subscribe(Start::Beginning).await?.until_caught_up();
        let mut events = Vec::new();
        while let Some(event) = reader.next_event().await {
            events.push(event?);
        }
        Ok(events)
    }
}

impl<E> Clone for Transport<E> {
    fn clone(&self) -> Self {
        Self { adaptor: self.adaptor.clone() }
    }
}
