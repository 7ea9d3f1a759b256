//! How a run ends.

use serde_json::{Map, Value};

use super::Metadata;
use crate::lossless::{record, tagged};

tagged! {
    /// How a run ended, if it did not fail.
    pub enum RunOutcome by "type" {
        /// It is done.
        Success(Succeeded) = "success",
        /// It waits for answers, which the next run's input brings.
        Interrupt(Interrupted) = "interrupt",
        /// It was stopped.
        Cancelled(PlainOutcome) = "cancelled",
    }
}

tagged! {
    /// How a subagent's run ended, if it did not fail.
    pub enum SubagentOutcome by "type" {
        /// It is done.
        Success(PlainOutcome) = "success",
        /// It waits for answers.
        Suspended(Suspended) = "suspended",
    }
}

record! {
    /// An outcome that has only its type.
    #[derive(Default)]
    pub struct PlainOutcome {}

    /// A run that is done.
    #[derive(Default)]
    pub struct Succeeded {
        /// The calls that are left for the client to run.
        pub pending_tool_call_ids: Option<Vec<String>> = optional("pendingToolCallIds"),
    }

    /// A run that waits.
    pub struct Interrupted {
        /// What it waits for.
        pub interrupts: Vec<Interrupt> = required,
    }

    /// A subagent that waits.
    #[derive(Default)]
    pub struct Suspended {
        /// The interrupts that it waits for.
        pub interrupt_ids: Option<Vec<String>> = optional("interruptIds"),
    }

    /// A question that a run stopped to ask.
    pub struct Interrupt {
        /// Its id.
        pub id: String = required,
        /// Why it is asked, for programs.
        pub reason: String = required,
        /// What to ask the user.
        pub message: Option<String> = optional,
        /// The tool call that needs approval.
        pub tool_call_id: Option<String> = optional("toolCallId"),
        /// The JSON Schema of the answer.
        pub response_schema: Option<Value> = optional("responseSchema"),
        /// When it can no longer be answered, in ISO 8601.
        pub expires_at: Option<String> = optional("expiresAt"),
        /// The application's own entries.
        pub metadata: Option<Metadata> = optional,
        /// The subagent that asks.
        pub subagent_run_id: Option<String> = optional("subagentRunId"),
    }

    /// The tokens that one model used in a run.
    #[derive(Default)]
    pub struct TokenUsage {
        /// The model's provider.
        pub provider: Option<String> = optional,
        /// The model.
        pub model: Option<String> = optional,
        /// Tokens read.
        pub input_tokens: Option<u64> = lenient("inputTokens"),
        /// Tokens written.
        pub output_tokens: Option<u64> = lenient("outputTokens"),
        /// Both together.
        pub total_tokens: Option<u64> = lenient("totalTokens"),
        /// Tokens spent on reasoning.
        pub reasoning_tokens: Option<u64> = lenient("reasoningTokens"),
        /// Input tokens that came from a cache.
        pub cached_input_tokens: Option<u64> = lenient("cachedInputTokens"),
        /// Input tokens that went into a cache.
        pub cache_write_input_tokens: Option<u64> = lenient("cacheWriteInputTokens"),
    }
}

impl Interrupt {
    /// An interrupt with every optional property absent.
    pub fn new(id: impl Into<String>, reason: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            reason: reason.into(),
            message: None,
            tool_call_id: None,
            response_schema: None,
            expires_at: None,
            metadata: None,
            subagent_run_id: None,
            rest: Map::new(),
        }
    }
}
