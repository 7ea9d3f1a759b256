//! Reads messages from JSON, alone and in the frames of Ably's protocol.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Data, Extras, Frame, Message, Serial, Text};
use crate::CodecError;
use crate::json::{self, Scanner, members};

/// The protocol's action for a frame of messages.
const MESSAGE_FRAME: u64 = 15;

/// How many streams can interleave on a connection with the extras of each read only once.
const RECENT_EXTRAS: usize = 4;

impl Message {
    /// Reads Ably's JSON. A JSON body may also stand in it as it is.
    pub fn from_json(json: &str) -> Result<Self, CodecError> {
        let json = json::well_formed(json);
        let (mut scanner, mut message) = (Scanner::new(&json), Self::default());
        Recent::default().read_message(&mut scanner, &mut message)?;
        scanner.finish().map(|()| message)
    }
}

/// Reads the `MESSAGE` frames of one connection.
///
/// Extras that repeat those of a recent message are compared, not parsed again.
#[derive(Debug, Default)]
pub struct FrameReader {
    frame: Frame,
    recent: Recent,
}

impl FrameReader {
    /// Reads a frame. The caller may take its messages.
    pub fn read(&mut self, json: &str) -> Result<&mut Frame, CodecError> {
        if let Err(error) = self.read_strictly(json) {
            match json::well_formed(json) {
                Cow::Owned(fixed) => self.read_strictly(&fixed)?,
                Cow::Borrowed(_) => return Err(error),
            }
        }
        Ok(&mut self.frame)
    }

    fn read_strictly(&mut self, json: &str) -> Result<(), CodecError> {
        let Self { frame, recent } = self;
        frame.messages.clear();
        frame.msg_serial = None;
        let (scanner, mut action, mut channel) = (&mut Scanner::new(json), None, None);
        members!(scanner {
            "action" => action = scanner.number_or_skip()?,
            "channel" => channel = scanner.string_or_skip()?,
            "msgSerial" => frame.msg_serial = scanner.number_or_skip()?,
            "messages" => recent.read_messages(scanner, &mut frame.messages)?,
        });
        scanner.finish()?;
        match channel {
            Some(channel) if action == Some(MESSAGE_FRAME) => {
                if *frame.channel != *channel {
                    frame.channel = Text::from(&*channel);
                }
                Ok(())
            }
            _ => Err(CodecError::new("not a MESSAGE frame: it needs action 15 and a channel")),
        }
    }
}

/// What the next message is likely to repeat.
#[derive(Debug, Default)]
struct Recent {
    serial: Serial,
    extras: [Extras; RECENT_EXTRAS],
}

impl Recent {
    #[inline]
    fn serial(&mut self, serial: &str) -> Serial {
        if *self.serial != *serial {
            self.serial = serial.into();
        }
        self.serial.clone()
    }

    #[inline]
    fn read_messages(
        &mut self,
        scanner: &mut Scanner<'_>,
        messages: &mut Vec<Arc<Message>>,
    ) -> Result<(), CodecError> {
        if scanner.peek()? != b'[' {
            return scanner.skip().map(drop);
        }
        scanner.array(|scanner| {
            // Filled in place, since it is too large to move cheaply.
            let message = Arc::get_mut(messages.push_mut(Arc::default()));
            message.map_or(Ok(()), |message| self.read_message(scanner, message))
        })
    }

    #[inline]
    fn read_extras(&mut self, scanner: &mut Scanner<'_>) -> Result<Extras, CodecError> {
        scanner.peek()?;
        let json = scanner.remaining();
        if let Some((extras, size)) = self.extras.iter().find_map(|known| known.repeated_in(json)) {
            scanner.advance(size);
            return Ok(extras);
        }
        let extras = Extras::scan(scanner)?;
        if extras.is_stream() {
            self.extras.rotate_right(1);
            self.extras[0] = extras.clone();
        }
        Ok(extras)
    }

    #[inline]
    fn read_message(&mut self, scanner: &mut Scanner<'_>, message: &mut Message) -> Result<(), CodecError> {
        #[inline]
        fn text<T: for<'a> From<&'a str>>(scanner: &mut Scanner<'_>) -> Result<Option<T>, CodecError> {
            Ok(scanner.string_or_skip()?.as_deref().map(T::from))
        }
        let mut encoding: Option<Text> = None;
        members!(scanner {
            "action" => message.action = u8::try_from(scanner.number_or_skip()?.unwrap_or(0)).unwrap_or(u8::MAX).into(),
            "serial" => message.serial = scanner.string_or_skip()?.map(|serial| self.serial(&serial)),
            "name" => message.name = text(scanner)?,
            "data" => message.data = match scanner.peek()? {
                b'"' => Data::text(&*scanner.string()?),
                b'n' => scanner.skip().map(|_| Data::None)?,
                _ => Data::Json(scanner.raw()?.into()),
            },
            "extras" => message.extras = self.read_extras(scanner)?,
            "version" => if scanner.peek()? == b'{' {
                members!(scanner {
                    "serial" => message.version.serial = text(scanner)?,
                    "clientId" => message.version.client_id = text(scanner)?,
                });
            } else {
                scanner.skip()?;
            },
            "id" => message.id = text(scanner)?,
            "clientId" => message.client_id = text(scanner)?,
            "timestamp" => message.timestamp = scanner.number_or_skip()?,
            "encoding" => encoding = text(scanner)?,
        });
        if let (Some(encoding), Data::Text(text)) = (encoding, &message.data) {
            message.data = match &*encoding {
                "" => return Ok(()),
                "json" => Data::Json(text.clone()),
                _ => Data::Encoded(Box::new((encoding, text.clone()))),
            };
        }
        Ok(())
    }
}
