//! The Ably message, and its JSON form.

mod extras;
mod frame;
mod headers;
mod message;
pub(crate) mod parts;
mod text;

pub use self::extras::Extras;
pub(crate) use self::extras::{Envelope, Markers};
pub use self::frame::{Frame, FrameReader};
pub use self::headers::{Header, HeaderValue, Headers};
pub use self::message::{Action, Data, Message, Version};
pub use self::text::{Serial, Text};
