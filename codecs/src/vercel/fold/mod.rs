//! From chunks to messages.

mod conversation;
mod error;
mod index;
mod metadata;
mod partial_json;
mod reply;
mod tools;

pub use self::conversation::{Conversation, ReplyStatus};
pub use self::error::FoldError;

/// Drops the last `len` bytes of a stream's text, and the whole of a character that this would split.
fn drop_end(text: &mut String, len: usize) {
    text.truncate(text.floor_char_boundary(text.len().saturating_sub(len)));
}

/// Replaces `field` if the chunk has a value for it.
fn overlay<T: Clone>(field: &mut Option<T>, value: Option<&T>) {
    if let Some(value) = value {
        *field = Some(value.clone());
    }
}
