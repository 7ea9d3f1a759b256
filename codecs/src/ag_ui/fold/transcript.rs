//! What each event does to the messages.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::chunks::{Chunks, Kind, Stream};
use super::list::List;
use super::sequence::Key;
use super::{FoldError, patching, snapshot};
use crate::ag_ui::{Content, EntityKind, Event, Message, Metadata, PatchOperation, Role, ToolCall};
use crate::text::drop_end;

/// The messages, and what is open in them.
#[derive(Debug, Clone, Default)]
pub(in crate::ag_ui) struct Transcript {
    list: List,
    chunks: Chunks,
    open_calls: HashMap<String, Arguments>,
    /// The length that a message had when this run reopened it. That much is not the stream's to take back.
    reopened_at: HashMap<String, usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Arguments {
    Growing,
    /// The call began again, and the next delta replaces them.
    Stale,
}

impl Transcript {
    pub(super) fn new(messages: Vec<Message>) -> Self {
        Self { list: List::new(messages), ..Self::default() }
    }

    pub(super) fn messages(&self) -> &[Message] {
        self.list.messages()
    }

    pub(super) fn into_messages(self) -> Vec<Message> {
        self.list.into_messages()
    }

    pub(super) fn message(&self, id: &str) -> Option<&Message> {
        self.list.get(id)
    }

    pub(in crate::ag_ui) fn has(&self, message: &Message) -> bool {
        self.message(&message.id) == Some(message)
    }

    /// Whether this `MESSAGES_SNAPSHOT` would change nothing, now or for a later chunk.
    pub(in crate::ag_ui) fn is_restated_by(
        &self,
        messages: &[Message],
        metadata: Option<&Map<String, Value>>,
    ) -> bool {
        !self.chunks.any_open() && snapshot::merge(self.messages(), messages, metadata) == self.messages()
    }

