//! The rules of one channel: what it accepts, in what order, and who hears of it.

use std::ops::Bound;
use std::sync::{Arc, Mutex};

use super::log::{Evicted, Log};
use super::recent::Recent;
use super::stamp::{Clock, Stamp};
use super::subscriber::Subscribers;
use crate::channel::{Expired, HistoryQuery, Page};
use crate::{Action, ChannelError, Data, Message, Serial, Text, Version, code, lock};

/// A page of history stops at the message that takes it past this.
const MAX_PAGE_BYTES: usize = 1 << 20;

/// The newest ephemeral messages of the whole hub, by channel and id. A resend comes soon after the first.
pub(super) type EphemeralIds = Mutex<Recent<Stamp, { 1 << 14 }>>;

/// Who writes, and under what rules.
pub(super) struct Author<'a> {
    pub(super) client_id: Option<&'a Text>,
    pub(super) max_size: usize,
    pub(super) clock: &'a Clock,
    pub(super) ephemeral_ids: &'a EphemeralIds,
}

impl Author<'_> {
    #[inline]
    fn check_size(&self, size: usize) -> Result<(), ChannelError> {
        if size <= self.max_size {
            return Ok(());
        }
        let reason = format_args!("the write comes to {size} bytes, and the limit is {}", self.max_size);
        Err(ChannelError::new(code::TOO_LARGE, 413, reason))
    }
}

#[derive(Debug)]
pub(super) struct State {
    pub(super) name: Text,
    pub(super) log: Log,
    pub(super) subscribers: Subscribers,
    /// The newest write, once any has been stored.
    pub(super) head: Option<Stamp>,
    /// Since when the hub has known the channel. A serial from before is of a history it never had.
    known_since: Option<Stamp>,
}

impl State {
    pub(super) fn new(name: Text, evicted: Option<Evicted>, now: Stamp) -> Self {
        let mut log = Log::default();
        log.evicted = evicted;
        Self {
            name,
            log,
            subscribers: Subscribers::default(),
            head: evicted.map(|evicted| evicted.version),
            known_since: evicted.is_none().then_some(now),
        }
    }

    pub(super) fn publish(
        &mut self,
        messages: &[Message],
        author: &Author<'_>,
    ) -> Result<Vec<Option<Serial>>, ChannelError> {
        let stamped = |message: &Message| Message {
            action: Action::Create,
            client_id: author.client_id.cloned(),
            version: Version::default(),
            ..message.clone()
        };
        let messages: Vec<_> = messages.iter().map(stamped).collect();
        author.check_size(messages.iter().map(Message::size).sum())?;
        Ok(messages.into_iter().map(|message| Some(self.create(message, author))).collect())
    }

    fn create(&mut self, mut message: Message, author: &Author<'_>) -> Serial {
        let ephemeral = message.extras.is_ephemeral();
        let earlier = message.id.as_ref().and_then(|id| {
            if ephemeral { lock(author.ephemeral_ids).get((&self.name, id)) } else { self.log.stamp_of(id) }
        });
        if let Some(stamp) = earlier {
            return stamp.serial();
        }
        let stamp = author.clock.next();
        let serial = stamp.serial();
        (message.serial, message.version.serial) = (Some(serial.clone()), Some(serial.clone()));
        message.timestamp = Some(stamp.millis());
        let message = Arc::new(message);
        if ephemeral {
            self.head = self.head.map(|_| stamp);
            if let Some(id) = &message.id {
                lock(author.ephemeral_ids).insert((&self.name, id), stamp);
            }
            self.subscribers.deliver_ephemeral(&message);
        } else {
            self.head = Some(stamp);
            self.log.push(stamp, message);
            self.subscribers.deliver(self.log.entry(self.log.len() - 1));
        }
        serial
    }

