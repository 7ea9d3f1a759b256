//! Provider event types, codecs and folds for `ai-transport`.

#[cfg(feature = "ag-ui")]
pub mod ag_ui;
#[cfg(feature = "anthropic")]
pub mod anthropic;
mod lossless;
#[cfg(feature = "openai")]
pub mod openai;
#[cfg(feature = "vercel")]
mod partial_json;
#[cfg(any(feature = "ag-ui", feature = "anthropic", feature = "openai", feature = "vercel"))]
mod text;
#[cfg(feature = "vercel")]
pub mod vercel;
