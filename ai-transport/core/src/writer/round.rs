//! Picks the next round: one batch of publishes, or at most one append to each stream.

use std::sync::Arc;
use std::time::Duration;

use super::WriteKind;
use super::Writer;
use super::flight::{Mutation, Publish};
use super::item::{Content, Growth, Item, ItemIndex, Open, Role, StreamId};
use crate::wire::Markers;
use crate::{Action, Data, Message, Serial};

/// Whether a delta can be appended to its stream's message.
enum Appendable {
    Now,
    At(Duration),
    No,
}

/// A message of the batch being put together. Later ones decide whether it stays open.
struct Planned {
    item: Item,
    /// `None` for a piece that is not the item's last.
    index: Option<ItemIndex>,
    ends: Option<Serial>,
    opens: Option<StreamId>,
    seals: u64,
}

impl Writer {
    /// Puts the next round in flight. If all that is queued must wait, says until when.
    #[inline]
    pub(super) fn plan_round(&mut self, now: Duration) -> Option<Duration> {
        let wait = self.plan_mutations(now);
        if self.flight.is_empty() && !self.queue.indexes().is_empty() {
            self.plan_batch(now);
        }
        wait.filter(|_| self.flight.is_empty())
    }

    /// The message that `item` can join, now or later.
    #[inline]
    pub(super) fn joinable(&self, item: &Item) -> Option<&Open> {
        let open = self.queue.streams[item.stream?].open.as_ref()?;
        let growth = open.growth.as_ref()?;
        let same = item.role == Role::Delta && item.ends.is_none() && Arc::ptr_eq(&growth.shape, &item.shape);
        let fits =
            item.overhead + growth.text.len() + item.body().len() <= self.queue.limits.max_message_size;
        // Readers pass over a write that adds no text, so it cannot bring them new fields.
        let is_seen = !item.body().is_empty() || item.latest == growth.latest;
        (same && fits && is_seen && growth.seals == self.seals).then_some(open)
    }

    #[inline]
    fn appendable(&self, item: &Item, now: Duration) -> Appendable {
        match self.joinable(item).and_then(|open| open.growth.as_ref()) {
            Some(growth) if growth.next_append <= now => Appendable::Now,
            // A stored event does not wait for the timer: the text goes with it, as a new message.
            Some(growth) if self.queue.seals_waiting == 0 => Appendable::At(growth.next_append),
            _ => Appendable::No,
        }
    }

    /// The message that the `update` row in `item` can replace.
    fn updatable(&self, item: &Item) -> Option<&Open> {
        let open = self.queue.streams[item.stream?].open.as_ref()?;
        let one_end = item.ends.is_none() || (item.ends == item.stream && open.ends.is_none());
        (item.role == Role::Update && one_end && !open.retired).then_some(open)
    }

    /// Says when the first append that is not yet due will be.
    #[inline]
    fn plan_mutations(&mut self, now: Duration) -> Option<Duration> {
        let (pass, mut wait) = (self.flight.next_pass(), None::<Duration>);
        for index in self.queue.indexes() {
            let Some(item) = self.queue.get(index) else { continue };
            let Some(stream) = item.stream.filter(|_| item.can_be_passed()) else {
                if self.flight.is_empty() && wait.is_none() {
                    self.plan_update(index);
                }
                break;
            };
            if self.queue.streams[stream].passed == pass {
                continue;
            }
            match self.appendable(item, now) {
                // It would change nothing, so it has as good as landed.
                Appendable::Now | Appendable::At(_) if item.body().is_empty() => {
                    if self.queue.last_item == Some(index) {
                        self.landed = self.joinable(item).map(|open| open.serial.clone());
                    }
                    self.queue.take(index);
                    continue;
                }
                Appendable::Now => _ = self.plan_append(index, stream, now),
                Appendable::At(time) => wait = Some(wait.map_or(time, |wait| wait.min(time))),
                // The oldest write picks the kind of round, so that neither kind can starve.
                Appendable::No if self.flight.is_empty() => break,
                Appendable::No => {}
            }
            self.queue.streams[stream].passed = pass;
            if self.outbox.len() >= self.batch_size {
                break;
            }
        }
        wait
    }

    #[inline]
    fn plan_append(&mut self, index: ItemIndex, stream: StreamId, now: Duration) -> Option<()> {
        let item = self.queue.take(index)?;
        let open = self.queue.streams[stream].open.as_mut()?;
        let growth = open.growth.as_mut()?;
        if growth.latest != item.latest {
            growth.latest.clone_from(&item.latest);
            let markers = Markers {
                latest: &item.latest,
                part: None,
                ends: open.ends.as_ref(),
                stream: true,
                len: Some(0),
            };
            growth.extras = item.shape.envelope.extras(markers);
        }
        growth.text.push_str(item.body());
        growth.next_append = now + self.queue.limits.append_interval;
        self.outbox.push(Message {
            action: Action::Append,
            serial: Some(open.serial.clone()),
            name: Some(self.queue.name.clone()),
            data: Data::text(item.body()),
            extras: growth.extras.with_text_len(growth.text.len()),
            ..Message::default()
        });
        self.flight.mutations.push(Mutation::new(WriteKind::Append, index, item));
        Some(())
    }

