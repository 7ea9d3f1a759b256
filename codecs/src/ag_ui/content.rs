//! What a message or a tool's result holds.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::lossless::{record, tagged};

/// The content of a message, or of a tool's result.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Content {
    /// Plain text.
    Text(String),
    /// Text and media, from a user or a tool.
    Parts(Vec<ContentPart>),
    /// An activity's object, or any JSON that is neither of the others.
    Json(Value),
}

impl Content {
    /// The text, or that of the text parts joined.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Parts(parts) => parts
                .iter()
                .filter_map(|part| if let ContentPart::Text(part) = part { Some(&*part.text) } else { None })
                .collect(),
            Self::Json(_) => "".into(),
        }
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<Vec<ContentPart>> for Content {
    fn from(parts: Vec<ContentPart>) -> Self {
        Self::Parts(parts)
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Value::deserialize(deserializer)? {
            Value::String(text) => Self::Text(text),
            json => Vec::deserialize(&json).map_or(Self::Json(json), Self::Parts),
        })
    }
}

tagged! {
    /// One part of a message that mixes text and media.
    pub enum ContentPart by "type" {
        /// Text.
        Text(TextPart) = "text",
        /// An image.
        Image(MediaPart) = "image",
        /// Sound.
        Audio(MediaPart) = "audio",
        /// A video.
        Video(MediaPart) = "video",
        /// A document, such as a PDF.
        Document(MediaPart) = "document",
    }
}

impl ContentPart {
    /// A text part.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(TextPart { id: None, text: text.into(), metadata: None, rest: Map::new() })
    }
}

tagged! {
    /// Where a part's media is.
    pub enum MediaSource by "type" {
        /// In `value`, as base64.
        Data(Source) = "data",
        /// At the URL in `value`.
        Url(Source) = "url",
        /// With a provider, under the handle in `value`.
        File(Source) = "file",
    }
}

record! {
    /// Text among media.
    pub struct TextPart {
        /// The part's id.
        pub id: Option<String> = optional,
        /// The text.
        pub text: String = required,
        /// The application's own.
        pub metadata: Option<Value> = any,
    }

    /// An image, a sound, a video or a document.
    pub struct MediaPart {
        /// The part's id.
        pub id: Option<String> = optional,
        /// Where it is.
        pub source: MediaSource = required,
        /// The application's own.
        pub metadata: Option<Value> = any,
    }

    /// The properties of a [`MediaSource`].
    pub struct Source {
        /// The bytes, the URL or the handle.
        pub value: String = required,
        /// The media type, which inline data must have.
        pub mime_type: Option<String> = optional("mimeType"),
        /// The provider that issued a handle.
        pub provider: Option<String> = optional,
    }
}
