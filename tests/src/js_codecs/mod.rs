//! The rows of the JS SDK's codecs, written from its documented tables.

pub mod ag_ui;
pub mod anthropic;
pub mod responses;
pub mod vercel;
