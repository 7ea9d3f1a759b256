//! A channel that does what Ably is documented to do, and no more: unlike the `Hub`, it knows
//! nothing of `extras.ai.len`.

use std::collections::{HashMap, HashSet};
use std::future::ready;
use std::ops::RangeBounds;
use std::sync::{Arc, Mutex};

use ai_transport::channel::{HistoryQuery, Notice, Page, Reply, Subscription};
use ai_transport::{Action, Channel, ChannelError, Data, Limits, Message, Serial, Text, code};
use futures::StreamExt;
use futures::channel::mpsc;

/// The model. Clones share the channel.
#[derive(Clone)]
pub struct AblyModel {
    limits: Limits,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    clock: u64,
    head: Option<Serial>,
    stored: Vec<Message>,
    ids: HashMap<Text, Serial>,
    subscribers: Vec<(mpsc::UnboundedSender<Notice>, HashSet<Serial>)>,
    writes: Vec<Message>,
    /// Every so many appends are delivered as a whole update.
    whole_every: Option<u64>,
    appends_disabled: bool,
}

impl State {
    fn next_serial(&mut self) -> Serial {
        self.clock += 1;
        let serial = Serial::from(format!("{:014}-000@abcdefghij:000", 1_767_225_600_000 + self.clock));
        self.head = Some(serial.clone());
        serial
    }

    fn deliver(&mut self, write: &Message, whole: &Message) {
        let as_whole = self.whole_every.is_some_and(|every| self.clock.is_multiple_of(every));
        let (write, whole) = (Arc::new(write.clone()), Arc::new(whole.clone()));
        self.subscribers.retain_mut(|(notices, given)| {
            let first = given.insert(write.serial.clone().unwrap());
            notices
                .unbounded_send(Notice::Message(if first || as_whole {
                    whole.clone()
                } else {
                    write.clone()
                }))
                .is_ok()
        });
    }
}

impl AblyModel {
    /// An empty channel with these limits.
    pub fn new(limits: Limits) -> Self {
        Self { limits, state: Arc::default() }
    }

    /// Delivers about one append in `every` as an update, as Ably may at any time.
    #[must_use]
    pub fn with_whole_updates(self, every: u64) -> Self {
        self.state.lock().unwrap().whole_every = Some(every);
        self
    }

    /// As a namespace without the `mutableMessages` rule.
    #[must_use]
    pub fn without_appends(self) -> Self {
        self.state.lock().unwrap().appends_disabled = true;
        self
    }

    /// Every write that reached it, as it was sent. A publish has the serial that it was given.
    pub fn writes(&self) -> Vec<Message> {
        self.state.lock().unwrap().writes.clone()
    }

    /// What history holds.
    pub fn stored(&self) -> Vec<Message> {
        self.state.lock().unwrap().stored.clone()
    }

    fn check_size(&self, size: usize) -> Result<(), ChannelError> {
        if size > self.limits.max_message_size {
            return Err(ChannelError::new(code::TOO_LARGE, 413, format!("{size} bytes")));
        }
        Ok(())
    }

    fn create(&self, messages: &[Message]) -> Result<Vec<Option<Serial>>, ChannelError> {
        self.check_size(messages.iter().map(Message::size).sum())?;
        for (index, id) in messages.iter().filter_map(|message| message.id.as_ref()).enumerate() {
            let base = messages[0].id.as_ref().and_then(|first| first.strip_suffix(":0"));
            if messages.len() > 1 && base.is_none_or(|base| **id != format!("{base}:{index}")) {
                return Err(ChannelError::new(40031, 400, "the ids of a batch must be base:0, base:1, ..."));
            }
        }
        if messages.iter().any(|message| message.extras.is_ephemeral() != messages[0].extras.is_ephemeral()) {
            return Err(ChannelError::new(40000, 400, "a batch is all ephemeral or not at all"));
        }
        let state = &mut *self.state.lock().unwrap();
        let create = |message: &Message| {
            if let Some(serial) = message.id.as_ref().and_then(|id| state.ids.get(id)) {
                return Some(serial.clone());
            }
            let mut message = Message { serial: Some(state.next_serial()), ..message.clone() };
            state.writes.push(message.clone());
            state.ids.extend(message.id.clone().zip(message.serial.clone()));
            message.version.serial.clone_from(&message.serial);
            state.deliver(&message, &message);
            state.stored.extend((!message.extras.is_ephemeral()).then(|| message.clone()));
            message.serial
        };
        Ok(messages.iter().map(create).collect())
    }

    fn mutate(&self, action: Action, write: &Message) -> Result<(), ChannelError> {
        let state = &mut *self.state.lock().unwrap();
        state.writes.push(Message { action, ..write.clone() });
        if state.appends_disabled {
            return Err(ChannelError::new(code::APPENDS_DISABLED, 400, "mutations are not enabled"));
        }
        let position = state.stored.binary_search_by(|stored| stored.serial.cmp(&write.serial));
        let position = position.map_err(|_| ChannelError::new(code::NOT_FOUND, 404, "no such message"))?;
        let mut whole = Message { action: Action::Update, ..state.stored[position].clone() };
        whole.name = write.name.clone().or(whole.name);
        if !write.extras.is_absent() {
            whole.extras = write.extras.clone();
        }
        whole.data = match (action, &whole.data, &write.data) {
            (Action::Append, Data::Text(old), Data::Text(new)) => Data::text(format!("{old}{new}")),
            (Action::Append, ..) => return Err(ChannelError::new(code::INVALID_DATA, 400, "not text")),
            (_, old, Data::None) => old.clone(),
            (_, _, new) => new.clone(),
        };
        self.check_size(whole.size())?;
        whole.version.serial = Some(state.next_serial());
        let fragment = Message { action, data: write.data.clone(), ..whole.clone() };
        state.deliver(if action == Action::Append { &fragment } else { &whole }, &whole);
        state.stored[position] = whole;
        Ok(())
    }
}

impl Channel for AblyModel {
    fn limits(&self) -> Limits {
        self.limits
    }

    fn publish(&self, messages: &[Message]) -> Reply<Vec<Option<Serial>>> {
        Box::pin(ready(self.create(messages)))
    }

    fn append(&self, message: &Message) -> Reply<()> {
        Box::pin(ready(self.mutate(Action::Append, message)))
    }

    fn update(&self, message: &Message) -> Reply<()> {
        Box::pin(ready(self.mutate(Action::Update, message)))
    }

    fn subscribe(&self) -> Reply<Subscription> {
        let (sender, notices) = mpsc::unbounded();
        let mut state = self.state.lock().unwrap();
        state.subscribers.push((sender, HashSet::new()));
        Box::pin(ready(Ok(Subscription {
            attached_at: state.head.clone(),
            notices: Box::pin(notices.map(Ok)),
        })))
    }

    fn history(&self, query: &HistoryQuery) -> Reply<Page> {
        let state = self.state.lock().unwrap();
        let bounds = (query.from.as_ref(), query.until.as_ref());
        let mut found: Vec<_> =
            state.stored.iter().filter(|stored| bounds.contains(stored.serial.as_ref().unwrap())).collect();
        if query.newest_first {
            found.reverse();
        }
        let messages = found.iter().take(query.limit).map(|message| Arc::new((*message).clone())).collect();
        Box::pin(ready(Ok(Page { messages, more: found.len() > query.limit, expired: None })))
    }
}
