//! Items as tool calls and their results, under the names that the AI SDK's OpenAI provider gives them.

use std::collections::VecDeque;

use ai_transport_core::json;
use serde_json::{Value, json};

use super::{metadata, without_nulls};
use crate::openai::responses::texts::Field;
use crate::openai::responses::{
    ApplyPatchCall, CodeInterpreterCall, ComputerCall, CustomToolCall, Execution, FileSearchCall,
    FunctionCall, ImageGenerationCall, Item, LocalShellCall, McpCall, ShellCall, Status, ToolSearchCall,
    WebSearchCall,
};
use crate::vercel::{Chunk, Step, ToolCall};

/// An item that calls a tool.
pub(super) struct Call<'a> {
    pub(super) start: ToolCall,
    pub(super) input: Input<'a>,
    /// Its name and id are known before it is done.
    pub(super) can_begin_early: bool,
}

pub(super) enum Input<'a> {
    /// The streamed text is the input.
    Text(Field, &'a str),
    /// The streamed text is the last string of the input's JSON, which begins with `opening`.
    Wrapped {
        field: Field,
        text: &'a str,
        opening: String,
        whole: Value,
    },
    Whole(Value),
}

impl<'a> Call<'a> {
    pub(super) fn of(item: &'a Item) -> Option<Self> {
        let (name, provider_executed) = tool(item)?;
        let (id, namespace) = match item {
            // An approved call goes on from the part that asked for the approval.
            Item::McpCall(call) => (call.approval_request_id.as_deref(), None),
            Item::FunctionCall(call) => (item.call_id(), call.namespace.as_deref()),
            Item::CustomToolCall(call) => (item.call_id(), call.namespace.as_deref()),
            _ => (item.call_id(), None),
        };
        // A search for tools is announced under another `call_id` than it ends with.
        let can_begin_early = name.is_some() && !matches!(item, Item::ToolSearchCall(_));
        let start = ToolCall {
            id: id.filter(|id| !id.is_empty()).or(item.id()).unwrap_or_default().to_owned(),
            name: name.unwrap_or_else(|| item.kind().to_owned()),
            provider_executed,
            dynamic: matches!(item, Item::McpCall(_) | Item::McpApprovalRequest(_)),
            text_input: matches!(item, Item::CustomToolCall(_)),
            provider_metadata: metadata(item.id(), json!({"namespace": namespace})),
        };
        Some(Self { start, input: input(item), can_begin_early })
    }

    /// Gives the id that the call has from now on, though its item's may change.
    pub(super) fn begin(&self, key: &str, step: &mut Step) -> String {
        let id = if self.start.id.is_empty() { step.unique_id("call") } else { self.start.id.clone() };
        step.tool(key, ToolCall { id: id.clone(), ..self.start.clone() });
        if let Input::Wrapped { opening, .. } = &self.input {
            step.add(key, opening);
        }
        id
    }

    /// Ends the call, and tells its result if `item` holds one. `told` is its streamed text so far.
    pub(super) fn end(self, key: &str, item: &Item, id: String, told: &str, step: &mut Step) {
        match self.input {
            Input::Text(_, text) => match (text.strip_prefix(told), json::from_str(text)) {
                (None, _) if self.start.text_input => step.end_tool(key, text.into()),
                (None, Ok(input)) => step.end_tool(key, input),
                (None, Err(_)) => return step.abandon(key),
                (Some(new), _) => {
                    step.add(key, new);
                    step.end(key, self.start.provider_metadata);
                }
            },
            Input::Wrapped { whole, .. } | Input::Whole(whole) => step.end_tool(key, whole),
        }
        match (item, result(item)) {
            (Item::McpApprovalRequest(_), _) => step.push(Chunk::tool_approval_request(&id, &id)),
            (_, Some(result)) => push_result(id, result, self.start.dynamic, step),
            (_, None) => {}
        }
    }
}

