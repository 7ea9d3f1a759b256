//! Short ways to write the common events, with the other optional properties absent.

use serde_json::{Map, Value};

use super::{
    Content, EntityKind, Event, Interrupt, Interrupted, Message, PatchOperation, PlainOutcome, Role,
    RunAgentInput, RunOutcome,
};

/// A variant with the fields given, `None` for those after the `;`, and no common property.
macro_rules! event {
    ($variant:ident { $($field:ident: $value:expr),* $(; $($absent:ident),*)? }) => {
        Event::$variant {
            $($field: $value,)*
            $($($absent: None,)*)?
            timestamp: None,
            metadata: None,
            raw_event: None,
            rest: Map::new(),
        }
    };
}

impl Event {
    /// A client's request for a run.
    pub fn run_input(input: RunAgentInput) -> Self {
        Self::RunInput { input: Box::new(input), rest: Map::new() }
    }

    /// Begins a run.
    pub fn run_started(thread_id: impl Into<String>, run_id: impl Into<String>) -> Self {
        event!(RunStarted {
            thread_id: thread_id.into(),
            run_id: run_id.into();
            protocol_version, parent_run_id, input
        })
    }

    /// Begins the run that `input` asks for, and shows readers its messages.
    pub fn run_started_with(input: RunAgentInput) -> Self {
        event!(RunStarted {
            thread_id: input.thread_id.clone(),
            run_id: input.run_id.clone(),
            parent_run_id: input.parent_run_id.clone(),
            input: Some(Box::new(input));
            protocol_version
        })
    }

    /// Ends a run that succeeded.
    pub fn run_finished(thread_id: impl Into<String>, run_id: impl Into<String>) -> Self {
        finished(thread_id.into(), run_id.into(), None)
    }

    /// Ends a run that waits for answers.
    pub fn run_interrupted(
        thread_id: impl Into<String>,
        run_id: impl Into<String>,
        interrupts: impl IntoIterator<Item = Interrupt>,
    ) -> Self {
        let outcome = Interrupted { interrupts: interrupts.into_iter().collect(), rest: Map::new() };
        finished(thread_id.into(), run_id.into(), Some(RunOutcome::Interrupt(outcome)))
    }

    /// Ends a run that was stopped. The official client wants its messages, calls and steps ended first.
    pub fn run_cancelled(thread_id: impl Into<String>, run_id: impl Into<String>) -> Self {
        finished(thread_id.into(), run_id.into(), Some(RunOutcome::Cancelled(PlainOutcome::default())))
    }

    /// Ends a run that failed.
    pub fn run_error(message: impl Into<String>) -> Self {
        event!(RunError { message: message.into(); code, usage })
    }

    /// Begins a step.
    pub fn step_started(name: impl Into<String>) -> Self {
        event!(StepStarted { step_name: name.into(); subagent_run_id })
    }

    /// Ends a step.
    pub fn step_finished(name: impl Into<String>) -> Self {
        event!(StepFinished { step_name: name.into(); subagent_run_id })
    }

    /// Begins the assistant's message `id`.
    pub fn text_message_start(id: impl Into<String>) -> Self {
        event!(TextMessageStart { message_id: id.into(), role: Some(Role::Assistant); name, subagent_run_id })
    }

    /// Adds to the message `id`.
    pub fn text_message_content(id: impl Into<String>, delta: impl Into<String>) -> Self {
        event!(TextMessageContent { message_id: id.into(), delta: delta.into(); subagent_run_id })
    }

    /// Ends the message `id`.
    pub fn text_message_end(id: impl Into<String>) -> Self {
        event!(TextMessageEnd { message_id: id.into(); subagent_run_id })
    }

    /// Begins the call `id` of the tool `name`, in a message of its own.
    pub fn tool_call_start(id: impl Into<String>, name: impl Into<String>) -> Self {
        event!(ToolCallStart {
            tool_call_id: id.into(),
            tool_call_name: name.into();
            parent_message_id, subagent_run_id
        })
    }

    /// Begins the call `id` of the tool `name`, in the assistant's message `message_id`.
    pub fn tool_call_start_in(
        message_id: impl Into<String>,
        id: impl Into<String>,
        name: impl Into<String>,
    ) -> Self {
        event!(ToolCallStart {
            tool_call_id: id.into(),
            tool_call_name: name.into(),
            parent_message_id: Some(message_id.into());
            subagent_run_id
        })
    }

    /// Adds to the arguments of the call `id`.
    pub fn tool_call_args(id: impl Into<String>, delta: impl Into<String>) -> Self {
        event!(ToolCallArgs { tool_call_id: id.into(), delta: delta.into(); subagent_run_id })
    }

