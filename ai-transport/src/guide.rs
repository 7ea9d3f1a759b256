//! The manual. Its samples are compiled and run as tests.

#[doc = include_str!("../docs/derive.md")]
pub mod derive {}

#[doc = include_str!("../docs/writing.md")]
pub mod writing {}

#[doc = include_str!("../docs/reading.md")]
pub mod reading {}

#[doc = include_str!("../docs/channels.md")]
pub mod channels {}

#[doc = include_str!("../docs/vercel.md")]
pub mod vercel {}
