//! What the chunks of one response add up to.

use serde_json::{Number, Value};

use super::{ApiError, FinishReason, Logprobs, Message, Usage};
use crate::lossless::record;

record! {
    /// A `ChatCompletion`: the response as it would have come without streaming.
    #[derive(Default)]
    pub struct Completion {
        /// Its id.
        pub id: Option<String> = optional,
        /// `chat.completion`.
        pub object: Option<String> = optional,
        /// Seconds since the Unix epoch.
        pub created: Option<Number> = lenient,
        /// The model that answered.
        pub model: Option<String> = optional,
        /// The tier that served the request.
        pub service_tier: Option<String> = lenient,
        /// Names the server's configuration.
        pub system_fingerprint: Option<String> = lenient,
        /// Its choices, by rising index.
        pub choices: Vec<Choice> = required,
        /// The tokens that it took.
        pub usage: Option<Box<Usage>> = lenient,
        /// The verdicts on the input and the output.
        pub moderation: Option<Value> = optional,
        /// Why it failed, if it did.
        pub error: Option<Box<ApiError>> = optional,
    }

    /// One of a completion's replies.
    #[derive(Default)]
    pub struct Choice {
        /// Which one.
        pub index: i64 = required,
        /// The reply.
        pub message: Message = required,
        /// The probabilities of its tokens.
        pub logprobs: Option<Logprobs> = required,
        /// Why the model stopped, once it has said.
        pub finish_reason: Option<FinishReason> = required,
    }
}

impl Completion {
    /// The message of its first choice, which is the only one unless the request set `n`.
    pub fn message(&self) -> Option<&Message> {
        self.choices.first().map(|choice| &choice.message)
    }
}
