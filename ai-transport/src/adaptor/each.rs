//! [`Adaptor::pipe_each`](super::Adaptor::pipe_each).

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};

use futures_core::Stream;

use super::driver::{Driver, Target};
use super::source::{Source, SourceItem};
use crate::{
    CancellationToken, ChannelError, Codec, Error, Header, Serial, WriteError, WriteKind, code, lock,
};

/// An event that a pipe has written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Written<E> {
    /// The event.
    pub event: E,
    /// The message where its last write landed, or `None` if it wrote nothing.
    ///
    /// For an append this is the stream's message at the time. If the text later cannot join that
    /// message, it goes in the stream's next.
    pub serial: Option<Serial>,
}

/// The stream of [`Adaptor::pipe_each`](super::Adaptor::pipe_each). An error is its last item.
///
/// A publish or an update is given once it is acknowledged, and an append at once. Dropping the
/// stream drops the source, and what had been read is still written; [`finish`](Self::finish)
/// also waits for that.
#[must_use = "a pipe does nothing until it is polled"]
pub struct PipeEach<E, S> {
    target: Target,
    source: Source<E, S>,
    shared: Option<Arc<Mutex<Shared>>>,
    /// The event that waits for its serial.
    landing: Option<Box<E>>,
    ended: bool,
}

/// A task drives the writer, since appends must go out while the caller is busy with an event.
struct Shared {
    driver: Driver,
    flushed: Poll<Result<(), WriteError>>,
    task: Option<Waker>,
    caller: Option<Waker>,
    dropped: bool,
    /// The caller was given the outcome.
    reported: bool,
}

impl Shared {
    fn spawn(target: &Target) -> Arc<Mutex<Self>> {
        let driver = Driver::new(target);
        let shared = Arc::new(Mutex::new(Self {
            driver,
            flushed: Poll::Ready(Ok(())),
            task: None,
            caller: None,
            dropped: false,
            reported: false,
        }));
        let task = Task(shared.clone());
        tokio::spawn(poll_fn(move |cx| task.poll(cx)));
        shared
    }

    fn poll_task(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.flushed = self.driver.poll_flush(cx);
        self.task = Some(cx.waker().clone());
        wake(&mut self.caller);
        match &self.flushed {
            Poll::Ready(Err(error)) if self.dropped && !self.reported => self.driver.trace_abandoned(error),
            Poll::Ready(_) if self.dropped => {}
            _ => return Poll::Pending,
        }
        Poll::Ready(())
    }
}

struct Task(Arc<Mutex<Shared>>);

impl Task {
    fn poll(&self, cx: &mut Context<'_>) -> Poll<()> {
        lock(&self.0).poll_task(cx)
    }
}

/// If a channel panics or the runtime stops, the caller must not wait for ever.
impl Drop for Task {
    fn drop(&mut self) {
        let cause = ChannelError::new(code::INTERNAL, 500, "the task that writes has stopped");
        let mut state = lock(&self.0);
        state.flushed = Poll::Ready(Err(WriteError { write: WriteKind::Publish, cause }));
        wake(&mut state.caller);
    }
}

fn wake(waker: &mut Option<Waker>) {
    if let Some(waker) = waker.take() {
        waker.wake();
    }
}

impl<E: Codec, S: Stream<Item: SourceItem<E>>> PipeEach<E, S> {
    pub(super) fn new(target: Target, source: Source<E, S>) -> Self {
        Self { target, source, shared: None, landing: None, ended: false }
    }

    /// As [`Pipe::header`](super::Pipe::header). Call it before reading.
    pub fn header(mut self, name: &str, value: impl Header) -> Self {
        self.target.headers.insert(name, value);
        self
    }

    /// As [`Pipe::cancel_on`](super::Pipe::cancel_on).
    pub fn cancel_on(mut self, token: CancellationToken) -> Self {
        self.source.cancel_on(token);
        self
    }

    /// Stops early: drops the source, and waits until what was read is written. An error that the
    /// stream has already given is not given again.
    pub async fn finish(mut self) -> Result<(), Error> {
        self.source.stop_reading();
        self.landing = None;
        poll_fn(|cx| self.poll_written(cx)).await.transpose().map(drop)
    }

    fn poll_written(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Written<E>, Error>>> {
        if self.ended {
            return Poll::Ready(None);
        }
        let shared = &*self.shared.get_or_insert_with(|| Shared::spawn(&self.target));
        loop {
            let open = self.source.poll_is_open(cx);
            let mut state = lock(shared);
            let landed = state.driver.writer.landing();
            if let Some(serial) = landed.filter(|_| !matches!(state.flushed, Poll::Ready(Err(_))))
                && let Some(event) = self.landing.take()
            {
                return Poll::Ready(Some(Ok(Written { event: *event, serial })));
            }
            if let Poll::Ready(flushed) = &state.flushed
                && (flushed.is_err() || !open)
            {
                self.ended = true;
                return Poll::Ready(
                    self.source.outcome(&state.driver.writer, flushed.clone()).err().map(Err),
                );
            }
            state.caller = Some(cx.waker().clone());
            if !open || self.landing.is_some() || !state.driver.writer.has_room() {
                return Poll::Pending;
            }
            drop(state);
            // A source that is always ready must not keep the writing task from running.
            let turn = ready!(tokio::task::coop::poll_proceed(cx));
            let Some(event) = ready!(self.source.poll_next(cx)) else { continue };
            turn.made_progress();
            let mut state = lock(shared);
            if !matches!(state.flushed, Poll::Ready(Err(_)))
                && self.source.write(&event, &mut state.driver.writer)
            {
                (self.landing, state.flushed) = (Some(Box::new(event)), Poll::Pending);
                wake(&mut state.task);
            }
        }
    }
}

impl<E: Codec, S: Stream<Item: SourceItem<E>>> Stream for PipeEach<E, S> {
    type Item = Result<Written<E>, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.get_mut().poll_written(cx)
    }
}

impl<E, S> Drop for PipeEach<E, S> {
    fn drop(&mut self) {
        if let Some(shared) = &self.shared {
            let mut state = lock(shared);
            (state.dropped, state.reported) = (true, self.ended);
            wake(&mut state.task);
        }
    }
}

impl<E, S> fmt::Debug for PipeEach<E, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PipeEach").field("codec", &self.target.table.id).finish_non_exhaustive()
    }
}
