//! The parts of messages and of reasoning.

use serde_json::Number;

use crate::lossless::{record, tagged};

tagged! {
    /// A part of a message, of reasoning, or of its summary.
    pub enum Part by "type" {
        /// Text from the model.
        OutputText(OutputText) = "output_text",
        /// The model declines.
        Refusal(Refusal) = "refusal",
        /// The model's reasoning.
        ReasoningText(PlainText) = "reasoning_text",
        /// A summary of the model's reasoning.
        SummaryText(PlainText) = "summary_text",
        /// Text for the model.
        InputText(PlainText) = "input_text",
        /// An image for the model.
        InputImage(InputImage) = "input_image",
        /// A file for the model.
        InputFile(InputFile) = "input_file",
    }
}

tagged! {
    /// What a stretch of text refers to.
    pub enum Annotation by "type" {
        /// A web page.
        UrlCitation(UrlCitation) = "url_citation",
        /// A file that was searched.
        FileCitation(FileCitation) = "file_citation",
        /// A file in the code interpreter's container.
        ContainerFileCitation(FileCitation) = "container_file_citation",
        /// A file that the model made.
        FilePath(FileCitation) = "file_path",
    }
}

record! {
    /// Text from the model.
    #[derive(Default)]
    pub struct OutputText {
        /// The text.
        pub text: Option<String> = optional,
        /// Its citations.
        pub annotations: Option<Vec<Annotation>> = optional,
        /// The probabilities of its tokens, if they were asked for.
        pub logprobs: Option<Vec<Logprob>> = optional,
    }

    /// The model declines.
    #[derive(Default)]
    pub struct Refusal {
        /// What it says instead.
        pub refusal: Option<String> = optional,
    }

    /// A part that is only text.
    #[derive(Default)]
    pub struct PlainText {
        /// The text.
        pub text: Option<String> = optional,
    }

    /// An image for the model.
    #[derive(Default)]
    pub struct InputImage {
        /// Its URL, which may be a data URL.
        pub image_url: Option<String> = optional,
        /// Its id, if it was uploaded.
        pub file_id: Option<String> = optional,
        /// How closely to look: `low`, `high` or `auto`.
        pub detail: Option<String> = optional,
    }

    /// A file for the model.
    #[derive(Default)]
    pub struct InputFile {
        /// Its id, if it was uploaded.
        pub file_id: Option<String> = optional,
        /// Its URL.
        pub file_url: Option<String> = optional,
        /// Its content.
        pub file_data: Option<String> = optional,
        /// Its name.
        pub filename: Option<String> = optional,
    }

    /// A citation of a web page.
    #[derive(Default)]
    pub struct UrlCitation {
        /// The page's address.
        pub url: Option<String> = optional,
        /// The page's title.
        pub title: Option<String> = optional,
        /// The character at which the citing text begins.
        pub start_index: Option<u64> = optional,
        /// The character at which it ends.
        pub end_index: Option<u64> = optional,
    }

    /// A reference to a file.
    #[derive(Default)]
    pub struct FileCitation {
        /// The file's id.
        pub file_id: Option<String> = optional,
        /// The file's name.
        pub filename: Option<String> = optional,
        /// The container that holds it.
        pub container_id: Option<String> = optional,
        /// Where it is cited, if at one point.
        pub index: Option<u64> = optional,
        /// The character at which the citing text begins.
        pub start_index: Option<u64> = optional,
        /// The character at which it ends.
        pub end_index: Option<u64> = optional,
    }

    /// A token, and how likely it was.
    #[derive(Default)]
    pub struct Logprob {
        /// The token.
        pub token: Option<String> = optional,
        /// The logarithm of its probability.
        pub logprob: Option<Number> = optional,
        /// Its UTF-8, which may be part of a character.
        pub bytes: Option<Vec<u8>> = optional,
        /// The likeliest tokens in its place.
        pub top_logprobs: Option<Vec<Logprob>> = optional,
    }
}

impl Part {
    /// Its text or refusal, if it has one.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::OutputText(part) => part.text.as_deref(),
            Self::Refusal(part) => part.refusal.as_deref(),
            Self::ReasoningText(part) | Self::SummaryText(part) | Self::InputText(part) => {
                part.text.as_deref()
            }
            _ => None,
        }
    }

    /// Its text or refusal, which is made if its kind has one.
    pub(super) fn text_mut(&mut self) -> Option<&mut String> {
        let text = match self {
            Self::OutputText(part) => &mut part.text,
            Self::Refusal(part) => &mut part.refusal,
            Self::ReasoningText(part) | Self::SummaryText(part) | Self::InputText(part) => &mut part.text,
            _ => return None,
        };
        Some(text.get_or_insert_default())
    }
}
