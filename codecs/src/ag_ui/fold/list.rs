//! The messages in order, with their ids and those of their tool calls indexed.

use std::collections::HashMap;

use crate::ag_ui::{Message, ToolCall};

/// Ids may repeat, and then the first counts. Callers must not change an id through a `&mut`.
#[derive(Debug, Clone, Default)]
pub(super) struct List {
    messages: Vec<Message>,
    positions: HashMap<String, usize>,
    /// The position of each call's message, and of the call in it.
    calls: HashMap<String, (usize, usize)>,
}

impl List {
    pub(super) fn new(messages: Vec<Message>) -> Self {
        let mut list = Self::default();
        for message in messages {
            list.push(message);
        }
        list
    }

    pub(super) fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(super) fn into_messages(self) -> Vec<Message> {
        self.messages
    }

    pub(super) fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    /// The position of the first message that makes this call.
    pub(super) fn caller(&self, call_id: &str) -> Option<usize> {
        self.calls.get(call_id).map(|&(at, _)| at)
    }

    pub(super) fn at(&mut self, position: usize) -> &mut Message {
        &mut self.messages[position]
    }

    pub(super) fn message(&mut self, id: &str) -> Option<&mut Message> {
        self.position(id).map(|at| self.at(at))
    }

    pub(super) fn call(&mut self, id: &str) -> Option<&mut ToolCall> {
        let &(at, nth) = self.calls.get(id)?;
        self.at(at).tool_calls.as_mut()?.get_mut(nth)
    }

    /// Gives its position.
    pub(super) fn push(&mut self, message: Message) -> usize {
        let at = self.messages.len();
        self.positions.entry(message.id.clone()).or_insert(at);
        for (nth, call) in message.calls().iter().enumerate() {
            self.calls.entry(call.id.clone()).or_insert((at, nth));
        }
        self.messages.push(message);
        at
    }

    /// Adds a call with a new id to the message at `position`.
    pub(super) fn push_call(&mut self, position: usize, call: ToolCall) {
        let calls = self.messages[position].tool_calls.get_or_insert_default();
        self.calls.insert(call.id.clone(), (position, calls.len()));
        calls.push(call);
    }

    /// Puts `message` in place of `count` messages at `position`, at the cost of those after it.
    pub(super) fn splice(&mut self, position: usize, count: usize, message: Message) {
        let tail = self.messages.split_off(position);
        for later in &tail {
            if self.position(&later.id) >= Some(position) {
                self.positions.remove(&later.id);
            }
            for call in later.calls() {
                if self.caller(&call.id) >= Some(position) {
                    self.calls.remove(&call.id);
                }
            }
        }
        self.push(message);
        for later in tail.into_iter().skip(count) {
            self.push(later);
        }
    }
}
