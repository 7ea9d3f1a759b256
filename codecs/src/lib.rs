//! Provider event types, codecs and folds for `ai-transport`.

#[cfg(feature = "vercel")]
pub mod vercel;
