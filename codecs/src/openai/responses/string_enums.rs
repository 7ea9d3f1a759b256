//! The properties that hold one of a few strings.

use crate::lossless::string_enums;

string_enums! {
    /// How far a response or an item has got.
    Status {
        /// It waits its turn.
        Queued = "queued",
        /// It has begun.
        InProgress = "in_progress",
        /// A search is running.
        Searching = "searching",
        /// Code is running.
        Interpreting = "interpreting",
        /// An image is being made.
        Generating = "generating",
        /// An MCP server is being called.
        Calling = "calling",
        /// It is whole.
        Completed = "completed",
        /// It was stopped early.
        Incomplete = "incomplete",
        /// It failed.
        Failed = "failed",
        /// The application cancelled it.
        Cancelled = "cancelled",
    }

    /// Why a response was stopped early.
    IncompleteReason {
        /// It reached the limit on tokens.
        MaxOutputTokens = "max_output_tokens",
        /// A filter stopped it.
        ContentFilter = "content_filter",
    }

    /// Who speaks in a message.
    Role {
        /// The user.
        User = "user",
        /// The model.
        Assistant = "assistant",
        /// The application, in the older name.
        System = "system",
        /// The application.
        Developer = "developer",
    }

    /// What a message is for.
    Phase {
        /// A remark on the way to the answer.
        Commentary = "commentary",
        /// The answer.
        FinalAnswer = "final_answer",
    }

    /// Who runs a tool.
    Execution {
        /// The provider.
        Server = "server",
        /// The application.
        Client = "client",
    }
}
