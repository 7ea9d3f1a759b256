//! The Ably message, and its JSON form.

mod envelope;
mod extras;
mod frame;
mod frame_reader;
mod headers;
mod message;
pub(crate) mod parts;
mod text;

pub(crate) use self::envelope::{Envelope, Head, Markers};
pub use self::extras::Extras;
pub use self::frame::Frame;
pub use self::frame_reader::FrameReader;
pub use self::headers::{Header, HeaderValue, Headers};
pub use self::message::{Action, Data, Message, Version};
pub use self::text::{Serial, Text};
