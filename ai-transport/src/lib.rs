//! Carry an AI agent's output to its users.

pub use ai_transport_core::*;
pub use ai_transport_derive::Codec;

#[cfg(feature = "vercel")]
pub use ai_transport_codecs::vercel;
