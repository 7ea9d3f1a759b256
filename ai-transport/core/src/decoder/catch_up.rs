//! What a reader needs to know to fill a break from history.

use std::ops::Bound;

use super::{DecoderCore, Gap};
use crate::{Message, Serial};

/// Catching up from history, for a core that is fed in order.
impl DecoderCore {
    /// Where to read history from next, having read it through `read`: the first message that is
    /// open, holds a part of an unfinished event, or has not been seen.
    pub fn next_needed(&self, read: Option<&Serial>) -> Bound<Serial> {
        let after_read = read.map_or(Bound::Unbounded, Bound::Excluded);
        let open = self
            .tracks
            .open
            .range::<Serial, _>((after_read, Bound::Unbounded))
            .next()
            .map(|(serial, _)| serial);
        let parts = self.assembler.spans().filter(|span| Some(&span.last) > read).map(|span| &span.first);
        match open.into_iter().chain(parts).min() {
            Some(needed) if Some(needed) > read => Bound::Included(needed.clone()),
            Some(_) => after_read.cloned(),
            None => read.max(self.highest.as_ref()).cloned().map_or(Bound::Unbounded, Bound::Excluded),
        }
    }

    /// Where a live reader attached. It has not seen the streams that were open then, unless they
    /// have grown since, so look at the messages just before for any that it [`needs`](Self::needs).
    pub fn joined_at(&self) -> Option<&Serial> {
        self.joined_at.as_ref()
    }

    /// Whether a message from history may hold something new.
    pub fn needs(&self, message: &Message) -> bool {
        let Some(serial) = &message.serial else { return true };
        let grew_unseen = Some(serial) <= self.joined_at.as_ref()
            && message.extras.is_stream()
            && message.version.serial > self.highest;
        grew_unseen
            || Some(serial) > self.highest.as_ref()
            || self.tracks.open.contains_key(serial)
            || self.assembler.expects(message)
    }

    /// The gap to report before a message from history, if it ends a stream that was open when a
    /// live reader attached and that grew, if at all, only while the reader was away,
    /// and is too far back to have been found.
    pub fn missed_before(&mut self, message: &Message) -> Option<Gap> {
        let ended = message.extras.ends().filter(|ended| Some(*ended) <= self.joined_at.as_ref())?;
        let known = self.tracks.open.contains_key(ended) || self.tracks.is_finished(ended);
        let missed = !known && message.serial > self.highest && self.not_ours(message).is_none();
        missed.then(|| {
            self.tracks.finish(ended);
            Gap::MissingText(ended.clone())
        })
    }

    /// Takes note that history has lost messages through `serial`, the newest of their writes
    /// being `version`. Gives the gap to report, if the reader had not seen all of that.
    pub fn history_lost(&mut self, serial: &Serial, version: &Serial) -> Option<Gap> {
        let parts_held = self.assembler.spans().count();
        self.assembler.forget_stored_through(serial);
        let lost_parts = self.assembler.spans().count() < parts_held;
        let mut lost_text = false;
        while let Some(oldest) = self.tracks.open.first_key_value().filter(|(open, _)| *open <= serial) {
            let (oldest, seen) = (oldest.0.clone(), oldest.1.version.clone());
            lost_text |= seen < *version;
            self.tracks.finish(&oldest);
        }
        let lost_messages = Some(serial) > self.highest.as_ref().max(self.expired.as_ref());
        if lost_messages {
            self.expired = Some(serial.clone());
        }
        (lost_messages || lost_parts || (lost_text && Some(version) > self.highest.as_ref()))
            .then_some(Gap::Expired)
    }

    /// Takes note that history has been read through `attached_at`, the channel's newest write.
    ///
    /// Gives a gap if the reader has been further than that, as when the channel has lost its data.
    pub fn caught_up(&mut self, attached_at: Option<&Serial>) -> Option<Gap> {
        let was_ahead = self.highest.as_ref() > attached_at;
        let reported = self.expired > self.highest;
        if was_ahead {
            (self.tracks, self.assembler, self.joined_at) = Default::default();
        }
        self.highest = attached_at.cloned();
        (was_ahead && !reported).then_some(Gap::Expired)
    }
}
