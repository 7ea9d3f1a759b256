//! One message of a conversation.

use serde_json::{Map, Value};

use super::{Part, Role, ToolPart};
use crate::lossless::record;

record! {
    /// A message as `useChat` holds it. It serializes to the JSON that it was read from.
    #[doc(alias = "UIMessage")]
    pub struct UiMessage {
        /// Its id. Empty for a reply whose `start` gave none.
        pub id: String = required("id"),
        /// Whose it is.
        pub role: Role = required("role"),
        /// Whatever the application keeps with it.
        pub metadata: Option<Value> = any("metadata"),
        /// Its content, in the order in which each part began.
        pub parts: Vec<Part> = required("parts"),
    }
}

impl UiMessage {
    /// A message with no metadata.
    pub fn new(id: impl Into<String>, role: Role, parts: Vec<Part>) -> Self {
        Self { id: id.into(), role, metadata: None, parts, rest: Map::new() }
    }

    /// A user's message of one text part.
    pub fn user(id: impl Into<String>, text: impl Into<String>) -> Self {
        Self::new(id, Role::User, vec![Part::text(text)])
    }

    /// An assistant's message of one text part.
    pub fn assistant(id: impl Into<String>, text: impl Into<String>) -> Self {
        Self::new(id, Role::Assistant, vec![Part::text(text)])
    }

    /// Its text parts, joined with nothing between them. Reasoning is left out.
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text(part) => Some(part.text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    /// Its tool calls, static and dynamic.
    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolPart> {
        self.parts.iter().filter_map(Part::as_tool)
    }
}