    /// Applies an append, an update or a delete.
    #[inline]
    pub(super) fn mutate(
        &mut self,
        action: Action,
        write: &Message,
        author: &Author<'_>,
    ) -> Result<(), ChannelError> {
        let position = write.serial.as_ref().and_then(|serial| self.log.position(serial));
        let found = position.and_then(|position| Some((position, self.log.entry(position)?)));
        let Some((position, entry)) = found.filter(|(_, entry)| entry.last.action != Action::Delete) else {
            return Err(ChannelError::new(
                code::NOT_FOUND,
                404,
                "the message does not exist, or no longer does",
            ));
        };
        let (text, given) = (entry.text(), write.data.as_str());
        let mut extras =
            if write.extras.is_absent() { entry.last.extras.clone() } else { write.extras.clone() };
        let last_writer = if entry.last.action == Action::Create {
            &entry.last.client_id
        } else {
            &entry.last.version.client_id
        };
        let interrupted = last_writer.as_ref() != author.client_id;
        let (mut data, mut kept) = (write.data.clone(), 0);
        match (action, write.extras.text_len()) {
            (Action::Append, _)
                if !matches!((&entry.last.data, &data), (Data::Text(_) | Data::None, Data::Text(_))) =>
            {
                return Err(ChannelError::new(
                    code::INVALID_DATA,
                    400,
                    "only text can be appended, and only to text",
                ));
            }
            // Readers see only who wrote last, so this writer must not vouch for another's text.
            (Action::Append, Some(_)) if interrupted => {
                return Err(ChannelError::new(code::CONFLICT, 409, "another client has changed the message"));
            }
            // It has been applied already, or repaired.
            (Action::Append, Some(len)) if len == text.len() && text.ends_with(given) => return Ok(()),
            (Action::Update, Some(_)) if text == given && !interrupted => return Ok(()),
            (Action::Append, Some(len)) if len != text.len() + given.len() => {
                let end = text.len() + given.len();
                return Err(ChannelError::new(
                    code::CONFLICT,
                    409,
                    format_args!("the append would end at {end}, not at its `len` of {len}"),
                ));
            }
            (Action::Append, Some(_)) => kept = text.len(),
            (Action::Append, None) => {
                (kept, extras) = (text.len(), extras.with_text_len(text.len() + given.len()));
            }
            (Action::Update, _) if data == Data::None => data = entry.snapshot().data.clone(),
            (Action::Update, None) => extras = extras.without_text_len(),
            _ => {}
        }
        let mut message = Message {
            action,
            serial: entry.last.serial.clone(),
            version: Version { serial: None, client_id: author.client_id.cloned() },
            id: entry.last.id.clone(),
            name: write.name.clone().or_else(|| entry.last.name.clone()),
            client_id: entry.last.client_id.clone(),
            timestamp: entry.last.timestamp,
            data,
            extras,
        };
        author.check_size(kept + message.size())?;
        let version = author.clock.next();
        message.version.serial = Some(version.serial());
        self.head = Some(version);
        self.log.change(position, version, Arc::new(message));
        self.subscribers.deliver(self.log.entry(position));
        Ok(())
    }

    pub(super) fn history(&self, query: &HistoryQuery) -> Page {
        let mut entries = self.log.entries(self.log.between(query.from.as_ref(), query.until.as_ref()));
        let (mut messages, mut bytes) = (Vec::new(), 0);
        while messages.len() < query.limit.max(1) && bytes < MAX_PAGE_BYTES {
            let Some(entry) = (if query.newest_first { entries.next_back() } else { entries.next() }) else {
                break;
            };
            bytes += entry.text().len();
            messages.push(entry.snapshot());
        }
        let from_elsewhere = |since: &Stamp| match &query.from {
            Bound::Included(from) | Bound::Excluded(from) => *from < since.serial(),
            Bound::Unbounded => false,
        };
        let unknown = self.known_since.filter(from_elsewhere).map(|stamp| Evicted { stamp, version: stamp });
        let expired = self.log.evicted.or(unknown);
        let expired =
            expired.map(|lost| Expired { serial: lost.stamp.serial(), version: lost.version.serial() });
        Page { messages, more: entries.len() > 0, expired }
    }
}
