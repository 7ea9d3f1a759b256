//! Tool calls, whole or in pieces.

use std::borrow::Cow;

use serde_json::Value;

use super::filled;
use crate::lossless::{record, string_enums};

record! {
    /// A call that the application is to run, or in a delta a piece of one.
    #[derive(Default)]
    pub struct ToolCall {
        /// Which of the message's calls a delta adds to. A folded call has none.
        pub index: Option<i64> = optional,
        /// The id that its result must name.
        pub id: Option<String> = optional,
        /// Which of `function` and `custom` it has.
        pub kind: Option<ToolKind> = optional("type"),
        /// The call of a function.
        pub function: Option<FunctionCall> = optional,
        /// The call of a custom tool.
        pub custom: Option<CustomCall> = optional,
    }

    /// The call of a function.
    #[derive(Default)]
    pub struct FunctionCall {
        /// The function's name.
        pub name: Option<String> = optional,
        /// JSON text, as far as the model has written it. Some servers send an object instead, which
        /// is kept in `rest`. [`input`](Self::input) reads both.
        pub arguments: Option<String> = lenient,
    }

    /// The call of a custom tool.
    #[derive(Default)]
    pub struct CustomCall {
        /// The tool's name.
        pub name: Option<String> = optional,
        /// Plain text, as far as the model has written it.
        pub input: Option<String> = optional,
    }

    /// A tool that Groq ran itself. It comes once when it starts, and again with its output.
    #[derive(Default)]
    pub struct ExecutedTool {
        /// Which of the message's executed tools it is.
        pub index: Option<i64> = optional,
        /// Such as `search`.
        pub kind: Option<String> = optional("type"),
        /// The tool's name, where its kind does not say.
        pub name: Option<String> = optional,
        /// All its arguments.
        pub arguments: Option<String> = optional,
        /// Its result.
        pub output: Option<Value> = optional,
    }
}

string_enums! {
    /// The kind of a tool call.
    ToolKind {
        /// Its input is JSON.
        Function = "function",
        /// Its input is plain text.
        Custom = "custom",
    }
}

impl ToolCall {
    /// The name of its function or custom tool. Empty until that has come.
    pub fn name(&self) -> &str {
        let function = self.function.as_ref().and_then(|function| filled(function.name.as_ref()));
        function.or_else(|| self.custom.as_ref()?.name.as_deref()).unwrap_or_default()
    }

    /// Its function's arguments, or its custom tool's input.
    pub fn input(&self) -> Cow<'_, str> {
        let function = self.function.as_ref().map(FunctionCall::input).filter(|input| !input.is_empty());
        function.or_else(|| self.custom.as_ref()?.input.as_deref().map(Cow::from)).unwrap_or_default()
    }
}

impl FunctionCall {
    /// Its arguments as JSON text, whether they came as text or as a value.
    pub fn input(&self) -> Cow<'_, str> {
        let text = self.arguments.as_deref().map(Cow::from);
        text.or_else(|| Some(self.parsed_arguments()?.to_string().into())).unwrap_or_default()
    }

    /// Its arguments, if they came as a value and not as text.
    pub(super) fn parsed_arguments(&self) -> Option<&Value> {
        self.rest.get("arguments").filter(|arguments| !arguments.is_null())
    }
}
