//! Why a chunk does not fold.

/// A chunk that does not fit what came before it. The conversation is unchanged, and can go on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FoldError {
    /// A `text-delta` or `text-end` whose part never began, or has ended.
    #[error("the text part {id:?} is not open: a `text-start` must come first")]
    TextNotOpen {
        /// The part's id.
        id: String,
    },
    /// A `reasoning-delta` or `reasoning-end` whose part never began, or has ended.
    #[error("the reasoning part {id:?} is not open: a `reasoning-start` must come first")]
    ReasoningNotOpen {
        /// The part's id.
        id: String,
    },
    /// A `tool-input-delta` whose input never began.
    #[error("the input of the tool call {tool_call_id:?} is not open: a `tool-input-start` must come first")]
    ToolInputNotOpen {
        /// The call's id.
        tool_call_id: String,
    },
    /// A result, or a request for approval, for a call that the message does not have.
    #[error("the message has no tool call {tool_call_id:?}")]
    UnknownToolCall {
        /// The call's id.
        tool_call_id: String,
    },
    /// An answer to a request that the message does not have.
    #[error("the message has no approval request {approval_id:?}")]
    UnknownApproval {
        /// The request's id.
        approval_id: String,
    },
    /// Metadata for a message whose own is a string, a number or a boolean.
    #[error("the message's metadata is not an object, so nothing can be merged into it")]
    MetadataNotAnObject,
    /// A known type that was read as [`Chunk::Other`](crate::vercel::Chunk::Other).
    #[error("a property of this `{event_type}` chunk is missing or has the wrong type")]
    Malformed {
        /// The chunk's type.
        event_type: String,
    },
}
