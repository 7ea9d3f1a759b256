//! What a client gives an agent for a run.

use serde_json::{Map, Value};

use super::{Message, Metadata};
use crate::lossless::{record, string_enums};

record! {
    /// The request for a run: the body that `HttpAgent` posts.
    pub struct RunAgentInput {
        /// The conversation's id.
        pub thread_id: String = required("threadId"),
        /// The id that the run is to have.
        pub run_id: String = required("runId"),
        /// The version of the protocol that the client speaks.
        pub protocol_version: Option<String> = optional("protocolVersion"),
        /// The run that this one branches from.
        pub parent_run_id: Option<String> = optional("parentRunId"),
        /// The client's state.
        pub state: Option<Value> = any,
        /// The conversation so far.
        pub messages: Vec<Message> = required,
        /// The tools that the client can run.
        pub tools: Option<Vec<Tool>> = optional,
        /// What else the agent should know.
        pub context: Option<Vec<Context>> = optional,
        /// The application's own.
        pub forwarded_props: Option<Value> = any("forwardedProps"),
        /// The answers to the interrupts that ended the last run.
        pub resume: Option<Vec<ResumeEntry>> = optional,
    }

    /// A tool that the client offers.
    pub struct Tool {
        /// Its name.
        pub name: String = required,
        /// What it does. The official client requires it.
        pub description: Option<String> = optional,
        /// The JSON Schema of its arguments.
        pub parameters: Option<Value> = any,
        /// The application's own entries.
        pub metadata: Option<Metadata> = optional,
    }

    /// One fact for the agent.
    pub struct Context {
        /// What it is.
        pub description: String = required,
        /// The fact.
        pub value: String = required,
    }

    /// The answer to an [`Interrupt`](super::Interrupt).
    pub struct ResumeEntry {
        /// The interrupt's id.
        pub interrupt_id: String = required("interruptId"),
        /// Whether it was answered.
        pub status: ResumeStatus = required,
        /// The answer.
        pub payload: Option<Value> = any,
        /// The application's own entries.
        pub metadata: Option<Metadata> = optional,
    }
}

string_enums! {
    /// What became of an interrupt.
    ResumeStatus {
        /// It was answered.
        Resolved = "resolved",
        /// It was dismissed.
        Cancelled = "cancelled",
    }
}

impl RunAgentInput {
    /// A request with no state, tools or context.
    pub fn new(
        thread_id: impl Into<String>,
        run_id: impl Into<String>,
        messages: impl IntoIterator<Item = Message>,
    ) -> Self {
        Self {
            thread_id: thread_id.into(),
            run_id: run_id.into(),
            protocol_version: None,
            parent_run_id: None,
            state: None,
            messages: messages.into_iter().collect(),
            tools: Some(Vec::new()),
            context: Some(Vec::new()),
            forwarded_props: None,
            resume: None,
            rest: Map::new(),
        }
    }
}
