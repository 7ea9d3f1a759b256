//! What a reply used.

use crate::lossless::record;

record! {
    /// Token and request counts.
    #[derive(Default)]
    pub struct Usage {
        /// Tokens of the prompt that were neither read from the cache nor written to it.
        pub input_tokens: Option<u64> = lenient,
        /// Tokens of the reply.
        pub output_tokens: Option<u64> = lenient,
        /// Tokens written to the cache.
        pub cache_creation_input_tokens: Option<u64> = lenient,
        /// Tokens read from the cache.
        pub cache_read_input_tokens: Option<u64> = lenient,
        /// Tokens written to the cache, by lifetime.
        pub cache_creation: Option<CacheCreation> = optional,
        /// What the reply's tokens were spent on.
        pub output_tokens_details: Option<OutputTokensDetails> = lenient,
        /// Calls of the provider's tools.
        pub server_tool_use: Option<ServerToolUsage> = optional,
        /// The tier that served the request.
        pub service_tier: Option<String> = lenient,
        /// The counts of each pass of a model, with its `type` and `model` in `rest`.
        pub iterations: Option<Vec<Usage>> = optional,
    }

    /// Tokens written to the cache, by lifetime.
    #[derive(Default)]
    pub struct CacheCreation {
        /// For five minutes.
        pub ephemeral_5m_input_tokens: Option<u64> = lenient,
        /// For an hour.
        pub ephemeral_1h_input_tokens: Option<u64> = lenient,
    }

    /// What a reply's tokens were spent on.
    #[derive(Default)]
    pub struct OutputTokensDetails {
        /// Reasoning.
        pub thinking_tokens: Option<u64> = lenient,
    }

    /// Calls of the provider's tools.
    #[derive(Default)]
    pub struct ServerToolUsage {
        /// Web searches.
        pub web_search_requests: Option<u64> = lenient,
        /// Pages fetched.
        pub web_fetch_requests: Option<u64> = lenient,
    }
}
