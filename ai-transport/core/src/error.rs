//! What a codec or a channel can refuse.

use std::fmt::Display;

/// An event could not be encoded, or a message could not be decoded.
///
/// Its text may quote the event, so treat it as you treat the conversation.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CodecError(Box<str>);

impl CodecError {
    /// An error with the given reason.
    pub fn new(reason: impl Display) -> Self {
        Self(reason.to_string().into())
    }

    /// Ably's code for it, which is always 40003.
    pub fn code(&self) -> u32 {
        code::INVALID_ARGUMENT
    }

    /// Says where the error arose.
    #[cold]
    pub(crate) fn within(self, place: impl Display) -> Self {
        Self::new(format_args!("{place}: {self}"))
    }
}

impl From<serde_json::Error> for CodecError {
    fn from(error: serde_json::Error) -> Self {
        Self::new(error)
    }
}

/// A channel refused an operation, or cannot say what became of it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message} (code {code})")]
pub struct ChannelError {
    /// Ably's error code; [`code`] names the common ones.
    pub code: u32,
    /// The matching HTTP status.
    pub status: u16,
    /// What went wrong.
    pub message: String,
}

impl ChannelError {
    /// An error with Ably's `code` and HTTP `status`.
    pub fn new(code: u32, status: u16, message: impl Display) -> Self {
        Self { code, status, message: message.to_string() }
    }

    /// Whether the same operation may succeed later. If so, it may also have been applied.
    pub fn is_transient(&self) -> bool {
        let renewable_token = matches!(self.code, 40140..=40149);
        let connection_lost = matches!(self.code, 80000..=80999);
        matches!(self.status, 408 | 429 | 500..) || renewable_token || connection_lost
    }

    /// Whether the channel asks for fewer messages a second.
    pub fn is_rate_limit(&self) -> bool {
        self.status == 429
    }

    /// What to change, for the refusals that come from how a channel is set up.
    pub fn remedy(&self) -> Option<&'static str> {
        match self.code {
            code::APPENDS_DISABLED => Some(
                "turn on the `mutableMessages` channel rule (message updates, deletes and appends) \
                 for this channel's namespace",
            ),
            code::INSUFFICIENT_CAPABILITY => Some(
                "give the key or token `publish` and `message-update-own` on this channel, \
                 and a client id",
            ),
            _ => None,
        }
    }
}

/// The Ably error codes that this library raises or acts on.
pub mod code {
    /// An event, message or argument is not valid.
    pub const INVALID_ARGUMENT: u32 = 40003;
    /// A write is larger than the channel allows.
    pub const TOO_LARGE: u32 = 40009;
    /// The data of a message is of the wrong kind, as when text is appended to JSON.
    pub const INVALID_DATA: u32 = 40013;
    /// A pipe was cancelled.
    pub const CANCELLED: u32 = 40033;
    /// The key or token does not allow the operation.
    pub const INSUFFICIENT_CAPABILITY: u32 = 40160;
    /// The message to change does not exist.
    pub const NOT_FOUND: u32 = 40400;
    /// An append would not end at its `extras.ai.len`.
    pub const CONFLICT: u32 = 40900;
    /// A publish was acknowledged without a serial.
    pub const INTERNAL: u32 = 50000;
    /// A reader cannot be given everything that was written.
    pub const DISCONTINUITY: u32 = 90003;
    /// The channel does not allow appends and updates.
    pub const APPENDS_DISABLED: u32 = 93002;
    /// A failed append could not be repaired.
    pub const REPAIR_FAILED: u32 = 104_000;
    /// `send` failed.
    pub const SEND_FAILED: u32 = 104_005;
    /// A pipe failed.
    pub const PIPE_FAILED: u32 = 104_008;
    /// A message could not be decoded.
    pub const DECODE_FAILED: u32 = 104_009;
}
