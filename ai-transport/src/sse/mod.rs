//! From a provider's response body to its events.

mod body;

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_core::Stream;
use futures_core::stream::BoxStream;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use sse_stream::SseByteStream;

use self::body::{Body, Meter};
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
    let body: BoxStream<'a, _> = Box::pin(Body::new(body, meter.clone()));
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
    /// The server wrote this in place of an event: the JSON of an HTTP error, or a line that begins
    /// with `error:`. It is the last item.
    #[error("the server sent this in place of an event: {0:?}")]
    Reported(String),
    /// The body is not empty, but holds no event. It is the last item.
    #[error(
        "the response holds no server-sent events: check its status, and that the request asked to stream"
    )]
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
            if let Some(parsed) = parse(data, event.event.as_deref()) {
                return Poll::Ready(Some(
                    parsed.map_err(|cause| SseError::Event { number: this.count, cause }),
                ));
            }
        }
    }
}

/// `None` for what is only framing. Some servers give a type only as the `name` of the event.
fn parse<E: Codec + DeserializeOwned>(data: &str, name: Option<&str>) -> Option<serde_json::Result<E>> {
    let (tag, object) = (E::TABLE.tag, || json::from_str::<Map<String, Value>>(data));
    match (data, name) {
        (_, Some("error")) => {
            let mut error = object().unwrap_or_else(|_| Map::from_iter([("message".into(), data.into())]));
            if !error.contains_key("error") && *error.entry(tag).or_insert("error".into()) != "error" {
                error = Map::from_iter([(tag.into(), "error".into()), ("error".into(), error.into())]);
            }
            Some(json::convert(&error).or_else(|_| with_type(error, "error")))
        }
        ("" | "[DONE]", _) => None,
        (_, Some("ping" | "keepalive")) if !data.starts_with('{') => None,
        (_, Some(name)) => Some(json::from_str(data).or_else(|_| with_type(object()?, name))),
        (_, None) => Some(json::from_str(data)),
    }
}

fn with_type<E: Codec + DeserializeOwned>(
    mut event: Map<String, Value>,
    name: &str,
) -> serde_json::Result<E> {
    event.entry(E::TABLE.tag).or_insert(name.into());
    json::convert(&event)
}

impl<E> fmt::Debug for Events<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").field("count", &self.count).finish_non_exhaustive()
    }
}
