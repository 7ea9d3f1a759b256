//! A hub's channel, as its users hold it.

use std::collections::VecDeque;
use std::fmt;
use std::future::ready;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use futures_core::Stream;

use super::Hub;
use super::stamp::Stamp;
use super::state::{Author, State};
use crate::channel::{HistoryQuery, Notice, Page, Reply, Subscription};
use crate::{Action, Channel, ChannelError, Data, Limits, Message, Serial, Text, lock};

/// One channel of a [`Hub`]. It is cheap to clone.
#[derive(Clone)]
pub struct HubChannel {
    hub: Hub,
    state: Arc<Mutex<State>>,
    client_id: Option<Text>,
}

impl HubChannel {
    pub(super) fn new(hub: Hub, state: Arc<Mutex<State>>) -> Self {
        Self { hub, state, client_id: None }
    }

    /// Marks what is written through this handle as the work of `client_id`, which is what
    /// [`Reader::trust`](crate::Reader::trust) goes by.
    #[must_use]
    pub fn client_id(self, client_id: &str) -> Self {
        Self { client_id: Some(client_id.into()), ..self }
    }

    /// Deletes a message's content for good. Readers are told, live and from history.
    pub fn delete(&self, serial: &Serial) -> Reply<()> {
        // The event is in the fields as well as in the body.
        let extras = "{}".parse().unwrap_or_default();
        self.mutate(
            Action::Delete,
            &Message { serial: Some(serial.clone()), data: Data::None, extras, ..Message::default() },
        )
    }

    #[inline]
    fn write<T: Send + 'static>(
        &self,
        apply: impl FnOnce(&mut State, &Author<'_>) -> Result<T, ChannelError>,
    ) -> Reply<T> {
        let shared = &self.hub.0;
        let author = Author {
            client_id: self.client_id.as_ref(),
            max_size: shared.options.max_message_size,
            clock: &shared.clock,
            ephemeral_ids: &shared.ephemeral_ids,
        };
        let mut state = lock(&self.state);
        let before = state.weight();
        let outcome = apply(&mut state, &author);
        self.hub.resized(before, state.weight());
        let first = state.log.entry(0).filter(|_| before == 0).map(|entry| entry.stamp);
        drop(state);
        if let Some(first) = first {
            lock(&shared.registry).keep(first, self.state.clone());
        }
        self.hub.keep_to_budget();
        Box::pin(ready(outcome))
    }

    #[inline]
    fn mutate(&self, action: Action, message: &Message) -> Reply<()> {
        self.write(|state, author| state.mutate(action, message, author))
    }
}

impl Channel for HubChannel {
    fn limits(&self) -> Limits {
        let client_id = self.client_id.as_ref().map_or(0, |id| id.len());
        let limits = Limits::default();
        // A batch carries the client id in each of its messages.
        let size = self.hub.0.options.max_message_size;
        let max_batch = limits.max_batch.min(size / 8 / client_id.max(1)).max(1);
        Limits { max_message_size: size.saturating_sub(client_id * max_batch), max_batch, ..limits }
    }

    fn publish(&self, messages: &[Message]) -> Reply<Vec<Option<Serial>>> {
        self.write(|state, author| state.publish(messages, author))
    }

    fn append(&self, message: &Message) -> Reply<()> {
        self.mutate(Action::Append, message)
    }

    fn update(&self, message: &Message) -> Reply<()> {
        self.mutate(Action::Update, message)
    }

    fn subscribe(&self) -> Reply<Subscription> {
        let mut state = lock(&self.state);
        let head = state.head;
        let notices =
            Notices { key: state.subscribers.add(head), state: self.state.clone(), taken: VecDeque::new() };
        Box::pin(ready(Ok(Subscription { attached_at: head.map(Stamp::serial), notices: Box::pin(notices) })))
    }

    fn history(&self, query: &HistoryQuery) -> Reply<Page> {
        Box::pin(ready(Ok(lock(&self.state).history(query))))
    }
}

impl fmt::Debug for HubChannel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HubChannel").field("name", &lock(&self.state).name).finish_non_exhaustive()
    }
}

struct Notices {
    state: Arc<Mutex<State>>,
    key: usize,
    /// Taken many at a time, to spare the lock.
    taken: VecDeque<Notice>,
}

impl Stream for Notices {
    type Item = Result<Notice, ChannelError>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { state, key, taken } = self.get_mut();
        if taken.is_empty() {
            let State { subscribers, log, head, .. } = &mut *lock(state);
            subscribers.take(*key, log, *head, cx.waker(), taken);
        }
        taken.pop_front().map_or(Poll::Pending, |notice| Poll::Ready(Some(Ok(notice))))
    }
}

impl Drop for Notices {
    fn drop(&mut self) {
        lock(&self.state).subscribers.remove(self.key);
    }
}
