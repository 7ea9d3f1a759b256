//! From events to responses.

mod conversation;
mod misfit;
mod output;
mod places;

use std::convert::Infallible;

use ai_transport_core::Fold;

pub use self::conversation::{Conversation, ReplyStatus};
use super::Event;

impl Fold for Event {
    type State = Conversation;
    type Error = Infallible;

    fn fold(&self, conversation: &mut Conversation) -> Result<(), Infallible> {
        conversation.apply(self);
        Ok(())
    }

    fn take_back(&self, conversation: &mut Conversation, len: Option<usize>) -> bool {
        conversation.take_back(self, len).is_some()
    }
}
