//! Messages as JSON, alone and in the frames of Ably's protocol.

use std::borrow::Cow;

use super::{Data, Extras, Message, Serial, Text};
use crate::CodecError;
use crate::json::{self, Scanner};

/// The protocol's action for a frame of messages.
const MESSAGE_FRAME: u64 = 15;

/// How many streams can interleave on a connection with the extras of each read only once.
const RECENT_EXTRAS: usize = 4;

impl Message {
    /// The message as Ably's JSON. A JSON body is in it as a string, with `encoding` set.
    pub fn to_json(&self) -> String {
        let mut json = Vec::with_capacity(self.size() + 192);
        self.write_json(&mut json);
        json::into_string(json)
    }

    /// Reads Ably's JSON. A JSON body may also stand in it as it is.
    pub fn from_json(json: &str) -> Result<Self, CodecError> {
        let json = json::well_formed(json);
        let (mut scanner, mut message) = (Scanner::new(&json), Self::default());
        Recent::default().read_message(&mut scanner, &mut message)?;
        scanner.finish().map(|()| message)
    }

    #[inline]
    fn write_json(&self, out: &mut Vec<u8>) {
        macro_rules! member {
            ($name:literal, $text:expr) => {
                if let Some(text) = $text {
                    out.extend_from_slice(concat!(",\"", $name, "\":").as_bytes());
                    json::write_str(out, text);
                }
            };
        }
        out.extend_from_slice(br#"{"action":"#);
        match u8::from(self.action) {
            digit @ 0..10 => out.push(b'0' + digit),
            number => json::write_u64(out, number.into()),
        }
        member!("serial", &self.serial);
        member!("id", &self.id);
        member!("name", &self.name);
        member!("clientId", &self.client_id);
        member!("data", (!matches!(self.data, Data::None)).then(|| self.data.as_str()));
        member!("encoding", self.data.encoding());
        if let Some(timestamp) = self.timestamp {
            out.extend_from_slice(br#","timestamp":"#);
            json::write_u64(out, timestamp);
        }
        if let Some(serial) = &self.version.serial {
            out.extend_from_slice(br#","version":{"serial":"#);
            json::write_str(out, serial);
            member!("clientId", &self.version.client_id);
            out.push(b'}');
        }
        if !self.extras.is_absent() {
            out.extend_from_slice(br#","extras":"#);
            self.extras.write_json(out);
        }
        out.push(b'}');
    }
}

/// A `MESSAGE` frame of Ably's realtime protocol.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Frame {
    /// The channel's name.
    pub channel: Text,
    /// The frame's number on its connection, which its acknowledgement quotes.
    pub msg_serial: Option<u64>,
    /// What it carries.
    pub messages: Vec<Message>,
}

impl Frame {
    /// Adds the JSON of a frame with these parts to `out`.
    #[inline]
    pub fn write(out: &mut Vec<u8>, channel: &str, msg_serial: Option<u64>, messages: &[Message]) {
        out.extend_from_slice(br#"{"action":15,"channel":"#);
        json::write_str(out, channel);
        if let Some(number) = msg_serial {
            out.extend_from_slice(br#","msgSerial":"#);
            json::write_u64(out, number);
        }
        out.extend_from_slice(br#","messages":["#);
        for (index, message) in messages.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            message.write_json(out);
        }
        out.extend_from_slice(b"]}");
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
        let (mut scanner, mut action, mut channel) = (Scanner::new(json), None, None);
        scanner.object(|scanner, name| {
            match &*name {
                "action" => action = scanner.number_or_skip()?,
                "channel" => channel = scanner.string_or_skip()?,
                "msgSerial" => frame.msg_serial = scanner.number_or_skip()?,
                "messages" if scanner.peek()? == b'[' => scanner.array(|scanner| {
                    recent.read_message(scanner, frame.messages.push_mut(Message::default()))
                })?,
                _ => _ = scanner.skip()?,
            }
            Ok(())
        })?;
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
        scanner.object(|scanner, name| {
            match &*name {
                "action" => {
                    let number = scanner.number_or_skip()?.unwrap_or(0);
                    message.action = u8::try_from(number).unwrap_or(u8::MAX).into();
                }
                "serial" => message.serial = scanner.string_or_skip()?.map(|serial| self.serial(&serial)),
                "id" => message.id = text(scanner)?,
                "name" => message.name = text(scanner)?,
                "clientId" => message.client_id = text(scanner)?,
                "timestamp" => message.timestamp = scanner.number_or_skip()?,
                "encoding" => encoding = text(scanner)?,
                "extras" => message.extras = self.read_extras(scanner)?,
                "data" => {
                    message.data = match scanner.peek()? {
                        b'"' => Data::text(&*scanner.string()?),
                        b'n' => scanner.skip().map(|_| Data::None)?,
                        _ => Data::Json(scanner.raw()?.into()),
                    }
                }
                "version" if scanner.peek()? == b'{' => scanner.object(|scanner, name| {
                    match &*name {
                        "serial" => message.version.serial = text(scanner)?,
                        "clientId" => message.version.client_id = text(scanner)?,
                        _ => _ = scanner.skip()?,
                    }
                    Ok(())
                })?,
                _ => _ = scanner.skip()?,
            }
            Ok(())
        })?;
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
