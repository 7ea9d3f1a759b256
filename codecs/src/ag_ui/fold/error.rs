//! Why an event does not fold.

/// An event that does not fit what came before it. The thread's messages, state and status are
/// unchanged, and it can go on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FoldError {
    /// A JSON Patch that does not apply. None of its operations has taken effect.
    #[error("operation {operation} of the patch failed: {reason}")]
    PatchFailed {
        /// The operation's position, from 0.
        operation: usize,
        /// What is wrong with it.
        reason: String,
    },
    /// An `ACTIVITY_DELTA` for a message that is missing, or is no activity.
    #[error("there is no activity {message_id:?}: an `ACTIVITY_SNAPSHOT` must come first")]
    UnknownActivity {
        /// The message's id.
        message_id: String,
    },
    /// Text or reasoning for a message that is an activity.
    #[error("the message {message_id:?} is an activity, so it cannot take text")]
    TextForActivity {
        /// The message's id.
        message_id: String,
    },
    /// A known type that was read as [`Event::Other`](crate::ag_ui::Event::Other).
    #[error("a property of this `{event_type}` event is missing or has the wrong type")]
    Malformed {
        /// The event's type.
        event_type: String,
    },
}
