//! Reads from history what a reader lacks, up to the place where it attached.
//!
//! It must stop there. A later page could hold the closer of a stream that has grown since an
//! earlier page gave it.

use std::collections::VecDeque;
use std::ops::Bound;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use crate::channel::{HistoryQuery, Page, Reply};
use crate::{Channel, ChannelError, DecoderCore, Gap, Message, Serial};

const PAGE_SIZE: usize = 256;

/// With pauses that double from the first, this is about a minute of trying.
const MAX_RETRIES: u32 = 9;
const FIRST_PAUSE: Duration = Duration::from_millis(100);

pub(super) enum Refilled {
    Message(Arc<Message>),
    Gap(Gap),
    Done,
}

pub(super) struct Refill {
    attached_at: Option<Serial>,
    /// The last message of the last page.
    read: Option<Serial>,
    more: bool,
    request: Option<Reply<Page>>,
    pause: Option<std::pin::Pin<Box<tokio::time::Sleep>>>,
    retries: u32,
    page: VecDeque<Arc<Message>>,
}

impl Refill {
    pub(super) fn new(attached_at: Option<Serial>) -> Self {
        // There is no history before the first write.
        Self { more: attached_at.is_some(), ..Self::nothing(attached_at) }
    }

    pub(super) fn nothing(attached_at: Option<Serial>) -> Self {
        Self {
            attached_at,
            read: None,
            more: false,
            request: None,
            pause: None,
            retries: 0,
            page: VecDeque::new(),
        }
    }

    pub(super) fn poll(
        &mut self,
        channel: &dyn Channel,
        core: &mut DecoderCore,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Refilled, ChannelError>> {
        loop {
            if let Some(gap) = self.page.front().and_then(|message| core.missed_before(message)) {
                return Poll::Ready(Ok(Refilled::Gap(gap)));
            }
            match self.page.pop_front() {
                Some(message) if core.needs(&message) => return Poll::Ready(Ok(Refilled::Message(message))),
                Some(_) => continue,
                None if self.more => {}
                None => {
                    return Poll::Ready(Ok(core
                        .caught_up(self.attached_at.as_ref())
                        .map_or(Refilled::Done, Refilled::Gap)));
                }
            }
            let page = ready!(self.poll_page(channel, core, cx))?;
            let last = page.messages.last().and_then(|message| message.serial.clone());
            self.more = page.more && last > self.read;
            (self.read, self.page) = (last, page.messages.into());
            if let Some(gap) = page.expired.and_then(|lost| core.history_lost(&lost.serial, &lost.version)) {
                return Poll::Ready(Ok(Refilled::Gap(gap)));
            }
        }
    }

    fn poll_page(
        &mut self,
        channel: &dyn Channel,
        core: &DecoderCore,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Page, ChannelError>> {
        loop {
            if let Some(pause) = &mut self.pause {
                ready!(pause.as_mut().poll(cx));
                self.pause = None;
            }
            let request = self.request.get_or_insert_with(|| {
                channel.history(&HistoryQuery {
                    from: core.next_needed(self.read.as_ref()),
                    until: self.attached_at.clone().map_or(Bound::Unbounded, Bound::Included),
                    newest_first: false,
                    limit: PAGE_SIZE,
                })
            });
            let outcome = ready!(request.as_mut().poll(cx));
            self.request = None;
            match outcome {
                Err(error) if error.is_transient() && self.retries < MAX_RETRIES => {
                    tracing::warn!(code = error.code, "reading history failed, and will be tried again");
                    self.pause = Some(Box::pin(tokio::time::sleep(FIRST_PAUSE * (1 << self.retries))));
                    self.retries += 1;
                }
                outcome => {
                    self.retries = 0;
                    return Poll::Ready(outcome);
                }
            }
        }
    }
}
