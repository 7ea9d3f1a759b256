//! The one round in flight: sending it, retrying it and repairing it.

use std::time::Duration;

use super::item::{Content, Item, ItemIndex, Open, StreamId};
use super::{Step, WriteError, WriteKind, Writer};
use crate::{Action, ChannelError, Data, Message, Serial, code};

/// What is known of each message in `Writer::outbox`. Only one of its lists is in use at a time.
#[derive(Debug, Default)]
pub(super) struct Flight {
    pub(super) publishes: Vec<Publish>,
    pub(super) mutations: Vec<Mutation>,
    /// How many publishes have ids. Those are resent as they are, or not at all.
    frozen: usize,
    /// The frozen publishes may have been applied.
    in_doubt: bool,
    /// How many outcomes are still to come.
    unanswered: usize,
    rate_limited: bool,
    passes: u64,
}

#[derive(Debug)]
pub(super) struct Publish {
    pub(super) index: Option<ItemIndex>,
    pub(super) event: u64,
    /// It lacks only its serial.
    pub(super) opens: Option<(StreamId, Open)>,
}

#[derive(Debug)]
pub(super) struct Mutation {
    kind: WriteKind,
    index: ItemIndex,
    /// `None` once it is settled.
    item: Option<Item>,
    answered: bool,
    in_doubt: bool,
}

impl Mutation {
    #[inline]
    pub(super) fn new(kind: WriteKind, index: ItemIndex, item: Item) -> Self {
        Self { kind, index, item: Some(item), answered: false, in_doubt: false }
    }
}

impl Flight {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.publishes.is_empty() && self.mutations.is_empty()
    }

    /// A number for one pass over the queue.
    #[inline]
    pub(super) fn next_pass(&mut self) -> u64 {
        self.passes += 1;
        self.passes
    }

    pub(super) fn first_event(&self) -> Option<u64> {
        let mutations = self.mutations.iter().filter_map(|mutation| Some(mutation.item.as_ref()?.event));
        self.publishes.iter().map(|publish| publish.event).chain(mutations).min()
    }

    /// As [`Writer::landing`], if the item at `index` is in this round.
    #[expect(clippy::option_option, reason = "it wraps the result of `Writer::landing`")]
    pub(super) fn landing(&self, index: ItemIndex, outbox: &[Message]) -> Option<Option<Option<Serial>>> {
        let unsettled = |mutation: &Mutation| mutation.index == index && mutation.item.is_some();
        match self.mutations.iter().zip(outbox).find(|(mutation, _)| unsettled(mutation)) {
            Some((mutation, message)) => {
                Some((mutation.kind != WriteKind::Update).then(|| message.serial.clone()))
            }
            None => self.publishes.iter().any(|publish| publish.index == Some(index)).then_some(None),
        }
    }
}

