//! The `content` properties that have more than one JSON form.
//!
//! Serde's `untagged` would buffer them, which is slow, and fails under `arbitrary_precision`.

use std::{fmt, slice};

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::{ContentBlock, ServerOutput};
use crate::lossless::text_or_list;

/// The content of a message or of a tool's result.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Content {
    /// A string, which is short for one text block.
    Text(String),
    /// Blocks, as in every reply.
    Blocks(Vec<ContentBlock>),
}

impl Content {
    /// Its blocks. A string has none.
    pub fn blocks(&self) -> &[ContentBlock] {
        match self {
            Self::Text(_) => &[],
            Self::Blocks(blocks) => blocks,
        }
    }

    /// The string, or its text blocks joined.
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Blocks(blocks) => blocks.iter().filter_map(ContentBlock::text).collect(),
        }
    }
}

text_or_list!(Content::Blocks(ContentBlock));

/// The content of a server tool's result.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum ServerContent {
    /// One output, or an error.
    One(Box<ServerOutput>),
    /// The pages that a web search found.
    Many(Vec<ServerOutput>),
}

impl ServerContent {
    /// Its outputs, in either form.
    pub fn outputs(&self) -> &[ServerOutput] {
        match self {
            Self::One(output) => slice::from_ref(output),
            Self::Many(outputs) => outputs,
        }
    }

    /// Whether the tool failed.
    pub fn is_error(&self) -> bool {
        matches!(self, Self::One(output) if output.kind().ends_with("_error"))
    }
}

impl<'de> Deserialize<'de> for ServerContent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ServerContentVisitor)
    }
}

struct ServerContentVisitor;

impl<'de> Visitor<'de> for ServerContentVisitor {
    type Value = ServerContent;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array of objects")
    }

    fn visit_map<A: MapAccess<'de>>(self, output: A) -> Result<ServerContent, A::Error> {
        let output = ServerOutput::deserialize(MapAccessDeserializer::new(output))?;
        // Under `arbitrary_precision` a number comes as a map, and would not serialize back from one.
        if output.kind().is_empty() {
            return Err(Error::missing_field("type"));
        }
        Ok(ServerContent::One(Box::new(output)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, outputs: A) -> Result<ServerContent, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(outputs)).map(ServerContent::Many)
    }
}
