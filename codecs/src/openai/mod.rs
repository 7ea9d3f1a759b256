//! OpenAI's two streaming APIs, and the many servers that speak them.

pub mod chat;
pub mod responses;
