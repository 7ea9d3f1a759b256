//! From chunks to messages.

mod conversation;
mod error;
mod index;
mod metadata;
mod reply;
mod tools;

use ai_transport_core::Fold;

pub use self::conversation::{Conversation, ReplyStatus};
pub use self::error::FoldError;
use super::Chunk;

impl Fold for Chunk {
    type State = Conversation;
    type Error = FoldError;

    fn fold(&self, conversation: &mut Conversation) -> Result<(), FoldError> {
        conversation.apply(self)
    }

    fn take_back(&self, conversation: &mut Conversation, len: Option<usize>) -> bool {
        let nothing = match self {
            Self::TextDelta { id, .. } => Self::text_delta(id, ""),
            Self::ReasoningDelta { id, .. } => Self::reasoning_delta(id, ""),
            Self::ToolInputDelta { tool_call_id, .. } => Self::tool_input_delta(tool_call_id, ""),
            _ => return false,
        };
        conversation.replace(&nothing, len).is_ok()
    }
}

/// Replaces `field` if the chunk has a value for it.
fn overlay<T: Clone>(field: &mut Option<T>, value: Option<&T>) {
    if let Some(value) = value {
        *field = Some(value.clone());
    }
}
