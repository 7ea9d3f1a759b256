//! The messages, the state, and how the latest run stands.

use ai_transport_core::Codec as _;
use serde::ser::SerializeStruct as _;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::{FoldError, Transcript, patching};
use crate::ag_ui::{Event, Message, RunOutcome, TokenUsage};

/// The messages and the state that a channel's events add up to, after any number of them.
///
/// They are the `messages` and `state` of an `AbstractAgent` of `@ag-ui/client`, and a thread
/// serializes as an object of those two. A delta of text costs the same however much came before it.
///
/// ```
/// use ai_transport_codecs::ag_ui::{Event, RunStatus, Thread};
///
/// let mut thread = Thread::new();
/// thread.apply(&Event::run_started("t1", "r1"))?;
/// thread.apply(&Event::text_message_start("m1"))?;
/// thread.apply(&Event::text_message_content("m1", "Hel"))?;
/// assert_eq!(thread.messages()[0].text(), "Hel");
/// assert_eq!(thread.status(), &RunStatus::Streaming);
/// # Ok::<(), ai_transport_codecs::ag_ui::FoldError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Thread {
    pub(super) transcript: Transcript,
    state: Value,
    /// The state of a request that came during a run, which must not disturb that run.
    next_state: Option<Value>,
    status: RunStatus,
    usage: Vec<TokenUsage>,
}

/// How the latest run stands.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum RunStatus {
    /// No run has begun, or none since the last `run-input`.
    #[default]
    Idle,
    /// It has begun, and not ended.
    Streaming,
    /// It ended with `RUN_FINISHED`.
    Finished {
        /// Whether it succeeded, waits for answers or was stopped. Absent means success.
        outcome: Option<RunOutcome>,
        /// What it returned.
        result: Option<Value>,
    },
    /// It had a `RUN_ERROR`, before or after any `RUN_FINISHED`.
    Failed {
        /// What went wrong.
        message: String,
        /// The same, for programs.
        code: Option<String>,
    },
}

impl Thread {
    /// A thread with no messages, whose state is `{}`.
    pub fn new() -> Self {
        Self::from_parts(Vec::new(), Map::new().into())
    }

    /// A thread that goes on from stored messages and state.
    pub fn from_parts(messages: Vec<Message>, state: Value) -> Self {
        let transcript = Transcript::new(messages);
        Self { transcript, state, next_state: None, status: RunStatus::Idle, usage: Vec::new() }
    }

    /// Folds the next event. One of an unknown type changes nothing.
    ///
    /// A `RUN_ERROR` is not an `Err`: it shows in [`status`](Self::status).
    pub fn apply(&mut self, event: &Event) -> Result<(), FoldError> {
        self.transcript.apply(event)?;
        match event {
            Event::RunInput { input, .. } => {
                self.next_state = input.state.clone().filter(|state| !state.is_null());
                if !matches!(self.status, RunStatus::Streaming) {
                    self.begin(RunStatus::Idle);
                }
            }
            Event::RunStarted { .. } => self.begin(RunStatus::Streaming),
            Event::RunFinished { .. } if matches!(self.status, RunStatus::Failed { .. }) => {}
            Event::RunFinished { outcome, result, usage, .. } => {
                let outcome = outcome.as_deref().cloned();
                self.end(RunStatus::Finished { outcome, result: result.clone() }, usage.as_ref());
            }
            Event::RunError { message, code, usage, .. } => {
                self.end(RunStatus::Failed { message: message.clone(), code: code.clone() }, usage.as_ref());
            }
            Event::StateSnapshot { snapshot, .. } => self.state.clone_from(snapshot),
            Event::StateDelta { delta, .. } => patching::apply(&mut self.state, delta)?,
            Event::Other(_) if Event::TABLE.row(event.event_type()).is_some() => {
                return Err(FoldError::Malformed { event_type: event.event_type().to_owned() });
            }
            // These can come between runs.
            Event::MessagesSnapshot { .. } | Event::Raw { .. } | Event::Custom { .. } | Event::Other(_) => {}
            _ if matches!(self.status, RunStatus::Idle) => self.status = RunStatus::Streaming,
            _ => {}
        }
        Ok(())
    }

    /// The messages so far, oldest first.
    pub fn messages(&self) -> &[Message] {
        self.transcript.messages()
    }

    /// The first message that has this id.
    pub fn message(&self, id: &str) -> Option<&Message> {
        self.transcript.message(id)
    }

    /// The state that agent and client share.
    pub fn state(&self) -> &Value {
        &self.state
    }

    /// How the latest run stands.
    pub fn status(&self) -> &RunStatus {
        &self.status
    }

    /// The tokens that the latest run used, once it has ended and if it says.
    pub fn usage(&self) -> &[TokenUsage] {
        &self.usage
    }

    /// The messages and the state.
    pub fn into_parts(self) -> (Vec<Message>, Value) {
        (self.transcript.into_messages(), self.state)
    }

    fn begin(&mut self, status: RunStatus) {
        if let Some(state) = self.next_state.take() {
            self.state = state;
        }
        self.status = status;
        self.usage.clear();
    }

    fn end(&mut self, status: RunStatus, usage: Option<&Vec<TokenUsage>>) {
        self.status = status;
        if let Some(usage) = usage {
            self.usage.clone_from(usage);
        }
    }
}

impl Default for Thread {
    fn default() -> Self {
        Self::new()
    }
}

impl Serialize for Thread {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut thread = serializer.serialize_struct("Thread", 2)?;
        thread.serialize_field("messages", self.messages())?;
        thread.serialize_field("state", &self.state)?;
        thread.end()
    }
}
