//! Watches a response body on its way into the parser, for what that would not notice.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_core::Stream;

use super::SseError;
use crate::BoxError;

/// Some servers begin a line so to report a failure, and others just write its JSON. A parser
/// takes either for an unknown field, and drops it.
const ERROR_FIELD: &[u8] = b"error:";

/// How much of such a report is worth waiting for.
const MAX_REPORT: usize = 4096;

/// The parser has no limit of its own, so what goes into it is counted on the way.
#[derive(Default)]
pub(super) struct Meter {
    pub(super) limit: AtomicUsize,
    /// The chunk being parsed, unless an event has ended in it.
    pub(super) current: AtomicUsize,
    /// The chunks since then, in which none has.
    pub(super) held: AtomicUsize,
}

pub(super) struct Body<S> {
    chunks: Option<Pin<Box<S>>>,
    meter: Arc<Meter>,
    /// How much of [`ERROR_FIELD`] the current line is so far, unless it has begun otherwise.
    matched: Option<usize>,
    report: Option<Vec<u8>>,
}

impl<S> Body<S> {
    pub(super) fn new(chunks: S, meter: Arc<Meter>) -> Self {
        Self { chunks: Some(Box::pin(chunks)), meter, matched: Some(0), report: None }
    }

    /// Where in `chunk` a report of a failure begins.
    fn find_report(&mut self, chunk: &[u8]) -> Option<usize> {
        let mut at = 0;
        loop {
            match (self.matched, *chunk.get(at)?) {
                (Some(0), b'{') => return Some(at),
                (Some(matched), byte) if byte == ERROR_FIELD[matched] => {
                    (self.matched, at) = (Some(matched + 1), at + 1);
                    if matched + 1 == ERROR_FIELD.len() {
                        return Some(at);
                    }
                }
                _ => {
                    let line_end = memchr::memchr(b'\n', &chunk[at..]);
                    self.matched = line_end.map(|_| 0);
                    at += line_end? + 1;
                }
            }
        }
    }
}

impl<S: Stream<Item = Result<B, X>>, B: Into<Bytes>, X: Into<BoxError>> Stream for Body<S> {
    type Item = Result<Bytes, SseError>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        let (parsed, limit) = (this.meter.current.swap(0, Relaxed), this.meter.limit.load(Relaxed));
        if this.meter.held.fetch_add(parsed, Relaxed) + parsed > limit {
            return Poll::Ready(Some(Err(SseError::TooLarge { limit })));
        }
        loop {
            if let Some(report) = &this.report {
                let text = String::from_utf8_lossy(&report[..report.len().min(MAX_REPORT)]).replace('\r', "");
                let paragraph = text.split_once("\n\n").map(|(first, _)| first);
                if paragraph.is_some() || report.len() >= MAX_REPORT || this.chunks.is_none() {
                    return Poll::Ready(Some(Err(SseError::Reported(
                        paragraph.unwrap_or(&text).trim().to_owned(),
                    ))));
                }
            }
            let Some(source) = &mut this.chunks else { return Poll::Ready(None) };
            let mut chunk: Bytes = if let Some(chunk) = ready!(source.as_mut().poll_next(cx)) {
                chunk.map_err(|error| SseError::Body(error.into()))?.into()
            } else {
                this.chunks = None;
                // A parser drops an event with no blank line after it, and some servers send none.
                Bytes::from_static(b"\n\n")
            };
            if let Some(report) = &mut this.report {
                report.extend_from_slice(&chunk);
                continue;
            }
            this.report = this.find_report(&chunk).map(|at| chunk.split_off(at).to_vec());
            this.meter.current.store(if this.chunks.is_some() { chunk.len() } else { 0 }, Relaxed);
            return Poll::Ready(Some(Ok(chunk)));
        }
    }
}
