//! The Vercel AI SDK.
