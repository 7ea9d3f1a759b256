//! The items that call tools, and those that hold what tools gave.

use serde_json::{Number, Value};

use super::{Execution, Status};
use crate::lossless::{record, tagged};

tagged! {
    /// What the code interpreter gave.
    pub enum CodeOutput by "type" {
        /// What the code printed.
        Logs(CodeLogs) = "logs",
        /// An image that the code made.
        Image(CodeImage) = "image",
    }
}

record! {
    /// A call of one of the application's functions.
    #[derive(Default)]
    pub struct FunctionCall {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// Pairs the call with its output.
        pub call_id: Option<String> = optional,
        /// The function's name.
        pub name: Option<String> = optional,
        /// The group of tools that it belongs to.
        pub namespace: Option<String> = optional,
        /// JSON text, which is partial until the item is done.
        pub arguments: Option<String> = optional,
    }

    /// A call of a tool that takes plain text.
    #[derive(Default)]
    pub struct CustomToolCall {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// Pairs the call with its output.
        pub call_id: Option<String> = optional,
        /// The tool's name.
        pub name: Option<String> = optional,
        /// The group of tools that it belongs to.
        pub namespace: Option<String> = optional,
        /// The text.
        pub input: Option<String> = optional,
    }

    /// What a call gave.
    #[derive(Default)]
    pub struct CallOutput {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// Pairs the call with its output.
        pub call_id: Option<String> = optional,
        /// Usually a string. Some tools give a list of parts, or an object.
        pub output: Option<Value> = optional,
    }

    /// A use of the web.
    #[derive(Default)]
    pub struct WebSearchCall {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// What was done.
        pub action: Option<WebSearchAction> = optional,
    }

    /// A search, or a look at a page.
    #[derive(Default)]
    pub struct WebSearchAction {
        /// `search`, `open_page` or `find_in_page`.
        pub kind: Option<String> = optional("type"),
        /// What was searched for.
        pub query: Option<String> = optional,
        /// The same, where there were several.
        pub queries: Option<Vec<String>> = optional,
        /// What the search found, if that was asked for.
        pub sources: Option<Vec<WebSource>> = optional,
        /// The page.
        pub url: Option<String> = optional,
        /// What was looked for in the page.
        pub pattern: Option<String> = optional,
    }

    /// Something that a search found.
    #[derive(Default)]
    pub struct WebSource {
        /// `url` for a web page.
        pub kind: Option<String> = optional("type"),
        /// Its address.
        pub url: Option<String> = optional,
    }

    /// A search of uploaded files.
    #[derive(Default)]
    pub struct FileSearchCall {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// What was searched for.
        pub queries: Option<Vec<String>> = optional,
        /// What was found, if that was asked for.
        pub results: Option<Vec<FileSearchResult>> = optional,
    }

    /// A passage that a search found.
    #[derive(Default)]
    pub struct FileSearchResult {
        /// The file's id.
        pub file_id: Option<String> = optional,
        /// The file's name.
        pub filename: Option<String> = optional,
        /// How well it matches, from 0 to 1.
        pub score: Option<Number> = optional,
        /// The passage.
        pub text: Option<String> = optional,
    }

    /// Code that the provider runs.
    #[derive(Default)]
    pub struct CodeInterpreterCall {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// Where it runs.
        pub container_id: Option<String> = optional,
        /// The code.
        pub code: Option<String> = optional,
        /// What it gave, if that was asked for.
        pub outputs: Option<Vec<CodeOutput>> = optional,
    }

    /// What code printed.
    #[derive(Default)]
    pub struct CodeLogs {
        /// The text.
        pub logs: Option<String> = optional,
    }

    /// An image that code made.
    #[derive(Default)]
    pub struct CodeImage {
        /// Its URL, which may be a data URL.
        pub url: Option<String> = optional,
    }

    /// An image that the provider makes.
    #[derive(Default)]
    pub struct ImageGenerationCall {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// The image, in Base64.
        pub result: Option<String> = optional,
        /// Its format, such as `png`.
        pub output_format: Option<String> = optional,
        /// The prompt that it was made from.
        pub revised_prompt: Option<String> = optional,
    }

    /// A call of an MCP server's tool, or a request for leave to make one.
    #[derive(Default)]
    pub struct McpCall {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// The application's name for the server.
        pub server_label: Option<String> = optional,
        /// The tool's name.
        pub name: Option<String> = optional,
        /// JSON text, which is partial until the item is done.
        pub arguments: Option<String> = optional,
        /// The request that allowed the call.
        pub approval_request_id: Option<String> = optional,
        /// What the tool gave.
        pub output: Option<String> = optional,
        /// Why it failed: a string or an object.
        pub error: Option<Value> = optional,
    }

    /// The tools of an MCP server.
    #[derive(Default)]
    pub struct McpListTools {
        /// The item's id.
        pub id: Option<String> = optional,
        /// The application's name for the server.
        pub server_label: Option<String> = optional,
        /// The tools.
        pub tools: Option<Vec<McpTool>> = optional,
        /// Why they could not be listed.
        pub error: Option<Value> = optional,
    }

