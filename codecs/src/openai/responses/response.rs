//! A response, and what it says of itself.

use serde_json::{Number, Value};

use super::{IncompleteReason, Item, Status};
use crate::lossless::record;

record! {
    /// One reply of the model. The request's settings, which it repeats, are in `rest`.
    #[derive(Default)]
    pub struct Response {
        /// Its id, for a request's `previous_response_id`.
        pub id: Option<String> = optional,
        /// The model that wrote it.
        pub model: Option<String> = optional,
        /// When it began, in seconds since 1970.
        pub created_at: Option<Number> = lenient,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// What the model wrote and did. See also [`items`](Self::items).
        pub output: Option<Vec<Item>> = optional,
        /// The tokens it took.
        pub usage: Option<Usage> = lenient,
        /// Why it failed.
        pub error: Option<ResponseError> = optional,
        /// Why it was stopped early.
        pub incomplete_details: Option<IncompleteDetails> = optional,
    }

    /// An error of the provider.
    #[derive(Default)]
    pub struct ResponseError {
        /// What went wrong.
        pub message: Option<String> = optional,
        /// A string from OpenAI; a number from some other servers.
        pub code: Option<Value> = optional,
        /// The class of error, such as `invalid_request_error`.
        pub kind: Option<String> = optional("type"),
        /// The request's parameter that was at fault.
        pub param: Option<String> = optional,
    }

    /// Why a response was stopped early.
    #[derive(Default)]
    pub struct IncompleteDetails {
        /// The cause.
        pub reason: Option<IncompleteReason> = optional,
    }

    /// Counts of tokens.
    #[derive(Default)]
    pub struct Usage {
        /// Those read.
        pub input_tokens: Option<u64> = lenient,
        /// Those written, reasoning included.
        pub output_tokens: Option<u64> = lenient,
        /// Both together.
        pub total_tokens: Option<u64> = lenient,
        /// More on those read.
        pub input_tokens_details: Option<InputTokensDetails> = lenient,
        /// More on those written.
        pub output_tokens_details: Option<OutputTokensDetails> = lenient,
    }

    /// More on the tokens that were read.
    #[derive(Default)]
    pub struct InputTokensDetails {
        /// Those that came from the cache.
        pub cached_tokens: Option<u64> = lenient,
    }

    /// More on the tokens that were written.
    #[derive(Default)]
    pub struct OutputTokensDetails {
        /// Those spent on reasoning.
        pub reasoning_tokens: Option<u64> = lenient,
    }
}

impl Response {
    /// Its `output`, or nothing.
    pub fn items(&self) -> &[Item] {
        self.output.as_deref().unwrap_or_default()
    }

    /// The text of all its messages, without refusals.
    pub fn output_text(&self) -> String {
        let messages = self.items().iter().filter_map(|item| match item {
            Item::Message(message) => Some(message.text()),
            _ => None,
        });
        messages.collect()
    }
}

impl std::fmt::Display for ResponseError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.message.as_deref().unwrap_or("the response failed"))
    }
}

impl std::error::Error for ResponseError {}
