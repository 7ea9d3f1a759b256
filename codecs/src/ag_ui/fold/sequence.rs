//! Messages in order, under keys that an insertion does not move.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use crate::ag_ui::Message;

/// Moving this many messages aside is cheap enough to do for every insertion.
const SHORT_TAIL: usize = 64;

/// Names a message for good. Keys sort as their messages stand.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    /// The number of the pushed message that this is, or was inserted before.
    pushed: usize,
    /// Grows with each insertion, and is greatest for the pushed message itself.
    nth: usize,
}

/// An insertion far from the end waits until the messages are read, so that many share one pass.
#[derive(Debug, Clone, Default)]
pub(super) struct Sequence {
    placed: Vec<Message>,
    /// The key of each of `placed`.
    keys: Vec<Key>,
    deferred: BTreeMap<Key, Message>,
    /// Set by a read and cleared by a change. It holds all the messages if some are deferred.
    read: OnceLock<Option<Vec<Message>>>,
}

impl Sequence {
    pub(super) fn len(&self) -> usize {
        self.placed.len() + self.deferred.len()
    }

    pub(super) fn as_slice(&self) -> &[Message] {
        let all = self.read.get_or_init(|| (!self.deferred.is_empty()).then(|| self.clone().into_vec()));
        all.as_deref().unwrap_or(&self.placed)
    }

    pub(super) fn into_vec(mut self) -> Vec<Message> {
        self.place_deferred();
        self.placed
    }

    pub(super) fn get(&self, key: Key) -> &Message {
        self.deferred.get(&key).unwrap_or_else(|| &self.placed[self.position(key)])
    }

    pub(super) fn get_mut(&mut self, key: Key) -> &mut Message {
        self.begin_change();
        let position = self.position(key);
        self.deferred.get_mut(&key).unwrap_or_else(|| &mut self.placed[position])
    }

    pub(super) fn push(&mut self, message: Message) -> Key {
        self.begin_change();
        let key = Key { pushed: self.len(), nth: usize::MAX };
        self.keys.push(key);
        self.placed.push(message);
        key
    }

    /// Puts `message` directly before `next`, which must be a key from `push`.
    pub(super) fn insert_before(&mut self, next: Key, message: Message) -> Key {
        let was_read = self.begin_change();
        let key = Key { nth: self.len(), ..next };
        let position = self.position(key);
        // For one who reads after every event, moving the tail costs less than a copy at the next read.
        if was_read || self.placed.len() - position <= SHORT_TAIL {
            self.keys.insert(position, key);
            self.placed.insert(position, message);
        } else {
            self.deferred.insert(key, message);
        }
        key
    }

    /// Where `key` stands, or would stand, in `placed`.
    fn position(&self, key: Key) -> usize {
        if self.keys.get(key.pushed) == Some(&key) {
            return key.pushed;
        }
        self.keys.partition_point(|&other| other < key)
    }

    /// Tells whether the messages were read since the last change, and if so spares the next read a copy.
    fn begin_change(&mut self) -> bool {
        let was_read = self.read.take().is_some();
        if was_read {
            self.place_deferred();
        }
        was_read
    }

    fn place_deferred(&mut self) {
        let Some((&first, _)) = self.deferred.first_key_value() else { return };
        let from = self.position(first);
        let mut tail: Vec<_> = self.keys.drain(from..).zip(self.placed.drain(from..)).collect();
        tail.extend(std::mem::take(&mut self.deferred));
        tail.sort_by_key(|&(key, _)| key);
        for (key, message) in tail {
            self.keys.push(key);
            self.placed.push(message);
        }
    }
}