/// The tool's name, if that has come, and whether the provider runs it.
fn tool(item: &Item) -> Option<(Option<String>, bool)> {
    let (name, provider_executed) = match item {
        Item::FunctionCall(FunctionCall { name, .. }) | Item::CustomToolCall(CustomToolCall { name, .. }) => {
            return Some((name.clone().filter(|name| !name.is_empty()), false));
        }
        Item::McpCall(call) | Item::McpApprovalRequest(call) => {
            return Some((call.name.as_ref().map(|name| format!("mcp.{name}")), true));
        }
        Item::WebSearchCall(_) => ("web_search", true),
        Item::FileSearchCall(_) => ("file_search", true),
        Item::CodeInterpreterCall(_) => ("code_interpreter", true),
        Item::ImageGenerationCall(_) => ("image_generation", true),
        Item::Program(_) => ("programmatic_tool_calling", true),
        Item::ToolSearchCall(call) => ("tool_search", call.execution != Some(Execution::Client)),
        Item::ShellCall(call) => {
            ("shell", call.environment.as_ref().is_some_and(|place| place["type"] != "local"))
        }
        Item::LocalShellCall(_) => ("local_shell", false),
        Item::ApplyPatchCall(_) => ("apply_patch", false),
        Item::ComputerCall(_) => ("computer", false),
        _ => return None,
    };
    Some((Some(name.to_owned()), provider_executed))
}

