//! The responses of a stream: where each begins and ends.

use super::output::Output;
use super::places::Places;
use crate::openai::responses::{Event, IncompleteReason, InputItem, Item, Response, ResponseError, Status};

/// What the events so far add up to: a list of responses, and the input between them.
///
/// ```
/// use ai_transport_codecs::openai::responses::{Conversation, ReplyStatus};
///
/// let mut conversation = Conversation::new();
/// conversation.apply(&serde_json::from_str(r#"{"type":"response.output_text.delta","delta":"Hi"}"#)?);
/// assert_eq!(conversation.responses()[0].output_text(), "Hi");
/// assert_eq!(conversation.status(), &ReplyStatus::Streaming);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Conversation {
    responses: Vec<Response>,
    /// Each with the number of responses before it.
    inputs: Vec<(usize, InputItem)>,
    latest: Latest,
    status: ReplyStatus,
}

/// How the latest response stands.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub enum ReplyStatus {
    /// None has begun, or none since the last input.
    #[default]
    Idle,
    /// It has begun, and not ended. If the stream is over, it was cut short.
    Streaming,
    /// The model finished it.
    Finished,
    /// The provider stopped it early.
    Incomplete {
        /// Why.
        reason: Option<IncompleteReason>,
    },
    /// The provider sent an `error`, or ended it as failed.
    Failed {
        /// The provider's error.
        error: Box<ResponseError>,
    },
}

/// What is known of the latest response, beside its content.
#[derive(Debug, Clone, Default)]
struct Latest {
    places: Places,
    is_open: bool,
    /// It began with `response.created`, so the next one will too.
    is_announced: bool,
    /// An input has come since it began.
    is_overtaken: bool,
    /// Of the last event that was no delta: only those keep their order on a channel.
    sequence_number: Option<u64>,
}

/// What an event did.
#[derive(Debug, Default)]
pub(crate) struct Change {
    pub(crate) began: bool,
    /// The position of the item that it changed, and the slot if it names a text or a part.
    pub(crate) place: Option<(usize, usize)>,
}

impl Conversation {
    /// An empty conversation.
    pub fn new() -> Self {
        Self::default()
    }

    /// Folds the next event. One of an unknown type changes nothing, and none is refused.
    pub fn apply(&mut self, event: &Event) {
        self.change(event);
    }

    /// The responses so far, oldest first.
    pub fn responses(&self) -> &[Response] {
        &self.responses
    }

    /// The responses so far, oldest first.
    pub fn into_responses(self) -> Vec<Response> {
        self.responses
    }

    /// The latest response.
    pub fn response(&self) -> Option<&Response> {
        self.responses.last()
    }

    /// How the latest response stands.
    pub fn status(&self) -> &ReplyStatus {
        &self.status
    }

    /// Every input and output item in order, as the `input` of a request that goes on from here.
    pub fn to_input(&self) -> Vec<InputItem> {
        let (mut inputs, mut all) = (self.inputs.iter().peekable(), Vec::new());
        for (position, response) in self.responses.iter().enumerate() {
            while let Some((_, input)) = inputs.next_if(|(before, _)| *before <= position) {
                all.push(input.clone());
            }
            all.extend(response.items().iter().cloned().map(InputItem::Item));
        }
        all.extend(inputs.map(|(_, input)| input.clone()));
        all
    }

    pub(crate) fn change(&mut self, event: &Event) -> Change {
        let mended = event.mended();
        let event = mended.as_ref().unwrap_or(event);
        let began = self.is_begun_by(event);
        if began {
            self.responses.push(Response::default());
            let is_announced = matches!(event, Event::Created { .. });
            self.latest = Latest { is_open: true, is_announced, ..Latest::default() };
            self.status = ReplyStatus::Streaming;
        }
        let mut place = None;
        if let Some(address) = event.address().filter(|_| self.latest.is_open) {
            place = self.output().and_then(|mut output| output.apply(event, address));
            self.go_on();
        } else if let Some(snapshot) = event.response() {
            self.take_snapshot(event, snapshot);
        } else if let Some(error) = event.error() {
            self.status = ReplyStatus::Failed { error: Box::new(error) };
        } else if let Event::Input { items, .. } = event {
            self.inputs.extend(items.iter().map(|item| (self.responses.len(), item.clone())));
            self.latest.is_overtaken = true;
            self.status = ReplyStatus::Idle;
        }
        if !event.is_delta() && (place.is_some() || event.response().is_some()) {
            self.latest.sequence_number = event.sequence_number();
        }
        Change { began, place }
    }