    /// Ends the arguments of the call `id`.
    pub fn tool_call_end(id: impl Into<String>) -> Self {
        event!(ToolCallEnd { tool_call_id: id.into(); subagent_run_id })
    }

    /// Answers the call `tool_call_id` with the tool's message `message_id`.
    pub fn tool_call_result(
        message_id: impl Into<String>,
        tool_call_id: impl Into<String>,
        content: impl Into<Content>,
    ) -> Self {
        event!(ToolCallResult {
            message_id: message_id.into(),
            tool_call_id: tool_call_id.into(),
            content: content.into();
            role, subagent_run_id
        })
    }

    /// Begins the span of reasoning `id`.
    pub fn reasoning_start(id: impl Into<String>) -> Self {
        event!(ReasoningStart { message_id: id.into(); subagent_run_id })
    }

    /// Begins the reasoning message `id`.
    pub fn reasoning_message_start(id: impl Into<String>) -> Self {
        event!(ReasoningMessageStart { message_id: id.into(), role: Some(Role::Reasoning); subagent_run_id })
    }

    /// Adds to the reasoning message `id`.
    pub fn reasoning_message_content(id: impl Into<String>, delta: impl Into<String>) -> Self {
        event!(ReasoningMessageContent { message_id: id.into(), delta: delta.into(); subagent_run_id })
    }

    /// Ends the reasoning message `id`.
    pub fn reasoning_message_end(id: impl Into<String>) -> Self {
        event!(ReasoningMessageEnd { message_id: id.into(); subagent_run_id })
    }

    /// Ends the span of reasoning `id`.
    pub fn reasoning_end(id: impl Into<String>) -> Self {
        event!(ReasoningEnd { message_id: id.into(); subagent_run_id })
    }

    /// Attaches encrypted reasoning to the message or the tool call `id`.
    pub fn reasoning_encrypted_value(
        kind: EntityKind,
        id: impl Into<String>,
        value: impl Into<String>,
    ) -> Self {
        event!(ReasoningEncryptedValue {
            subtype: kind,
            entity_id: id.into(),
            encrypted_value: value.into();
            subagent_run_id
        })
    }

    /// Replaces the state.
    pub fn state_snapshot(state: impl Into<Value>) -> Self {
        event!(StateSnapshot { snapshot: state.into(); subagent_run_id })
    }

    /// Changes the state.
    pub fn state_delta(patch: impl IntoIterator<Item = PatchOperation>) -> Self {
        event!(StateDelta { delta: patch.into_iter().collect(); subagent_run_id })
    }

    /// Restates the conversation.
    pub fn messages_snapshot(messages: impl IntoIterator<Item = Message>) -> Self {
        event!(MessagesSnapshot { messages: messages.into_iter().collect() })
    }

    /// Sets the activity `id` to `content`, a JSON object.
    pub fn activity_snapshot(
        id: impl Into<String>,
        activity_type: impl Into<String>,
        content: impl Into<Value>,
    ) -> Self {
        event!(ActivitySnapshot {
            message_id: id.into(),
            activity_type: activity_type.into(),
            content: content.into();
            replace, subagent_run_id
        })
    }

    /// Changes the activity `id`.
    pub fn activity_delta(
        id: impl Into<String>,
        activity_type: impl Into<String>,
        patch: impl IntoIterator<Item = PatchOperation>,
    ) -> Self {
        event!(ActivityDelta {
            message_id: id.into(),
            activity_type: activity_type.into(),
            patch: patch.into_iter().collect();
            subagent_run_id
        })
    }

    /// Begins the run `run_id` of the subagent `name`. Mark its events [`with_subagent`](Self::with_subagent).
    pub fn subagent_started(run_id: impl Into<String>, name: impl Into<String>) -> Self {
        event!(SubagentStarted {
            subagent_run_id: run_id.into(),
            name: name.into();
            description, parent_subagent_run_id, parent_tool_call_id, parent_message_id
        })
    }

    /// Ends a subagent's run that succeeded.
    pub fn subagent_finished(run_id: impl Into<String>) -> Self {
        event!(SubagentFinished { subagent_run_id: run_id.into(); result, outcome })
    }

    /// Ends a subagent's run that failed.
    pub fn subagent_error(run_id: impl Into<String>, message: impl Into<String>) -> Self {
        event!(SubagentError { subagent_run_id: run_id.into(), message: message.into(); code })
    }

    /// An event of the application's own.
    pub fn custom(name: impl Into<String>, value: impl Into<Value>) -> Self {
        event!(Custom { name: name.into(), value: Some(value.into()); subagent_run_id })
    }
}

fn finished(thread_id: String, run_id: String, outcome: Option<RunOutcome>) -> Event {
    event!(RunFinished {
        thread_id: thread_id,
        run_id: run_id,
        outcome: outcome.map(Box::new);
        result, usage
    })
}