fn input(item: &Item) -> Input<'_> {
    let text = |field| item.text(field, 0).unwrap_or_default();
    let whole = match item {
        Item::FunctionCall(_) => return Input::Text(Field::Arguments, text(Field::Arguments)),
        Item::CustomToolCall(_) => return Input::Text(Field::CustomInput, text(Field::CustomInput)),
        Item::McpCall(call) | Item::McpApprovalRequest(call) => {
            return Input::Text(Field::McpArguments, call.arguments.as_deref().unwrap_or_default());
        }
        Item::CodeInterpreterCall(call) => {
            let (container, text) = (json!(call.container_id), text(Field::Code));
            let opening = format!(r#"{{"containerId":{container},"code":""#);
            let whole = json!({"containerId": container, "code": text});
            return Input::Wrapped { field: Field::Code, text, opening, whole };
        }
        Item::ApplyPatchCall(call) => {
            let whole = json!({"callId": call.call_id, "operation": call.operation});
            let Some(text) = call.operation.as_ref().and_then(|operation| operation.diff.as_deref()) else {
                return Input::Whole(whole);
            };
            let (id, kind, path) =
                (&whole["callId"], &whole["operation"]["type"], &whole["operation"]["path"]);
            let opening = format!(r#"{{"callId":{id},"operation":{{"type":{kind},"path":{path},"diff":""#);
            return Input::Wrapped { field: Field::Diff, text, opening, whole };
        }
        Item::ShellCall(ShellCall { action: Some(action), .. }) => json!({"action": without_nulls(json!({
            "commands": action.commands,
            "timeoutMs": action.timeout_ms,
            "maxOutputLength": action.max_output_length,
        }))}),
        Item::LocalShellCall(call) => json!({"action": call.action}),
        Item::ComputerCall(call) => json!({
            "action": call.action,
            "actions": call.actions,
            "pendingSafetyChecks": call.pending_safety_checks,
        }),
        Item::ToolSearchCall(call) => json!({"arguments": call.arguments, "call_id": call.call_id}),
        Item::Program(program) => json!({"code": program.code, "fingerprint": program.fingerprint}),
        _ => Value::Null,
    };
    Input::Whole(without_nulls(whole).into())
}

/// The result of a call that holds its own, or why it failed.
fn result(item: &Item) -> Option<Result<Value, String>> {
    let output = match item {
        Item::McpCall(McpCall { error: Some(error), .. }) => {
            return Some(Err(error.as_str().map_or_else(|| error.to_string(), str::to_owned)));
        }
        Item::McpCall(call) => json!({
            "type": "call",
            "serverLabel": call.server_label,
            "name": call.name,
            "arguments": call.arguments,
            "output": call.output,
        }),
        Item::WebSearchCall(WebSearchCall { action: Some(action), .. }) => {
            let kind = action.kind.as_deref().map(|kind| match kind {
                "open_page" => "openPage",
                "find_in_page" => "findInPage",
                kind => kind,
            });
            let done = json!({
                "type": kind,
                "query": action.query,
                "queries": action.queries,
                "url": action.url,
                "pattern": action.pattern,
            });
            json!({"action": without_nulls(done), "sources": action.sources})
        }
        Item::WebSearchCall(_) => Value::Null,
        Item::FileSearchCall(call) => json!({"queries": call.queries, "results": call.results}),
        Item::CodeInterpreterCall(call) => json!({"outputs": call.outputs}),
        Item::ImageGenerationCall(call) => json!({"result": call.result}),
        _ => return None,
    };
    let has_failed = status(item) == Some(&Status::Failed);
    Some(if has_failed { Err("The tool failed.".to_owned()) } else { Ok(without_nulls(output).into()) })
}

/// Tells an item that is the result of another. One whose call the reply lacks gets an empty call.
pub(super) fn tell_output(item: &Item, searches: &mut VecDeque<String>, step: &mut Step) {
    let (name, id, output) = match item {
        Item::ShellCallOutput(call) => {
            let commands = call.output.iter().flatten().map(|command| {
                let outcome = command.outcome.as_ref().map(|end| json!({"type": end.kind, "exitCode": end.exit_code}));
                json!({"stdout": command.stdout, "stderr": command.stderr, "outcome": outcome.map(without_nulls)})
            });
            ("shell", call.call_id.clone(), json!({"output": commands.collect::<Vec<_>>()}))
        }
        Item::ToolSearchOutput(call) => {
            let first = searches.pop_front();
            ("tool_search", call.call_id.clone().or(first), json!({"tools": call.tools}))
        }
        Item::ProgramOutput(call) => {
            let output = json!({"result": call.result, "status": call.status});
            ("programmatic_tool_calling", call.call_id.clone(), output)
        }
        _ => return,
    };
    let id = id.filter(|id| !id.is_empty()).unwrap_or_else(|| step.unique_id("call"));
    if !step.has_call(&id) {
        let call = ToolCall {
            id: id.clone(),
            name: name.to_owned(),
            provider_executed: true,
            ..ToolCall::default()
        };
        step.tool(&id, call);
        step.end(&id, None);
    }
    push_result(id, Ok(output), false, step);
}

fn push_result(id: String, result: Result<Value, String>, is_dynamic: bool, step: &mut Step) {
    let mut chunk = match result {
        Ok(output) => Chunk::tool_output_available(id, output),
        Err(text) => Chunk::tool_output_error(id, text),
    };
    if let Chunk::ToolOutputAvailable { provider_executed, dynamic, .. }
    | Chunk::ToolOutputError { provider_executed, dynamic, .. } = &mut chunk
    {
        (*provider_executed, *dynamic) = (Some(true), is_dynamic.then_some(true));
    }
    step.push(chunk);
}

/// The status of a call.
pub(super) fn status(item: &Item) -> Option<&Status> {
    match item {
        Item::FunctionCall(FunctionCall { status, .. })
        | Item::CustomToolCall(CustomToolCall { status, .. })
        | Item::McpCall(McpCall { status, .. })
        | Item::WebSearchCall(WebSearchCall { status, .. })
        | Item::FileSearchCall(FileSearchCall { status, .. })
        | Item::CodeInterpreterCall(CodeInterpreterCall { status, .. })
        | Item::ImageGenerationCall(ImageGenerationCall { status, .. })
        | Item::ToolSearchCall(ToolSearchCall { status, .. })
        | Item::ShellCall(ShellCall { status, .. })
        | Item::LocalShellCall(LocalShellCall { status, .. })
        | Item::ApplyPatchCall(ApplyPatchCall { status, .. })
        | Item::ComputerCall(ComputerCall { status, .. }) => status.as_ref(),
        _ => None,
    }
}

/// `text` as it stands inside a JSON string.
pub(super) fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
