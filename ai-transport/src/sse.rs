//! From a provider's response body to its events.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_core::Stream;
use futures_core::stream::BoxStream;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use sse_stream::SseByteStream;

use crate::{BoxError, Codec, json};

/// The most bytes in one event, unless [`Events::max_event_size`] says otherwise. The largest that
/// providers send are images, of a few MiB.
pub const MAX_EVENT_SIZE: usize = 64 << 20;

/// The events in a stream of server-sent events, such as `reqwest`'s `bytes_stream()`.
///
/// The bytes may be cut anywhere. Comments and `[DONE]` are passed over.
pub fn events<'a, E: Codec + DeserializeOwned>(
    body: impl Stream<Item = Result<impl Into<Bytes>, impl Into<BoxError>>> + Send + 'a,
) -> Events<'a, E> {
    let meter = Arc::new(Meter { limit: MAX_EVENT_SIZE.into(), ..Meter::default() });
    let body: BoxStream<'a, _> = Box::pin(Body { chunks: Some(Box::pin(body)), meter: meter.clone() });
    Events { parser: Some(SseByteStream::new(body)), meter, count: 0, codec: PhantomData }
}

/// Why a response body did not give an event.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SseError {
    /// The body failed, as when its connection drops. It is the last item.
    #[error("the response failed: {0}")]
    Body(#[source] BoxError),
    /// An event is larger than the limit. It is the last item.
    #[error("an event has more than {limit} bytes")]
    TooLarge {
        /// The limit.
        limit: usize,
    },
    /// The body is something else, such as the JSON of an HTTP error. It is the last item.
    #[error("the response is not server-sent events: check its status, and that the request asked to stream")]
    NotSse,
    /// An event's data is not an event of the codec, as when the body ends in the middle of it.
    #[error("event {number} of the response cannot be read: {cause}")]
    Event {
        /// Which one, counted from 1.
        number: usize,
        /// Why.
        #[source]
        cause: serde_json::Error,
    },
}

/// The parser has no limit of its own, so what goes into it is counted on the way.
#[derive(Default)]
struct Meter {
    limit: AtomicUsize,
    /// The chunk being parsed, unless an event has ended in it.
    current: AtomicUsize,
    /// The chunks since then, in which none has.
    held: AtomicUsize,
}

struct Body<S> {
    chunks: Option<Pin<Box<S>>>,
    meter: Arc<Meter>,
}

impl<S: Stream<Item = Result<B, X>>, B: Into<Bytes>, X: Into<BoxError>> Stream for Body<S> {
    type Item = Result<Bytes, SseError>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { chunks, meter } = self.get_mut();
        let Some(source) = chunks else { return Poll::Ready(None) };
        let (parsed, limit) = (meter.current.swap(0, Relaxed), meter.limit.load(Relaxed));
        if meter.held.fetch_add(parsed, Relaxed) + parsed > limit {
            return Poll::Ready(Some(Err(SseError::TooLarge { limit })));
        }
        let Some(chunk) = ready!(source.as_mut().poll_next(cx)) else {
            *chunks = None;
            // A parser drops an event with no blank line after it, and some servers send none.
            return Poll::Ready(Some(Ok(Bytes::from_static(b"\n\n"))));
        };
        let chunk: Bytes = chunk.map_err(|error| SseError::Body(error.into()))?.into();
        meter.current.store(chunk.len(), Relaxed);
        Poll::Ready(Some(Ok(chunk)))
    }
}

/// The stream of [`events`].
#[must_use = "a stream does nothing until it is polled"]
pub struct Events<'a, E> {
    parser: Option<SseByteStream<BoxStream<'a, Result<Bytes, SseError>>>>,
    meter: Arc<Meter>,
    count: usize,
    codec: PhantomData<fn(E)>,
}

impl<E> Events<'_, E> {
    /// Sets the most bytes in one event.
    pub fn max_event_size(self, bytes: usize) -> Self {
        self.meter.limit.store(bytes, Relaxed);
        self
    }

    fn fail(&mut self, error: Option<SseError>) -> Poll<Option<Result<E, SseError>>> {
        self.parser = None;
        Poll::Ready(error.map(Err))
    }
}

impl<E: Codec + DeserializeOwned> Stream for Events<'_, E> {
    type Item = Result<E, SseError>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        loop {
            let Some(parser) = &mut this.parser else { return Poll::Ready(None) };
            let event = match ready!(Pin::new(parser).poll_next(cx)) {
                Some(Ok(event)) => event,
                Some(Err(sse_stream::Error::Body(error))) => {
                    return this.fail(Some(error.downcast().map_or_else(SseError::Body, |ours| *ours)));
                }
                Some(Err(error)) if this.count > 0 => return this.fail(Some(SseError::Body(error.into()))),
                Some(Err(_)) => return this.fail(Some(SseError::NotSse)),
                None => {
                    return this.fail(
                        (this.count == 0 && this.meter.held.load(Relaxed) > 0).then_some(SseError::NotSse),
                    );
                }
            };
            this.meter.current.store(0, Relaxed);
            this.meter.held.store(0, Relaxed);
            let (data, limit) =
                (event.data.as_deref().unwrap_or_default().trim(), this.meter.limit.load(Relaxed));
            if data.len() > limit {
                return this.fail(Some(SseError::TooLarge { limit }));
            }
            this.count += 1;
            if !matches!(data, "" | "[DONE]") {
                let parsed = json::from_str(data)
                    .or_else(|cause| typed_by_name(data, event.event.as_deref()).ok_or(cause));
                return Poll::Ready(Some(
                    parsed.map_err(|cause| SseError::Event { number: this.count, cause }),
                ));
            }
        }
    }
}

/// Some servers give an error's or a keep-alive's type only as the name of the event.
#[cold]
fn typed_by_name<E: Codec + DeserializeOwned>(data: &str, name: Option<&str>) -> Option<E> {
    let mut event: Map<String, Value> = json::from_str(data).ok()?;
    event.entry(E::TABLE.tag).or_insert(name?.into());
    serde_json::from_value(event.into()).ok()
}

impl<E> fmt::Debug for Events<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").field("count", &self.count).finish_non_exhaustive()
    }
}
