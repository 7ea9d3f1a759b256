//! What each subscriber has still to hear.
//!
//! One that keeps up has a queue of writes. When that fills, the queue gives way to a note of which
//! messages to read from the log, so a subscriber's memory is bounded however long it stalls.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::task::Waker;

use slab::Slab;

use super::log::{Entry, Log, MESSAGE_OVERHEAD};
use super::stamp::Stamp;
use crate::channel::Notice;
use crate::{Action, Message};

/// The bound on a subscriber's queue, and on what it takes from the log at once.
const MAX_QUEUED_BYTES: usize = 1 << 20;

#[derive(Debug, Default)]
pub(super) struct Subscribers(Slab<Subscriber>);

#[derive(Debug)]
struct Subscriber {
    /// Each write with the stamp of its message, which an ephemeral one lacks.
    queue: VecDeque<(Option<Stamp>, Arc<Message>)>,
    queued_bytes: usize,
    behind: Option<Behind>,
    /// The newest message that it has queued, been given or attached after.
    newest: Stamp,
    attached_at: Stamp,
    /// The messages from before it attached that it has been given since.
    joined: BTreeSet<Stamp>,
    waker: Option<Waker>,
}

/// The subscriber lacks these changes, and every message after `Subscriber::newest`.
#[derive(Debug, Default)]
struct Behind {
    changed: BTreeSet<Stamp>,
    /// Some of them were evicted first.
    lost: bool,
}

impl Subscribers {
    pub(super) fn add(&mut self, head: Option<Stamp>) -> usize {
        let attached_at = head.unwrap_or_default();
        self.0.insert(Subscriber {
            queue: VecDeque::new(),
            queued_bytes: 0,
            behind: None,
            newest: attached_at,
            attached_at,
            joined: BTreeSet::new(),
            waker: None,
        })
    }

    pub(super) fn remove(&mut self, key: usize) {
        self.0.try_remove(key);
    }

    /// Tells everyone of the last write to `entry`.
    #[inline]
    pub(super) fn deliver(&mut self, entry: Option<&Entry>) {
        let Some(entry) = entry else { return };
        let mut whole = None;
        for (_, subscriber) in &mut self.0 {
            if subscriber.queued_bytes >= MAX_QUEUED_BYTES {
                subscriber.fall_behind();
            }
            match &mut subscriber.behind {
                Some(behind) if entry.stamp <= subscriber.newest => _ = behind.changed.insert(entry.stamp),
                Some(_) => {}
                None => {
                    let is_new_to_it = subscriber.join(entry.stamp);
                    let message = if is_new_to_it {
                        whole.get_or_insert_with(|| entry.snapshot())
                    } else {
                        &entry.last
                    };
                    subscriber.push(Some(entry.stamp), message);
                }
            }
        }
    }

    /// Those who are behind miss it.
    pub(super) fn deliver_ephemeral(&mut self, message: &Arc<Message>) {
        for (_, subscriber) in &mut self.0 {
            if subscriber.behind.is_none() && subscriber.queued_bytes < MAX_QUEUED_BYTES {
                subscriber.push(None, message);
            }
        }
    }

    /// Forgets the messages up to `stamp`, which the log has dropped.
    pub(super) fn evicted(&mut self, stamp: Stamp) {
        for (_, subscriber) in &mut self.0 {
            subscriber.joined.remove(&stamp);
            if let Some(behind) = &mut subscriber.behind {
                behind.lost |= behind.changed.remove(&stamp);
            }
        }
    }

    /// Moves what the subscriber should hear next to `out`. If there is nothing, keeps `waker`.
    pub(super) fn take(
        &mut self,
        key: usize,
        log: &Log,
        head: Option<Stamp>,
        waker: &Waker,
        out: &mut VecDeque<Notice>,
    ) {
        let Some(subscriber) = self.0.get_mut(key) else { return };
        match subscriber.behind.take() {
            Some(behind) => subscriber.catch_up(behind, log, head, out),
            None => out.extend(subscriber.queue.drain(..).map(|(_, message)| Notice::Message(message))),
        }
        subscriber.queued_bytes = 0;
        if out.is_empty() {
            subscriber.waker = Some(waker.clone());
        }
    }
}

impl Subscriber {
    /// Notes that it is being given the message, and says if that is an old one, for the first time.
    #[inline]
    fn join(&mut self, stamp: Stamp) -> bool {
        self.newest = self.newest.max(stamp);
        stamp <= self.attached_at && self.joined.insert(stamp)
    }

    #[inline]
    fn push(&mut self, stamp: Option<Stamp>, message: &Arc<Message>) {
        self.queued_bytes += MESSAGE_OVERHEAD / 2 + message.size();
        self.queue.push_back((stamp, message.clone()));
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }

    #[cold]
    fn fall_behind(&mut self) {
        let mut behind = Behind::default();
        for (stamp, message) in std::mem::take(&mut self.queue) {
            let Some(stamp) = stamp else { continue };
            if message.action == Action::Create {
                self.newest = self.newest.min(Stamp(stamp.0 - 1));
            } else if stamp <= self.newest {
                behind.changed.insert(stamp);
            }
        }
        (self.behind, self.queued_bytes) = (Some(behind), 0);
    }

    /// Changed messages come first, so a closer never overtakes the text that it closes.
    #[cold]
    fn catch_up(&mut self, mut behind: Behind, log: &Log, head: Option<Stamp>, out: &mut VecDeque<Notice>) {
        let first_needed = behind.changed.first().copied().unwrap_or(Stamp(self.newest.0 + 1));
        if behind.lost || log.evicted.is_some_and(|evicted| evicted.stamp >= first_needed) {
            self.attached_at = head.unwrap_or_default();
            self.newest = self.attached_at;
            self.joined.clear();
            return out.push_back(Notice::Break { attached_at: head.map(Stamp::serial) });
        }
        let mut bytes = 0;
        while bytes < MAX_QUEUED_BYTES {
            let next = behind.changed.pop_first().unwrap_or(Stamp(self.newest.0 + 1));
            let Some(entry) = log.entry(log.before(next)) else { return };
            self.join(entry.stamp);
            bytes += entry.weight();
            out.push_back(Notice::Message(entry.snapshot()));
        }
        self.behind = Some(behind);
    }
}
