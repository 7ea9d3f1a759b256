//! What a place to write events and read them back must do.

use std::fmt;
use std::ops::Bound;
use std::sync::Arc;

pub use futures_core::future::BoxFuture;
pub use futures_core::stream::BoxStream;

use crate::{ChannelError, Limits, Message, Serial};

/// The outcome of an operation that has been handed to a channel.
pub type Reply<T> = BoxFuture<'static, Result<T, ChannelError>>;

/// An ordered, durable list of messages that can grow by appends.
///
/// A write is handed over when its method is called, in the order of the calls. The reply only
/// waits for the outcome, and must come in the end, if only as a timeout. An error that
/// [`is_transient`](ChannelError::is_transient) means that the write may or may not be applied.
///
/// Serials and versions rise together, in the one order in which the channel applies writes.
pub trait Channel: Send + Sync + 'static {
    /// What it lets a writer do.
    fn limits(&self) -> Limits;

    /// Adds all of `messages` or none, and gives the serial of each.
    ///
    /// A message whose `id` the channel has seen in the last two minutes is not added again, and
    /// gets the first one's serial. An ephemeral message is delivered but not stored.
    fn publish(&self, messages: &[Message]) -> Reply<Vec<Option<Serial>>>;

    /// Adds text to the message `message.serial`. A name or extras, if given, replace its own.
    fn append(&self, message: &Message) -> Reply<()>;

    /// Replaces those of the data, name and extras of the message `message.serial` that are given.
    fn update(&self, message: &Message) -> Reply<()>;

    /// Attaches, for every write from now on. Dropping the subscription detaches.
    fn subscribe(&self) -> Reply<Subscription>;

    /// One page of the stored messages, each at its latest version.
    fn history(&self, query: &HistoryQuery) -> Reply<Page>;
}

impl<C: Channel + ?Sized> Channel for Arc<C> {
    fn limits(&self) -> Limits {
        C::limits(self)
    }

    fn publish(&self, messages: &[Message]) -> Reply<Vec<Option<Serial>>> {
        C::publish(self, messages)
    }

    fn append(&self, message: &Message) -> Reply<()> {
        C::append(self, message)
    }

    fn update(&self, message: &Message) -> Reply<()> {
        C::update(self, message)
    }

    fn subscribe(&self) -> Reply<Subscription> {
        C::subscribe(self)
    }

    fn history(&self, query: &HistoryQuery) -> Reply<Page> {
        C::history(self, query)
    }
}

/// An attachment to a channel.
pub struct Subscription {
    /// The channel's newest write when it attached, or `None` if there had been none.
    pub attached_at: Option<Serial>,
    /// What happens after that. An error is the last item.
    pub notices: BoxStream<'static, Result<Notice, ChannelError>>,
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").field("attached_at", &self.attached_at).finish_non_exhaustive()
    }
}

/// What a subscriber hears.
#[derive(Debug, Clone, PartialEq)]
pub enum Notice {
    /// A write. In place of any number of appends to a message there may be one update with its
    /// whole content, and there is if the subscriber has not been given that message.
    Message(Arc<Message>),
    /// Writes were missed. Notices go on from `attached_at`; history has what came before.
    Break {
        /// The channel's newest write when it attached again.
        attached_at: Option<Serial>,
    },
}

/// Which stored messages to read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HistoryQuery {
    /// The bound on the oldest serial.
    pub from: Bound<Serial>,
    /// The bound on the newest serial.
    pub until: Bound<Serial>,
    /// Read from the newest end.
    pub newest_first: bool,
    /// The most messages to give. A channel may give fewer.
    pub limit: usize,
}

impl Default for HistoryQuery {
    /// The first hundred messages.
    fn default() -> Self {
        Self { from: Bound::Unbounded, until: Bound::Unbounded, newest_first: false, limit: 100 }
    }
}

/// The answer to a [`HistoryQuery`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Page {
    /// The messages, in the order asked for.
    pub messages: Vec<Arc<Message>>,
    /// Whether more match the query. If so, `messages` is not empty.
    pub more: bool,
    /// What history no longer holds, if anything.
    pub expired: Option<Expired>,
}

/// The oldest part of a channel, which history no longer holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expired {
    /// Every message up to this serial is gone.
    pub serial: Serial,
    /// The newest write to any of them.
    pub version: Serial,
}