    /// Whether `event` is the first of a response. The lean form has no `response.created` to say so.
    pub(crate) fn is_begun_by(&self, event: &Event) -> bool {
        let (latest, address, snapshot) = (&self.latest, event.address(), event.response());
        if address.is_none() && snapshot.is_none() {
            return false;
        }
        let numbers = || event.sequence_number().zip(latest.sequence_number);
        match event {
            Event::Created { .. } => true,
            Event::OutputItemAdded { .. } if !latest.is_open => true,
            // What names the response that has ended, or one of its items, is a straggler.
            _ if !latest.is_open => {
                !(address.and_then(|address| address.id).is_some_and(|id| latest.places.has_id(id))
                    || snapshot
                        .zip(self.response())
                        .is_some_and(|(new, old)| new.id.is_some() && new.id == old.id))
            }
            _ if event.is_delta() => false,
            Event::OutputItemAdded { output_index, item, .. }
                if numbers().is_none_or(|(new, old)| new <= old) =>
            {
                match output_index {
                    Some(index) => {
                        let is_repeat =
                            || latest.places.find_repeated(self.latest().0, Some(*index), item).is_some();
                        latest.places.is_taken(*index)
                            && (latest.is_overtaken || !(latest.is_announced || is_repeat()))
                    }
                    None => latest.is_overtaken,
                }
            }
            _ => latest.is_overtaken && numbers().is_some_and(|(new, old)| new < old),
        }
    }

    /// Whether the latest response has begun and not ended.
    pub(crate) fn is_open(&self) -> bool {
        self.latest.is_open
    }

    /// The latest response's items, and where they are.
    pub(crate) fn latest(&self) -> (&[Item], &Places) {
        (self.response().map_or(&[], Response::items), &self.latest.places)
    }

    /// Frees all but the latest response.
    pub(crate) fn forget_earlier(&mut self) {
        self.responses.drain(..self.responses.len().saturating_sub(1));
        self.inputs.clear();
    }

    /// Once a response has ended, its text is the snapshot's, and no delta can change it.
    pub(super) fn take_back(&mut self, event: &Event, len: Option<usize>) -> Option<()> {
        let address = event.address().filter(|_| event.is_delta() && self.latest.is_open)?;
        let mut pieces = event.pieces();
        let piece = pieces.next().filter(|_| pieces.next().is_none())?;
        self.output()?.take_back(address, piece, len)
    }

    fn output(&mut self) -> Option<Output<'_>> {
        let items = self.responses.last_mut()?.output.get_or_insert_default();
        Some(Output { items, places: &mut self.latest.places })
    }

    /// An input that came in the middle of a response has not ended it.
    fn go_on(&mut self) {
        if matches!(self.status, ReplyStatus::Idle) && self.latest.is_open {
            self.status = ReplyStatus::Streaming;
        }
    }

    /// A snapshot without items keeps those that were folded.
    fn take_snapshot(&mut self, event: &Event, snapshot: &Response) {
        let ending = self.ending(event, snapshot);
        let Some(response) = self.responses.last_mut().filter(|_| self.latest.is_open || ending.is_some())
        else {
            return;
        };
        let mut items = std::mem::replace(response, snapshot.clone()).output.unwrap_or_default();
        if let Some(new) = response.output.take_if(|new| !new.is_empty()) {
            Output { items: &mut items, places: &mut self.latest.places }.adopt(new);
        }
        if !items.is_empty() {
            response.output = Some(items);
        }
        match ending {
            Some(status) => (self.status, self.latest.is_open) = (status, false),
            None => self.go_on(),
        }
    }

    /// Some servers end every response with `response.completed`, and tell the rest in its `status`.
    fn ending(&self, event: &Event, snapshot: &Response) -> Option<ReplyStatus> {
        match (event, &snapshot.status) {
            (Event::Failed { .. }, _) | (Event::Completed { .. }, Some(Status::Failed)) => {
                Some(match (&snapshot.error, &self.status) {
                    (None, failed @ ReplyStatus::Failed { .. }) => failed.clone(),
                    (error, _) => ReplyStatus::Failed { error: Box::new(error.clone().unwrap_or_default()) },
                })
            }
            (Event::Incomplete { .. }, _)
            | (Event::Completed { .. }, Some(Status::Incomplete | Status::Cancelled)) => {
                let reason = snapshot.incomplete_details.as_ref().and_then(|details| details.reason.clone());
                Some(ReplyStatus::Incomplete { reason })
            }
            (Event::Completed { .. }, _) => Some(ReplyStatus::Finished),
            _ => None,
        }
    }
}