    /// A tool of an MCP server.
    #[derive(Default)]
    pub struct McpTool {
        /// Its name.
        pub name: Option<String> = optional,
        /// What it does.
        pub description: Option<String> = optional,
        /// The JSON Schema of its arguments.
        pub input_schema: Option<Value> = optional,
    }

    /// The answer to a request for leave to call an MCP tool.
    #[derive(Default)]
    pub struct McpApprovalResponse {
        /// The item's id.
        pub id: Option<String> = optional,
        /// The request's id.
        pub approval_request_id: Option<String> = optional,
        /// Whether the call may be made.
        pub approve: Option<bool> = optional,
        /// Why, or why not.
        pub reason: Option<String> = optional,
    }

    /// Commands for a shell.
    #[derive(Default)]
    pub struct ShellCall {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// Pairs the call with its output.
        pub call_id: Option<String> = optional,
        /// What to run.
        pub action: Option<ShellAction> = optional,
        /// Where: its `type` is `local`, or says that the provider runs them in a container.
        pub environment: Option<Value> = optional,
    }

    /// Commands, and their limits.
    #[derive(Default)]
    pub struct ShellAction {
        /// The commands, in order.
        pub commands: Option<Vec<String>> = optional,
        /// How long they may take.
        pub timeout_ms: Option<u64> = optional,
        /// How many characters of output to keep.
        pub max_output_length: Option<u64> = optional,
    }

    /// What a shell gave.
    #[derive(Default)]
    pub struct ShellCallOutput {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// Pairs the call with its output.
        pub call_id: Option<String> = optional,
        /// One entry for each command.
        pub output: Option<Vec<CommandOutput>> = optional,
    }

    /// What one command printed, or a piece of that.
    #[derive(Default)]
    pub struct CommandOutput {
        /// Its standard output.
        pub stdout: Option<String> = optional,
        /// Its standard error.
        pub stderr: Option<String> = optional,
        /// How it ended.
        pub outcome: Option<CommandOutcome> = optional,
    }

    /// How a command ended.
    #[derive(Default)]
    pub struct CommandOutcome {
        /// `exit` or `timeout`.
        pub kind: Option<String> = optional("type"),
        /// Its exit code.
        pub exit_code: Option<i64> = optional,
    }

    /// A command for the application's own shell, in the older form.
    #[derive(Default)]
    pub struct LocalShellCall {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// Pairs the call with its output.
        pub call_id: Option<String> = optional,
        /// The command, its environment and its limits.
        pub action: Option<Value> = optional,
    }

    /// A change to one file, for the application to make.
    #[derive(Default)]
    pub struct ApplyPatchCall {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// Pairs the call with its output.
        pub call_id: Option<String> = optional,
        /// The change.
        pub operation: Option<PatchOperation> = optional,
    }

    /// A change to one file.
    #[derive(Default)]
    pub struct PatchOperation {
        /// `create_file`, `update_file` or `delete_file`.
        pub kind: Option<String> = optional("type"),
        /// The file.
        pub path: Option<String> = optional,
        /// The lines to add and remove.
        pub diff: Option<String> = optional,
    }

    /// Something for the application to do on a screen.
    #[derive(Default)]
    pub struct ComputerCall {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// Pairs the call with its output.
        pub call_id: Option<String> = optional,
        /// A click, a key press or the like.
        pub action: Option<Value> = optional,
        /// The same, where there are several.
        pub actions: Option<Vec<Value>> = optional,
        /// Warnings that the output must acknowledge.
        pub pending_safety_checks: Option<Vec<Value>> = optional,
    }

    /// A search for tools to load.
    #[derive(Default)]
    pub struct ToolSearchCall {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// Pairs the call with its output.
        pub call_id: Option<String> = optional,
        /// Who searches.
        pub execution: Option<Execution> = optional,
        /// What to search for: an object, not JSON text.
        pub arguments: Option<Value> = optional,
    }

    /// The tools that a search found.
    #[derive(Default)]
    pub struct ToolSearchOutput {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// Pairs the call with its output.
        pub call_id: Option<String> = optional,
        /// Who searched.
        pub execution: Option<Execution> = optional,
        /// Their definitions.
        pub tools: Option<Vec<Value>> = optional,
    }

    /// Code that the provider runs, and that may call the application's tools.
    #[derive(Default)]
    pub struct Program {
        /// The item's id.
        pub id: Option<String> = optional,
        /// Pairs the call with its output.
        pub call_id: Option<String> = optional,
        /// The code.
        pub code: Option<String> = optional,
        /// An opaque value to give back with the item.
        pub fingerprint: Option<String> = optional,
    }

    /// What a program gave.
    #[derive(Default)]
    pub struct ProgramOutput {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// Pairs the call with its output.
        pub call_id: Option<String> = optional,
        /// Its result.
        pub result: Option<String> = optional,
    }
}
