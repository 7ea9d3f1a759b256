//! What the application gives the model.

use ai_transport_core::json;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::{CallOutput, Event, Item, Part, Role};
use crate::lossless::record;

/// An entry of a request's `input`. Any JSON object reads as one.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum InputItem {
    /// A message, unless it has the form in which the model gives one.
    Message(InputMessage),
    /// A tool's output, or an item of an earlier response.
    Item(Item),
}

record! {
    /// A message for the model. Its `type`, which may be left out, is in `rest`.
    pub struct InputMessage {
        /// Who speaks.
        pub role: Role = required,
        /// What they say.
        pub content: InputContent = required,
    }
}

/// What a message for the model says.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum InputContent {
    /// Only text.
    Text(String),
    /// Text, images and files.
    Parts(Vec<Part>),
}

impl Event {
    /// An `input` event.
    pub fn input(items: impl IntoIterator<Item = InputItem>) -> Self {
        Self::Input { items: items.into_iter().collect(), rest: Map::new() }
    }
}

impl InputItem {
    /// A user's message.
    pub fn user(text: impl Into<String>) -> Self {
        let content = InputContent::Text(text.into());
        Self::Message(InputMessage { role: Role::User, content, rest: Map::new() })
    }

    /// What the function call `call_id` gave.
    pub fn function_call_output(call_id: impl Into<String>, output: impl Into<String>) -> Self {
        let (call_id, output) = (Some(call_id.into()), Some(Value::String(output.into())));
        Self::Item(Item::FunctionCallOutput(CallOutput { call_id, output, ..CallOutput::default() }))
    }
}

impl<'de> Deserialize<'de> for InputItem {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let item = Item::deserialize(deserializer)?;
        let may_be_message = match &item {
            Item::Message(message) => message.role != Some(Role::Assistant),
            _ => matches!(item.kind(), "message" | ""),
        };
        let message = may_be_message.then(|| json::convert(&item).ok()).flatten();
        Ok(message.map_or(Self::Item(item), Self::Message))
    }
}

impl<'de> Deserialize<'de> for InputContent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self::Text(text)),
            parts => json::convert(&parts).map(Self::Parts).map_err(D::Error::custom),
        }
    }
}
