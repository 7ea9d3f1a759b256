//! Which messages make a tool call, and which answer it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound::{Excluded, Unbounded};

use super::sequence::Key;
use crate::ag_ui::Role;

/// The messages that use one call id. Some models reuse an id, so there can be many.
#[derive(Debug, Clone, Default)]
pub(super) struct CallIndex {
    /// The messages of any role that list the call, with its position in each.
    holders: BTreeMap<Key, usize>,
    /// The assistant's among them.
    callers: BTreeSet<Key>,
    /// The callers with no result between them and the next.
    waiting: BTreeSet<Key>,
    results: BTreeSet<Key>,
    results_by_id: HashMap<String, BTreeSet<Key>>,
}

impl CallIndex {
    /// The first message that lists the call, and the call's position in it.
    pub(super) fn first(&self) -> Option<(Key, usize)> {
        self.holders.first_key_value().map(|(&key, &nth)| (key, nth))
    }

    /// The caller that a new result answers: the last that has no answer, or else the last.
    pub(super) fn next_to_answer(&self) -> Option<Key> {
        self.waiting.last().or(self.callers.last()).copied()
    }

    /// The first result with this message id.
    pub(super) fn result(&self, id: &str) -> Option<Key> {
        self.results_by_id.get(id)?.first().copied()
    }

    pub(super) fn add_call(&mut self, key: Key, nth: usize, role: &Role) {
        self.holders.entry(key).or_insert(nth);
        if *role == Role::Assistant {
            self.callers.insert(key);
            self.update_waiting(key);
        }
    }

    pub(super) fn add_result(&mut self, key: Key, id: &str) {
        self.results.insert(key);
        self.results_by_id.entry(id.to_owned()).or_default().insert(key);
        self.update_waiting(key);
    }

    pub(super) fn remove(&mut self, key: Key, id: &str) {
        self.holders.remove(&key);
        self.callers.remove(&key);
        self.waiting.remove(&key);
        self.results.remove(&key);
        if let Some(results) = self.results_by_id.get_mut(id) {
            results.remove(&key);
        }
        self.update_waiting(key);
    }

    /// A change can affect only a caller at that key and the one before it.
    fn update_waiting(&mut self, changed: Key) {
        for &caller in self.callers.range(..=changed).rev().take(2) {
            let after = (Excluded(caller), Unbounded);
            let next = self.callers.range(after).next();
            let result = self.results.range(after).next();
            if result.is_some_and(|result| next.is_none_or(|next| result < next)) {
                self.waiting.remove(&caller);
            } else {
                self.waiting.insert(caller);
            }
        }
    }
}