    fn plan_update(&mut self, index: ItemIndex) -> Option<()> {
        let open = self.updatable(self.queue.get(index)?)?;
        let (serial, predecessor) = (open.serial.clone(), open.ends.clone());
        let item = self.queue.take(index)?;
        self.queue.streams[item.stream?].open.as_mut()?.growth = None;
        let ends = if item.ends.is_some() { Some(&serial) } else { predecessor.as_ref() };
        let mut message = self.message(&item, ends, true, None);
        (message.action, message.serial) = (Action::Update, Some(serial));
        self.outbox.push(message);
        self.flight.mutations.push(Mutation::new(WriteKind::Update, index, item));
        Some(())
    }

    fn message(&self, item: &Item, ends: Option<&Serial>, stream: bool, len: Option<usize>) -> Message {
        let (data, part) = match &item.content {
            Content::Growing { .. } => (Data::text(item.body()), None),
            Content::Fixed(fixed) => (fixed.0.clone(), fixed.1.as_deref()),
        };
        let extras = item.shape.envelope.extras(Markers { latest: &item.latest, part, ends, stream, len });
        Message { name: Some(self.queue.name.clone()), data, extras, ..Message::default() }
    }

    fn plan_batch(&mut self, now: Duration) {
        let (pass, mut left_behind) = (self.flight.next_pass(), false);
        let (mut batch, mut room) = (Vec::<Planned>::new(), self.queue.limits.max_message_size);
        for index in self.queue.indexes() {
            let Some(item) = self.queue.get(index) else { continue };
            if let Some(stream) = item.stream.filter(|_| item.can_be_passed()) {
                if self.queue.streams[stream].passed == pass
                    || !matches!(self.appendable(item, now), Appendable::No)
                {
                    (self.queue.streams[stream].passed, left_behind) = (pass, true);
                    continue;
                }
            } else if left_behind || self.awaits_update(item) {
                break;
            }
            let size = item.overhead + item.body().len();
            let is_ephemeral = |item: &Item| item.role == Role::Ephemeral;
            if let Some(first) = batch.first()
                && (size > room
                    || batch.len() >= self.batch_size
                    || is_ephemeral(&first.item) != is_ephemeral(item))
            {
                break;
            }
            if size > room {
                if let Some(piece) = self.cut(index, room) {
                    self.plan(&mut batch, piece, None);
                }
                break;
            }
            room -= size;
            if let Some(item) = self.queue.take(index) {
                self.plan(&mut batch, item, Some(index));
            }
        }
        for planned in batch {
            self.launch(planned);
        }
    }

    /// Whether `item` replaces a message, which is a round of its own.
    fn awaits_update(&self, item: &Item) -> bool {
        let in_batch = item.stream.is_some_and(|stream| self.queue.streams[stream].planned.is_some());
        item.role == Role::Update && (in_batch || self.updatable(item).is_some())
    }

    /// Takes as much of a delta as fills one message.
    fn cut(&mut self, index: ItemIndex, room: usize) -> Option<Item> {
        let item = self.queue.slot(index)?.as_mut()?;
        let piece = item.body();
        let piece = Data::text(&piece[..piece.floor_char_boundary(room - item.overhead)]);
        if let Content::Growing { sent, .. } = &mut item.content {
            *sent += piece.as_str().len();
        }
        let (shape, latest) = (item.shape.clone(), item.latest.clone());
        Some(Item {
            role: Role::Lone,
            ends: None,
            content: Content::fixed(piece, None),
            shape,
            latest,
            ..*item
        })
    }

    fn plan(&mut self, batch: &mut Vec<Planned>, item: Item, index: Option<ItemIndex>) {
        let (mut ends, mut opens) = (None, None);
        if let Some(ended) = item.ends {
            ends = self.close(batch, ended);
            self.queue.streams.remove(ended);
        }
        if let Some(stream) = item.stream.filter(|stream| Some(*stream) != item.ends) {
            if let (Some(_), Some(own)) = (&ends, &mut self.queue.streams[stream].open) {
                // A message has one `ends`. The stream's next one will name this.
                own.retire();
            } else {
                ends = self.close(batch, stream).or(ends);
                if matches!(item.role, Role::Delta | Role::Open | Role::Update) {
                    (opens, self.queue.streams[stream].planned) = (Some(stream), Some(batch.len()));
                }
            }
        }
        self.seals += u64::from(item.role.seals());
        batch.push(Planned { item, index, ends, opens, seals: self.seals });
    }

    /// Closes a stream's message, and gives its serial if readers have it as open.
    fn close(&mut self, batch: &mut [Planned], stream: StreamId) -> Option<Serial> {
        let stream = &mut self.queue.streams[stream];
        if let Some(position) = stream.planned.take() {
            batch[position].opens = None;
        }
        stream.open.take().map(|open| open.serial)
    }

    fn launch(&mut self, Planned { item, index, ends, opens, seals }: Planned) {
        if let Some(stream) = opens {
            self.queue.streams[stream].planned = None;
        }
        let opens = opens.filter(|_| item.role != Role::Delta || seals == self.seals);
        let has_len = opens.is_some()
            && item.role != Role::Update
            && !matches!(&item.content, Content::Fixed(fixed) if matches!(fixed.0, Data::Json(_)));
        let message = self.message(&item, ends.as_ref(), opens.is_some(), has_len.then(|| item.body().len()));
        let event = item.event;
        let growth = opens.filter(|_| item.role == Role::Delta).map(|_| Growth {
            text: item.body().to_owned(),
            shape: item.shape,
            latest: item.latest,
            extras: message.extras.clone(),
            seals,
            next_append: Duration::ZERO,
        });
        self.outbox.push(message);
        let opens =
            opens.map(|stream| (stream, Open { serial: Serial::default(), ends, retired: false, growth }));
        self.flight.publishes.push(Publish { index, event, opens });
    }
}