impl Writer {
    #[inline]
    pub(super) fn send(&mut self, now: Duration) -> Step<'_> {
        if let Some(failure) = &self.failure {
            return Step::Failed(failure);
        }
        let flight = &mut self.flight;
        if flight.unanswered > 0 {
            return Step::Busy;
        }
        if now < self.retry.not_before {
            return Step::SleepUntil(self.retry.not_before);
        }
        if flight.publishes.is_empty() {
            flight.unanswered = self.outbox.len().min(self.batch_size);
            flight.frozen = flight.unanswered;
            return Step::Mutate(&self.outbox[..flight.unanswered]);
        }
        if flight.frozen == 0 {
            flight.frozen = self.outbox.len().min(self.batch_size);
            let base = self.queue.unique_id();
            for (position, message) in self.outbox[..flight.frozen].iter_mut().enumerate() {
                message.id = Some(format!("{base}:{position}").into());
            }
        }
        flight.unanswered = 1;
        Step::Publish(&self.outbox[..flight.frozen])
    }

    /// Takes the outcome of a [`Step::Publish`]: a serial for each message, as far as the channel
    /// gave them.
    pub fn published(&mut self, now: Duration, outcome: Result<Vec<Option<Serial>>, ChannelError>) {
        let flight = &mut self.flight;
        if flight.publishes.is_empty() || std::mem::take(&mut flight.unanswered) == 0 {
            return;
        }
        match outcome {
            Ok(serials) => {
                let (count, mut serials) = (std::mem::take(&mut flight.frozen), serials.into_iter());
                let stored = self.outbox.drain(..count).all(|message| !message.extras.is_ephemeral());
                for publish in flight.publishes.drain(..count) {
                    let serial = serials.next().flatten();
                    if publish.index == self.queue.last_item {
                        self.landed.clone_from(&serial);
                    }
                    // Without a serial nothing can be appended, so the next delta opens a message.
                    let Some(serial) = serial else { continue };
                    if let Some((stream, open)) = publish.opens {
                        self.queue.streams[stream].open = Some(Open { serial: serial.clone(), ..open });
                    }
                    if stored {
                        self.last_serial = Some(serial);
                    }
                }
                flight.in_doubt = false;
                self.speed_up();
                self.retry.begin(now);
            }
            Err(cause) if self.retry.is_worthwhile(&cause, now) => {
                flight.in_doubt |= !cause.is_rate_limit();
                if cause.is_rate_limit() {
                    self.batch_size = flight.frozen.div_ceil(2);
                }
                // Only a batch that is known not to have been applied can be split.
                if !flight.in_doubt && flight.frozen > self.batch_size {
                    flight.frozen = 0;
                }
                self.retry.back_off(cause.is_rate_limit(), now);
            }
            Err(cause) => self.failure = Some(WriteError { write: WriteKind::Publish, cause }),
        }
    }

    /// Takes the outcome of the write at `position` in a [`Step::Mutate`].
    #[inline]
    pub fn mutated(&mut self, now: Duration, position: usize, outcome: Result<(), ChannelError>) {
        let sent = if self.flight.unanswered > 0 { self.flight.frozen } else { 0 };
        let Some(mutation) = self.flight.mutations.get_mut(position).filter(|_| position < sent) else {
            return;
        };
        if std::mem::replace(&mut mutation.answered, true) {
            return;
        }
        match outcome {
            Ok(()) => self.settle(position),
            Err(cause) => self.recover(position, cause, now),
        }
        self.flight.unanswered -= 1;
        if self.flight.unanswered == 0 {
            self.end_attempt(now);
        }
    }

    #[inline]
    fn settle(&mut self, position: usize) {
        let mutation = &mut self.flight.mutations[position];
        let Some(item) = mutation.item.take() else { return };
        if self.queue.last_item == Some(mutation.index) {
            self.landed = self.outbox[position].serial.take();
        }
        if let Some(ended) = item.ends {
            self.queue.streams.remove(ended);
        }
        if let Content::Growing { text, .. } = item.content {
            self.queue.spare = text;
        }
    }

    #[cold]
    fn recover(&mut self, position: usize, cause: ChannelError, now: Duration) {
        let mutation = &mut self.flight.mutations[position];
        let stream = mutation.item.as_ref().and_then(|item| item.stream);
        let Some(open) = stream.and_then(|stream| self.queue.streams[stream].open.as_mut()) else { return };
        let is_append = mutation.kind == WriteKind::Append;
        // The channel has expired the message, or will not let it grow: go on in a new one.
        let use_new_message = !mutation.in_doubt && matches!(cause.code, code::NOT_FOUND | code::TOO_LARGE);
        let forbidden =
            cause.remedy().is_some() || (matches!(cause.status, 401 | 403) && !cause.is_transient());
        if use_new_message {
            if let Some(item) = mutation.item.take() {
                open.retire();
                self.queue.put_back(mutation.index, item);
            }
            return;
        }
        if forbidden || !(is_append || self.retry.is_worthwhile(&cause, now)) {
            self.failure.get_or_insert(WriteError { write: mutation.kind, cause });
            return;
        }
        if let Some(growth) = open.growth.as_ref().filter(|_| is_append) {
            let repair = &mut self.outbox[position];
            (repair.action, repair.data) = (Action::Update, Data::text(&*growth.text));
            mutation.kind = WriteKind::Repair;
        }
        open.retire();
        mutation.in_doubt = true;
        self.flight.rate_limited |= cause.is_rate_limit();
    }

    /// Keeps the mutations that have to be sent again, or for the first time.
    #[inline]
    fn end_attempt(&mut self, now: Duration) {
        let flight = &mut self.flight;
        let sent = std::mem::take(&mut flight.frozen);
        let failed = flight.mutations[..sent].iter().any(|mutation| mutation.item.is_some());
        let mut unsettled = flight.mutations.iter().map(|mutation| mutation.item.is_some());
        self.outbox.retain(|_| unsettled.next() == Some(true));
        flight.mutations.retain_mut(|mutation| {
            mutation.answered = false;
            mutation.item.is_some()
        });
        if !failed {
            self.speed_up();
            return self.retry.begin(now);
        }
        let rate_limited = std::mem::take(&mut flight.rate_limited);
        if rate_limited {
            self.batch_size = sent.div_ceil(2);
        }
        self.retry.back_off(rate_limited, now);
    }

    #[inline]
    fn speed_up(&mut self) {
        self.batch_size = self.batch_size.saturating_add(1).min(self.queue.limits.max_batch);
    }
}
