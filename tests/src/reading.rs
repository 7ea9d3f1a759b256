//! Small steps that the scenarios share.

use std::time::Duration;

use ai_transport::{Adaptor, Codec, Delivery, Error, Reader, Serial};
use futures::channel::mpsc;
use futures::{FutureExt, Stream, StreamExt, stream};
use tokio::task::{JoinHandle, unconstrained};

/// The next delivery, if the reader has one without waiting.
pub fn ready_delivery<E: Codec>(reader: &mut Reader<E>) -> Option<Delivery<E>> {
    unconstrained(reader.next()).now_or_never().flatten().map(Result::unwrap)
}

/// Every delivery that the reader has without waiting, less `CaughtUp`.
pub fn deliveries<E: Codec>(reader: &mut Reader<E>) -> Vec<Delivery<E>> {
    std::iter::from_fn(|| ready_delivery(reader))
        .filter(|delivery| !matches!(delivery, Delivery::CaughtUp))
        .collect()
}

/// The event in a delivery, which must be one.
#[track_caller]
pub fn event<E: std::fmt::Debug>(delivery: Delivery<E>) -> E {
    match delivery {
        Delivery::Event { event, .. } => event,
        other => panic!("expected an event, not {other:?}"),
    }
}

/// Every event that the reader has without waiting. There must be nothing else.
pub fn events<E: Codec + std::fmt::Debug>(reader: &mut Reader<E>) -> Vec<E> {
    deliveries(reader).into_iter().map(event).collect()
}

/// A source that waits a millisecond before each event, so that on a fast channel none join.
pub fn paced<E>(events: impl IntoIterator<Item = E>) -> impl Stream<Item = E> {
    stream::iter(events).then(|event| tokio::time::sleep(Duration::from_millis(1)).map(|()| event))
}

/// A pipe that a test feeds by hand, on a paused clock.
pub struct Agent<E> {
    source: mpsc::UnboundedSender<E>,
    pipe: JoinHandle<Result<Option<Serial>, Error>>,
}

impl<E: Codec + Send + 'static> Agent<E> {
    /// Starts the pipe.
    pub fn start(adaptor: &Adaptor<E>) -> Self {
        let (source, events) = mpsc::unbounded();
        Self { source, pipe: tokio::spawn(adaptor.pipe(events)) }
    }

    /// Gives the pipe each event, and time to write it.
    pub async fn say(&self, events: impl IntoIterator<Item = E>) {
        for event in events {
            self.source.unbounded_send(event).unwrap();
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    /// Ends the source, and gives the pipe's outcome.
    pub async fn finish(self) -> Result<Option<Serial>, Error> {
        drop(self.source);
        self.pipe.await.unwrap()
    }
}
