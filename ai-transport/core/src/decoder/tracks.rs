//! What a decoder remembers of each message: enough to tell new text from old, but not the text.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::Serial;

/// Four pipes' worth of live streams. Past it the oldest is forgotten.
pub(super) const MAX_OPEN: usize = 4096;

/// How many finished messages are remembered, to drop repeats of them.
const MAX_FINISHED: usize = 4096;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Track {
    #[serde(rename = "v")]
    pub(super) version: Serial,
    /// How many bytes of its body have been delivered.
    #[serde(rename = "o")]
    pub(super) offset: usize,
    /// The CRC-32 of those bytes, unless some never came.
    #[serde(rename = "c")]
    pub(super) checksum: Option<u32>,
    /// For an `update` row, whose event is also in its extras: their CRC-32.
    #[serde(rename = "x", default, skip_serializing_if = "Option::is_none")]
    pub(super) extras_checksum: Option<u32>,
}

#[derive(Debug, Default)]
pub(super) struct Tracks {
    pub(super) open: BTreeMap<Serial, Track>,
    /// `None` for a message whose closer came first.
    finished: HashMap<Serial, Option<Track>>,
    finished_order: VecDeque<Serial>,
    /// The newest open message that had to be forgotten.
    pub(super) forgotten: Option<Serial>,
}

impl Tracks {
    #[inline]
    pub(super) fn get_mut(&mut self, serial: &Serial) -> Option<&mut Track> {
        self.open.get_mut(serial).or_else(|| self.finished.get_mut(serial)?.as_mut())
    }

    pub(super) fn is_finished(&self, serial: &Serial) -> bool {
        self.finished.contains_key(serial)
    }

    pub(super) fn add(&mut self, serial: &Serial, track: Track, open: bool) {
        if !open || self.is_finished(serial) {
            return self.add_finished(serial, Some(track));
        }
        self.open.insert(serial.clone(), track);
        if self.open.len() > MAX_OPEN {
            self.forgotten = self.open.pop_first().map(|(oldest, _)| oldest).max(self.forgotten.take());
        }
    }

    #[inline]
    pub(super) fn finish(&mut self, serial: &Serial) {
        let track = self.open.remove(serial);
        if track.is_some() || !self.is_finished(serial) {
            self.add_finished(serial, track);
        }
    }

    fn add_finished(&mut self, serial: &Serial, track: Option<Track>) {
        if self.finished.insert(serial.clone(), track).is_none() {
            self.finished_order.push_back(serial.clone());
        }
        if self.finished_order.len() > MAX_FINISHED
            && let Some(oldest) = self.finished_order.pop_front()
        {
            self.finished.remove(&oldest);
        }
    }
}
