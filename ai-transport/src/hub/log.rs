//! The memory store: the messages of one channel, each at its latest version.

use std::collections::{HashMap, VecDeque};
use std::ops::{Bound, Range};
use std::sync::Arc;

use super::stamp::Stamp;
use crate::{Action, Data, Message, Serial, Text};

/// What a stored message takes beside its content: its structs, its id and their allocations.
pub(super) const MESSAGE_OVERHEAD: usize = 640;

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) stamp: Stamp,
    pub(super) version: Stamp,
    /// Its last write, as subscribers were given it.
    pub(super) last: Arc<Message>,
    /// Its text, if that write was an append.
    grown: Option<String>,
}

impl Entry {
    #[inline]
    pub(super) fn text(&self) -> &str {
        self.grown.as_deref().unwrap_or(self.last.data.as_str())
    }

    /// The whole message.
    pub(super) fn snapshot(&self) -> Arc<Message> {
        match &self.grown {
            Some(text) => Arc::new(Message {
                action: Action::Update,
                data: Data::text(&**text),
                ..(*self.last).clone()
            }),
            None => self.last.clone(),
        }
    }

    #[inline]
    pub(super) fn weight(&self) -> usize {
        MESSAGE_OVERHEAD + self.last.size() + self.grown.as_ref().map_or(0, String::capacity)
    }
}

/// The newest serial and version that a log has dropped.
#[derive(Debug, Clone, Copy)]
pub(super) struct Evicted {
    pub(super) stamp: Stamp,
    pub(super) version: Stamp,
}

#[derive(Debug, Default)]
pub(super) struct Log {
    entries: VecDeque<Entry>,
    /// An idempotency id is known for as long as its message is stored.
    ids: HashMap<Text, Stamp>,
    pub(super) bytes: usize,
    pub(super) evicted: Option<Evicted>,
}

impl Log {
    pub(super) fn entries(
        &self,
        range: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = &Entry> + ExactSizeIterator {
        self.entries.range(range.start.min(range.end)..range.end)
    }

    #[inline]
    pub(super) fn entry(&self, position: usize) -> Option<&Entry> {
        self.entries.get(position)
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// How many entries are older than `stamp`.
    pub(super) fn before(&self, stamp: Stamp) -> usize {
        self.entries.partition_point(|entry| entry.stamp < stamp)
    }

    #[inline]
    pub(super) fn position(&self, serial: &Serial) -> Option<usize> {
        let order = |entry: &Entry| entry.last.serial.as_ref().cmp(&Some(serial));
        // Most appends go to the newest message.
        if order(self.entries.back()?).is_eq() {
            return Some(self.entries.len() - 1);
        }
        self.entries.binary_search_by(order).ok()
    }

    /// The positions of the entries within the bounds.
    pub(super) fn between(&self, from: Bound<&Serial>, until: Bound<&Serial>) -> Range<usize> {
        let below = |serial| self.entries.partition_point(|entry| entry.last.serial.as_ref() < Some(serial));
        let through =
            |serial| self.entries.partition_point(|entry| entry.last.serial.as_ref() <= Some(serial));
        let start = match from {
            Bound::Included(serial) => below(serial),
            Bound::Excluded(serial) => through(serial),
            Bound::Unbounded => 0,
        };
        start..match until {
            Bound::Included(serial) => through(serial),
            Bound::Excluded(serial) => below(serial),
            Bound::Unbounded => self.entries.len(),
        }
    }

    pub(super) fn stamp_of(&self, id: &str) -> Option<Stamp> {
        self.ids.get(id).copied()
    }

    pub(super) fn push(&mut self, stamp: Stamp, message: Arc<Message>) {
        self.ids.extend(message.id.clone().map(|id| (id, stamp)));
        let entry = Entry { stamp, version: stamp, last: message, grown: None };
        self.bytes += entry.weight();
        self.entries.push_back(entry);
    }

    /// Applies an append, or else replaces the entry with `write`.
    #[inline]
    pub(super) fn change(&mut self, position: usize, version: Stamp, write: Arc<Message>) {
        let Some(entry) = self.entries.get_mut(position) else { return };
        self.bytes -= entry.weight();
        if write.action == Action::Append {
            entry
                .grown
                .get_or_insert_with(|| entry.last.data.as_str().to_owned())
                .push_str(write.data.as_str());
        } else {
            entry.grown = None;
        }
        (entry.version, entry.last) = (version, write);
        self.bytes += entry.weight();
    }

    pub(super) fn evict_oldest(&mut self) {
        let Some(entry) = self.entries.pop_front() else { return };
        self.bytes -= entry.weight();
        if let Some(id) = &entry.last.id {
            self.ids.remove(id);
        }
        let version = self.evicted.map_or(entry.version, |earlier| earlier.version.max(entry.version));
        self.evicted = Some(Evicted { stamp: entry.stamp, version });
        if self.entries.len() < self.entries.capacity() / 4 {
            self.entries.shrink_to(self.entries.len() * 2);
            self.ids.shrink_to(self.entries.len() * 2);
        }
    }
}
