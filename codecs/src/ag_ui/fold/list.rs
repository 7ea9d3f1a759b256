//! The messages in order, with their ids and those of their tool calls indexed.

use std::collections::{BTreeSet, HashMap};
use std::ops::Bound::{Excluded, Unbounded};

use super::calls::CallIndex;
use super::results::answers;
use super::sequence::{Key, Sequence};
use crate::ag_ui::{Message, Role, ToolCall};

/// Ids may repeat, and then the first counts. Callers must not change an id or a role through a `&mut`.
#[derive(Debug, Clone, Default)]
pub(super) struct List {
    messages: Sequence,
    keys: HashMap<String, Key>,
    calls: HashMap<String, CallIndex>,
    /// The messages that are neither a tool's nor an activity. A result goes before the first after its caller.
    stops: BTreeSet<Key>,
}

impl List {
    pub(super) fn new(messages: Vec<Message>) -> Self {
        let mut list = Self::default();
        for message in messages {
            list.push(message);
        }
        list
    }

    pub(super) fn len(&self) -> usize {
        self.messages.len()
    }

    pub(super) fn messages(&self) -> &[Message] {
        self.messages.as_slice()
    }

    pub(super) fn into_messages(self) -> Vec<Message> {
        self.messages.into_vec()
    }

    pub(super) fn key(&self, id: &str) -> Option<Key> {
        self.keys.get(id).copied()
    }

    pub(super) fn get(&self, id: &str) -> Option<&Message> {
        self.key(id).map(|key| self.messages.get(key))
    }

    pub(super) fn at(&mut self, key: Key) -> &mut Message {
        self.messages.get_mut(key)
    }

    pub(super) fn message(&mut self, id: &str) -> Option<&mut Message> {
        self.key(id).map(|key| self.at(key))
    }

    pub(super) fn call(&mut self, id: &str) -> Option<&mut ToolCall> {
        let (key, nth) = self.calls.get(id)?.first()?;
        self.at(key).tool_calls.as_mut()?.get_mut(nth)
    }

    pub(super) fn push(&mut self, message: Message) -> Key {
        let key = self.messages.push(message);
        self.index(key);
        key
    }

    /// Adds a call with a new id to the message at `key`.
    pub(super) fn push_call(&mut self, key: Key, call: ToolCall) {
        let message = self.messages.get_mut(key);
        let calls = message.tool_calls.get_or_insert_default();
        self.calls.entry(call.id.clone()).or_default().add_call(key, calls.len(), &message.role);
        calls.push(call);
    }

    /// The message that a `TOOL_CALL_RESULT` fills: the one that it filled before, or a new one behind its caller.
    pub(super) fn result(&mut self, id: &str, call_id: &str) -> &mut Message {
        let call = self.calls.get(call_id);
        if let Some(earlier) = call.and_then(|call| call.result(id)) {
            return self.at(earlier);
        }
        let message = Message::tool(id, call_id, "");
        let caller = call.and_then(CallIndex::next_to_answer);
        let key = match caller.and_then(|caller| self.stops.range((Excluded(caller), Unbounded)).next()) {
            Some(&stop) => self.messages.insert_before(stop, message),
            None => self.messages.push(message),
        };
        self.index(key);
        self.at(key)
    }

    /// Puts an empty activity with the same id in place of the message at `key`.
    pub(super) fn replace_with_activity(&mut self, key: Key) {
        let message = self.messages.get_mut(key);
        for call_id in message.calls().iter().map(|call| &*call.id).chain(answers(message)) {
            if let Some(call) = self.calls.get_mut(call_id) {
                call.remove(key, &message.id);
            }
        }
        self.stops.remove(&key);
        *message = Message::new(&*message.id, Role::Activity);
    }

    fn index(&mut self, key: Key) {
        let message = self.messages.get(key);
        self.keys.entry(message.id.clone()).and_modify(|first| *first = key.min(*first)).or_insert(key);
        for (nth, call) in message.calls().iter().enumerate() {
            self.calls.entry(call.id.clone()).or_default().add_call(key, nth, &message.role);
        }
        if let Some(call_id) = answers(message) {
            self.calls.entry(call_id.to_owned()).or_default().add_result(key, &message.id);
        }
        if !matches!(message.role, Role::Tool | Role::Activity) {
            self.stops.insert(key);
        }
    }
}
