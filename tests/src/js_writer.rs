//! A pipe that follows the rules of Ably's JS SDK 1.0, as a peer to read and to measure against.
//!
//! It was written from the SDK's documented behaviour, and shares no code with our writer.

use std::collections::HashMap;

use ai_transport::channel::Reply;
use ai_transport::{Channel, Message, Serial};
use futures::{Stream, StreamExt};
use serde_json::{Value, json};

use crate::wire::from_value;

/// What a row of a JS codec gives for an event.
#[derive(Debug, Default)]
pub struct JsRow {
    /// The body.
    pub data: Value,
    /// `extras.ai.fields`.
    pub fields: Option<Value>,
    /// The key that it appends to.
    pub append: Option<String>,
    /// The key that it ends.
    pub ends: Option<String>,
    /// `extras.ephemeral`.
    pub ephemeral: bool,
}

/// A JS codec: its id, and its rows.
pub struct JsCodec(pub &'static str, pub fn(Value) -> Option<JsRow>);

impl JsRow {
    /// The whole event as the body, ending the key `ends` if there is one.
    pub fn whole(event: Value, ends: Option<String>) -> Self {
        Self { data: event, ends, ..Self::default() }
    }

    /// One property appended to `key`, with the others as fields.
    pub fn delta(mut event: Value, property: &str, key: String) -> Self {
        let data = event.as_object_mut().and_then(|event| event.remove(property)).unwrap_or_default();
        Self { data, fields: Some(event), append: Some(key), ..Self::default() }
    }
}

struct LiveKey {
    serial: Serial,
    text: String,
    last: Message,
    acks: Vec<Reply<()>>,
}

impl LiveKey {
    /// Waits for its appends, and repairs it with one update if any failed.
    async fn settle(self, channel: &impl Channel) -> Serial {
        if futures::future::join_all(self.acks).await.iter().any(Result::is_err) {
            let repair = Message {
                serial: Some(self.serial.clone()),
                data: Value::from(self.text).into(),
                ..self.last
            };
            channel.update(&repair).await.unwrap();
        }
        self.serial
    }
}

/// Writes every event of `source`. Each publish is awaited; appends are not, until their key ends.
pub async fn pipe(channel: &impl Channel, codec: &JsCodec, source: impl Stream<Item = Value>) {
    let (mut source, mut live) = (std::pin::pin!(source), HashMap::<String, LiveKey>::new());
    while let Some(event) = source.next().await {
        let mut message = json!({"name": "ai", "extras": {"ai": {"codec": codec.0, "type": event["type"]}}});
        let Some(row) = codec.1(event) else { continue };
        let text = row.data.as_str().unwrap_or_default().to_owned();
        message["data"] = row.data;
        if let Some(fields) = row.fields {
            message["extras"]["ai"]["fields"] = fields;
        }
        if let Some(ended) = row.ends.and_then(|key| live.remove(&key)) {
            message["extras"]["ai"]["ends"] = ended.settle(channel).await.as_str().into();
        }
        if row.append.is_some() {
            message["extras"]["ai"]["stream"] = true.into();
        }
        if row.ephemeral {
            message["extras"]["ephemeral"] = true.into();
        }
        let last = from_value(&message);
        if let Some(key) = row.append.as_ref().and_then(|key| live.get_mut(key)) {
            key.text.push_str(&text);
            key.acks.push(channel.append(&Message { serial: Some(key.serial.clone()), ..last.clone() }));
            key.last = last;
        } else {
            let serial = channel.publish(std::slice::from_ref(&last)).await.unwrap().remove(0).unwrap();
            live.extend(row.append.map(|key| (key, LiveKey { serial, text, last, acks: Vec::new() })));
        }
    }
    for key in live.into_values() {
        key.settle(channel).await;
    }
}