    pub(in crate::ag_ui) fn apply(&mut self, event: &Event) -> Result<(), FoldError> {
        for stream in self.chunks.end_before(event) {
            self.end_chunks(&stream);
        }
        match event {
            Event::TextMessageStart { message_id, .. } | Event::ReasoningMessageStart { message_id, .. } => {
                self.start_text(message_id, event)?;
            }
            Event::TextMessageContent { message_id, delta, .. }
            | Event::ReasoningMessageContent { message_id, delta, .. } => {
                self.add_text(message_id, delta, event)?;
            }
            Event::TextMessageEnd { message_id, .. } | Event::ReasoningMessageEnd { message_id, .. } => {
                if let Some(message) = self.list.message(message_id).filter(|one| one.role != Role::Activity)
                {
                    merge(&mut message.metadata, event);
                }
            }
            Event::ToolCallStart { tool_call_id, tool_call_name, parent_message_id, .. } => {
                self.start_call(tool_call_id, Some(tool_call_name), parent_message_id.as_deref(), event);
            }
            Event::ToolCallArgs { tool_call_id, delta, .. } => self.add_arguments(tool_call_id, delta, event),
            Event::ToolCallEnd { tool_call_id, .. } => {
                self.open_calls.remove(tool_call_id);
                if let Some(call) = self.list.call(tool_call_id) {
                    merge(&mut call.metadata, event);
                }
            }
            Event::TextMessageChunk { message_id, delta, .. } => {
                self.add_chunk(Kind::Text, message_id.as_deref(), delta.as_deref(), event)?;
            }
            Event::ReasoningMessageChunk { message_id, delta, .. } => {
                self.add_chunk(Kind::Reasoning, message_id.as_deref(), delta.as_deref(), event)?;
            }
            Event::ToolCallChunk { tool_call_id, delta, .. } => {
                self.add_chunk(Kind::Call, tool_call_id.as_deref(), delta.as_deref(), event)?;
            }
            Event::ToolCallResult { message_id, tool_call_id, content, subagent_run_id, .. } => {
                let message = self.list.result(message_id, tool_call_id);
                message.content = Some(content.clone());
                message.subagent_run_id.clone_from(subagent_run_id);
                merge(&mut message.metadata, event);
            }
            Event::ReasoningEncryptedValue { subtype, entity_id, encrypted_value, .. } => {
                self.set_encrypted_value(subtype, entity_id, encrypted_value);
            }
            Event::ActivitySnapshot { message_id, activity_type, content, replace, .. } => {
                self.set_activity(message_id, activity_type, content, replace.unwrap_or(true), event);
            }
            Event::ActivityDelta { message_id, activity_type, patch, .. } => {
                self.patch_activity(message_id, activity_type, patch, event)?;
            }
            Event::MessagesSnapshot { messages, metadata, .. } => {
                self.list = List::new(snapshot::merge(self.messages(), messages, metadata.as_deref()));
            }
            Event::RunStarted { input, .. } => {
                self.open_calls.clear();
                self.reopened_at.clear();
                self.add_new(input.as_ref().map_or(&[], |input| &input.messages));
            }
            Event::RunInput { input, .. } => self.add_new(&input.messages),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn take_back(&mut self, delta: &Event, len: usize) -> bool {
        match delta {
            Event::TextMessageContent { message_id, .. }
            | Event::ReasoningMessageContent { message_id, .. } => {
                let Some(Message { content: Some(Content::Text(text)), .. }) = self.list.message(message_id)
                else {
                    return false;
                };
                let earlier = self.reopened_at.get(message_id).copied().unwrap_or_default();
                drop_end(text, len.min(text.len().saturating_sub(earlier)));
                true
            }
            Event::ToolCallArgs { tool_call_id, .. } => {
                self.list.call(tool_call_id).map(|call| drop_end(&mut call.function.arguments, len)).is_some()
            }
            _ => false,
        }
    }

    fn add_new(&mut self, messages: &[Message]) {
        for message in messages {
            if self.list.key(&message.id).is_none() {
                self.list.push(message.clone());
            }
        }
    }

    /// The message that a text or reasoning event is for, made if need be, with the event's metadata.
    fn text_message(&mut self, id: &str, event: &Event) -> Result<&mut Message, FoldError> {
        let key = self.list.key(id).unwrap_or_else(|| {
            let (role, name) = match event {
                Event::TextMessageStart { role, name, .. } | Event::TextMessageChunk { role, name, .. } => {
                    // Text cannot begin an activity, or it would be refused after the message was made.
                    (role.clone().filter(|role| *role != Role::Activity), name.clone())
                }
                Event::TextMessageContent { .. } => (None, None),
                _ => (Some(Role::Reasoning), None),
            };
            let message = new_message(id, role.unwrap_or(Role::Assistant), event);
            self.list.push(Message { content: Some("".into()), name, ..message })
        });
        let message = self.list.at(key);
        if message.role == Role::Activity {
            return Err(FoldError::TextForActivity { message_id: id.to_owned() });
        }
        merge(&mut message.metadata, event);
        Ok(message)
    }

    fn start_text(&mut self, id: &str, event: &Event) -> Result<(), FoldError> {
        match &self.text_message(id, event)?.content {
            Some(Content::Text(text)) if !text.is_empty() => {
                let len = text.len();
                self.reopened_at.insert(id.to_owned(), len)
            }
            _ => self.reopened_at.remove(id),
        };
        Ok(())
    }

    fn add_text(&mut self, id: &str, delta: &str, event: &Event) -> Result<(), FoldError> {
        match &mut self.text_message(id, event)?.content {
            Some(Content::Text(text)) => text.push_str(delta),
            content => *content = Some(delta.into()),
        }
        Ok(())
    }

    /// With no `name`, a call that exists goes on as it is.
    fn start_call(&mut self, id: &str, name: Option<&str>, parent_id: Option<&str>, event: &Event) {
        let mut arguments = Arguments::Growing;
        if let Some(call) = self.list.call(id) {
            if let Some(name) = name {
                name.clone_into(&mut call.function.name);
                arguments = Arguments::Stale;
            }
            merge(&mut call.metadata, event);
        } else {
            let mut call = ToolCall::new(id, name.unwrap_or_default(), "");
            merge(&mut call.metadata, event);
            let key = self.caller_for(id, parent_id.filter(|id| !id.is_empty()), event);
            self.list.push_call(key, call);
        }
        self.open_calls.entry(id.to_owned()).or_insert(arguments);
    }

    /// The key of the assistant's message that a new call goes in.
    fn caller_for(&mut self, call_id: &str, parent_id: Option<&str>, event: &Event) -> Key {
        let id = match parent_id.map(|id| (id, self.list.key(id))) {
            Some((_, Some(key))) if self.list.at(key).role == Role::Assistant => return key,
            Some((parent_id, None)) => parent_id,
            _ => call_id,
        };
        let mut message = new_message(id, Role::Assistant, event);
        // As in the official client, a second message with one id is nobody's.
        message.subagent_run_id.take_if(|_| self.list.key(id).is_some());
        self.list.push(message)
    }

    fn add_arguments(&mut self, id: &str, delta: &str, event: &Event) {
        if self.list.call(id).is_none() {
            self.start_call(id, None, None, event);
        }
        let Some(call) = self.list.call(id) else { return };
        if let Some(arguments @ Arguments::Stale) = self.open_calls.get_mut(id) {
            *arguments = Arguments::Growing;
            call.function.arguments.clear();
        }
        call.function.arguments.push_str(delta);
        merge(&mut call.metadata, event);
    }

    fn add_chunk(
        &mut self,
        kind: Kind,
        id: Option<&str>,
        delta: Option<&str>,
        event: &Event,
    ) -> Result<(), FoldError> {
        let subagent = event.subagent_run_id();
        let target = self.chunks.target(kind, id, subagent).or_else(|| {
            // Text with nowhere to go gets an id that every reader of the thread makes alike.
            delta.filter(|delta| !delta.is_empty())?;
            self.chunks.target(kind, Some(&format!("chunk-{}", self.list.len())), subagent)
        });
        let Some(target) = target else { return Ok(()) };
        if let Some(stream) = &target.ended {
            self.end_chunks(stream);
        }
        // A later chunk that brings only metadata counts as an empty delta.
        let delta = delta.or_else(|| event.metadata().filter(|_| !target.begins).map(|_| ""));
        if let Event::ToolCallChunk { tool_call_name, parent_message_id, .. } = event {
            if target.begins {
                self.start_call(&target.id, tool_call_name.as_deref(), parent_message_id.as_deref(), event);
            }
            if let Some(delta) = delta {
                self.add_arguments(&target.id, delta, event);
            }
            return Ok(());
        }
        if target.begins {
            self.start_text(&target.id, event)?;
        }
        delta.map_or(Ok(()), |delta| self.add_text(&target.id, delta, event))
    }

    fn end_chunks(&mut self, stream: &Stream) {
        if stream.kind == Kind::Call {
            self.open_calls.remove(&stream.id);
        }
    }

    fn set_encrypted_value(&mut self, kind: &EntityKind, id: &str, value: &str) {
        let field = match kind {
            EntityKind::ToolCall => self.list.call(id).map(|call| &mut call.encrypted_value),
            EntityKind::Message => {
                let message = self.list.message(id).filter(|message| message.role != Role::Activity);
                message.map(|message| &mut message.encrypted_value)
            }
            EntityKind::Unknown(_) => None,
        };
        if let Some(field) = field {
            *field = Some(value.to_owned());
        }
    }

    fn set_activity(&mut self, id: &str, activity_type: &str, content: &Value, replace: bool, event: &Event) {
        let known = self.list.key(id);
        let key = known.unwrap_or_else(|| self.list.push(Message::new(id, Role::Activity)));
        if self.list.at(key).role != Role::Activity {
            if !replace {
                return;
            }
            self.list.replace_with_activity(key);
        }
        let message = self.list.at(key);
        if replace || known.is_none() {
            message.activity_type = Some(activity_type.to_owned());
            message.content = Some(Content::Json(content.clone()));
            message.subagent_run_id = event.subagent_run_id().map(str::to_owned);
        }
        merge(&mut message.metadata, event);
    }

    fn patch_activity(
        &mut self,
        id: &str,
        activity_type: &str,
        patch: &[PatchOperation],
        event: &Event,
    ) -> Result<(), FoldError> {
        let Some(message) = self.list.message(id).filter(|message| message.role == Role::Activity) else {
            return Err(FoldError::UnknownActivity { message_id: id.to_owned() });
        };
        match &mut message.content {
            Some(Content::Json(json)) => patching::apply(json, patch)?,
            content => {
                let json = content.as_ref().and_then(|content| serde_json::to_value(content).ok());
                let mut json = json.unwrap_or_else(|| Map::new().into());
                patching::apply(&mut json, patch)?;
                *content = Some(Content::Json(json));
            }
        }
        message.activity_type = Some(activity_type.to_owned());
        merge(&mut message.metadata, event);
        Ok(())
    }
}

fn new_message(id: &str, role: Role, event: &Event) -> Message {
    Message { subagent_run_id: event.subagent_run_id().map(str::to_owned), ..Message::new(id, role) }
}

/// Each entry of the event's metadata replaces the one of its name.
fn merge(metadata: &mut Option<Metadata>, event: &Event) {
    if let Some(entries) = event.metadata() {
        metadata.get_or_insert_default().extend(entries.clone());
    }
}
