//! Writes messages as JSON, alone and in the frames of Ably's protocol.

use std::sync::Arc;

use super::{Action, Data, Markers, Message, Text};
use crate::{Codec, CodecError, Encoder, KeyKind, json};

/// Writes `,"name":"text"` if there is a text.
macro_rules! member {
    ($out:ident, $name:literal, $text:expr) => {
        if let Some(text) = $text {
            json::write_between($out, concat!(",\"", $name, "\":\"").as_bytes(), text, b"\"");
        }
    };
}

#[inline]
fn begin_message(out: &mut Vec<u8>, action: Action) {
    if action == Action::Append {
        return out.extend_from_slice(br#"{"action":5"#);
    }
    out.extend_from_slice(br#"{"action":"#);
    json::write_u64(out, u8::from(action).into());
}

impl Message {
    /// The message as Ably's JSON. A JSON body is in it as a string, with `encoding` set.
    pub fn to_json(&self) -> String {
        let mut json = Vec::with_capacity(self.size() + 192);
        self.write_json(&mut json);
        json::into_string(json)
    }

    #[inline]
    fn write_json(&self, out: &mut Vec<u8>) {
        begin_message(out, self.action);
        member!(out, "serial", &self.serial);
        member!(out, "id", &self.id);
        member!(out, "name", &self.name);
        member!(out, "clientId", &self.client_id);
        member!(out, "data", (!matches!(self.data, Data::None)).then(|| self.data.as_str()));
        member!(out, "encoding", self.data.encoding());
        if let Some(timestamp) = self.timestamp {
            out.extend_from_slice(br#","timestamp":"#);
            json::write_u64(out, timestamp);
        }
        if let Some(serial) = &self.version.serial {
            out.extend_from_slice(br#","version":{"serial":"#);
            json::write_str(out, serial);
            member!(out, "clientId", &self.version.client_id);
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
    pub messages: Vec<Arc<Message>>,
}

impl Frame {
    /// Adds the JSON of a frame with these parts to `out`.
    #[inline]
    pub fn write<'a>(
        out: &mut Vec<u8>,
        channel: &str,
        msg_serial: Option<u64>,
        messages: impl IntoIterator<Item = &'a Message>,
    ) {
        write_frame(out, channel, msg_serial, messages, |out, message| message.write_json(out));
    }

    /// Adds a frame with just one event to `out`, for a program that keeps track of its streams
    /// itself. None of a [`Writer`](crate::Writer)'s rules apply, and no stream is ended.
    ///
    /// A delta is appended to the message whose serial and present length are in `append_to`, or
    /// else opens a message. Any other event is a plain publish. `encoder` lends its buffers.
    #[inline]
    pub fn write_event<E: Codec>(
        out: &mut Vec<u8>,
        channel: &str,
        msg_serial: Option<u64>,
        event: &E,
        append_to: Option<(&str, usize)>,
        encoder: &mut Encoder,
    ) -> Result<(), CodecError> {
        encoder.encode(event)?;
        write_frame(out, channel, msg_serial, encoder.drafts(), |out, draft| {
            let (stream, (body, is_json)) = (draft.key_kind == Some(KeyKind::Append), draft.body());
            let (serial, offset) = append_to.filter(|_| stream).unzip();
            match serial {
                Some(serial) => {
                    json::write_between(out, br#"{"action":5,"serial":""#, serial, br#"","name":""#);
                }
                None => out.extend_from_slice(br#"{"action":0,"name":""#),
            }
            json::write_between(out, b"", E::TABLE.name, br#"","data":""#);
            if is_json {
                json::write_between(out, b"", body, br#"","encoding":"json","extras":"#);
            } else {
                json::write_between(out, b"", body, br#"","extras":"#);
            }
            let mut places = draft.head(E::TABLE.id, &draft.headers).write(out);
            let len = stream.then(|| offset.unwrap_or(0).saturating_add(body.len()));
            Markers { latest: &draft.latest, part: None, ends: None, stream, len }.write(out, &mut places);
            out.push(b'}');
        });
        Ok(())
    }
}

#[inline]
fn write_frame<T>(
    out: &mut Vec<u8>,
    channel: &str,
    msg_serial: Option<u64>,
    messages: impl IntoIterator<Item = T>,
    mut write_message: impl FnMut(&mut Vec<u8>, T),
) {
    const OPENING: &[u8] = br#"{"action":15,"channel":""#;
    if let Some(number) = msg_serial {
        json::write_between(out, OPENING, channel, br#"","msgSerial":"#);
        json::write_u64(out, number);
    } else {
        json::write_between(out, OPENING, channel, b"\"");
    }
    out.extend_from_slice(br#","messages":["#);
    for (index, message) in messages.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_message(out, message);
    }
    out.extend_from_slice(b"]}");
}
