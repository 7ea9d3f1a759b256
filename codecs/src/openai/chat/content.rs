//! A message's content, and the notes on it.

use std::borrow::Cow;

use serde::Serialize;

use crate::lossless::{record, tagged, text_or_list};

/// A string, or a list of parts.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Content {
    /// Plain text.
    Text(String),
    /// Parts, as in a prompt with an image or in Mistral's reasoning.
    Parts(Vec<ContentPart>),
}

tagged! {
    /// One part of a [`Content`].
    pub enum ContentPart by "type" {
        /// Text.
        Text(TextPart) = "text",
        /// The model's reasoning.
        Thinking(ThinkingPart) = "thinking",
        /// The model's refusal.
        Refusal(RefusalPart) = "refusal",
        /// An image.
        Image(ImagePart) = "image_url",
        /// A recording.
        Audio(AudioPart) = "input_audio",
        /// A file.
        File(FilePart) = "file",
    }
}

tagged! {
    /// A note on a message's content.
    pub enum Annotation by "type" {
        /// A web page that it draws on.
        UrlCitation(UrlAnnotation) = "url_citation",
    }
}

record! {
    /// A `text` part.
    #[derive(Default)]
    pub struct TextPart {
        /// The text.
        pub text: String = required,
    }

    /// A `thinking` part.
    pub struct ThinkingPart {
        /// The reasoning.
        pub thinking: Content = required,
    }

    /// A `refusal` part.
    pub struct RefusalPart {
        /// The refusal's text.
        pub refusal: String = required,
    }

    /// An `image_url` part.
    pub struct ImagePart {
        /// The image.
        pub image_url: ImageUrl = required,
    }

    /// Where an image is.
    #[derive(Default)]
    pub struct ImageUrl {
        /// Its address, or a `data:` URL.
        pub url: String = required,
        /// How closely the model is to look.
        pub detail: Option<String> = optional,
    }

    /// An `input_audio` part.
    pub struct AudioPart {
        /// The recording.
        pub input_audio: InputAudio = required,
    }

    /// A recording in a prompt.
    #[derive(Default)]
    pub struct InputAudio {
        /// Its bytes, in Base64.
        pub data: String = required,
        /// Such as `wav`.
        pub format: Option<String> = optional,
    }

    /// A `file` part.
    pub struct FilePart {
        /// The file.
        pub file: FileInput = required,
    }

    /// A file in a prompt.
    #[derive(Default)]
    pub struct FileInput {
        /// The id of an uploaded file.
        pub file_id: Option<String> = optional,
        /// Its bytes, in Base64.
        pub file_data: Option<String> = optional,
        /// Its name.
        pub filename: Option<String> = optional,
    }

    /// A `url_citation` annotation.
    pub struct UrlAnnotation {
        /// The citation.
        pub url_citation: UrlCitation = required,
    }

    /// A cited web page.
    #[derive(Default)]
    pub struct UrlCitation {
        /// Its address.
        pub url: String = required,
        /// Its title.
        pub title: Option<String> = optional,
        /// Where in the content the citation begins.
        pub start_index: Option<u64> = optional,
        /// Where it ends.
        pub end_index: Option<u64> = optional,
    }
}

impl Content {
    /// The string, or the text parts put together.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Parts(parts) => {
                let texts = parts.iter().filter_map(|part| match part {
                    ContentPart::Text(part) => Some(part.text.as_str()),
                    _ => None,
                });
                texts.collect()
            }
        }
    }

    /// Its parts. A string has none.
    pub fn parts(&self) -> &[ContentPart] {
        match self {
            Self::Text(_) => &[],
            Self::Parts(parts) => parts,
        }
    }
}

text_or_list!(Content::Parts(ContentPart));
