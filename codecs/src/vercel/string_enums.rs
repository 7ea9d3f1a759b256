//! The properties that hold one of a few strings. Each keeps a string that it does not know.

use crate::lossless::string_enums;

string_enums! {
    /// Why the model stopped.
    FinishReason {
        /// It was done, or met a stop sequence.
        Stop = "stop",
        /// It ran out of tokens.
        Length = "length",
        /// A content filter stopped it.
        ContentFilter = "content-filter",
        /// It waits for the results of tool calls.
        ToolCalls = "tool-calls",
        /// It failed.
        Error = "error",
        /// It was interrupted. A version 6 client refuses this reason.
        Interrupted = "interrupted",
        /// The SDK's own `other`.
        Other = "other",
    }

    /// Whose message it is.
    Role {
        /// The application's instructions.
        System = "system",
        /// The person's.
        User = "user",
        /// The agent's.
        Assistant = "assistant",
    }

    /// How far a text or reasoning part has got.
    TextState {
        /// Its end has not arrived. An abort leaves it so.
        Streaming = "streaming",
        /// It is complete.
        Done = "done",
    }

    /// How far a tool call has got.
    ToolState {
        /// Its input is arriving.
        InputStreaming = "input-streaming",
        /// Its input is complete.
        InputAvailable = "input-available",
        /// It waits for approval.
        ApprovalRequested = "approval-requested",
        /// Approval was given or refused.
        ApprovalResponded = "approval-responded",
        /// It has a result, which may be preliminary.
        OutputAvailable = "output-available",
        /// It failed, or its input was invalid.
        OutputError = "output-error",
        /// It was not allowed to run.
        OutputDenied = "output-denied",
    }

    /// What the deltas of a tool's input add up to.
    InputEncoding {
        /// JSON text. This is the default.
        Json = "json",
        /// A plain string.
        Text = "text",
    }
}
