//! When to try a write again, and when to stop.

use std::time::Duration;

use crate::ChannelError;

/// Ably remembers an idempotency id for two minutes, so a later resend could be applied twice.
const GIVE_UP_AFTER: Duration = Duration::from_mins(1);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub(super) struct Retry {
    began: Duration,
    failures: u32,
    pub(super) not_before: Duration,
}

impl Retry {
    #[inline]
    pub(super) fn begin(&mut self, now: Duration) {
        *self = Self { began: now, ..Self::default() };
    }

    pub(super) fn is_worthwhile(&self, error: &ChannelError, now: Duration) -> bool {
        error.is_transient() && now.saturating_sub(self.began) < GIVE_UP_AFTER
    }

    /// The first retry is at once, unless the channel asked for a lower rate.
    pub(super) fn back_off(&mut self, rate_limited: bool, now: Duration) {
        let pause = FIRST_PAUSE.saturating_mul(1 << self.failures.min(8)).min(LONGEST_PAUSE);
        self.not_before = if self.failures == 0 && !rate_limited { now } else { now + pause };
        self.failures += 1;
    }
}
