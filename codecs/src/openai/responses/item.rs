//! The items that a response's output is made of.

use serde_json::Value;

use super::{
    ApplyPatchCall, CallOutput, CodeInterpreterCall, ComputerCall, CustomToolCall, FileSearchCall,
    FunctionCall, ImageGenerationCall, LocalShellCall, McpApprovalResponse, McpCall, McpListTools, Part,
    Phase, Program, ProgramOutput, Role, ShellCall, ShellCallOutput, Status, ToolSearchCall,
    ToolSearchOutput, WebSearchCall,
};
use crate::lossless::{record, tagged};

/// Declares `Item`, and what reads the `id` that every kind has.
macro_rules! items {
    ($($(#[$doc:meta])* $variant:ident($record:ty) = $kind:literal,)*) => {
        tagged! {
            /// One thing that the model wrote or did, or that a tool gave.
            #[doc(alias = "ResponseOutputItem")]
            pub enum Item by "type" {
                $($(#[$doc])* $variant($record) = $kind,)*
            }
        }

        impl Item {
            /// Its `id`.
            pub fn id(&self) -> Option<&str> {
                match self {
                    $(Self::$variant(item) => item.id.as_deref(),)*
                    Self::Other(json) => json.get("id").and_then(Value::as_str),
                }
            }
        }
    };
}

items! {
    /// Text, or a refusal.
    Message(Message) = "message",
    /// The model's reasoning.
    Reasoning(Reasoning) = "reasoning",
    /// Earlier context, made smaller.
    Compaction(Compaction) = "compaction",
    /// A call of one of the application's functions.
    FunctionCall(FunctionCall) = "function_call",
    /// What a function gave.
    FunctionCallOutput(CallOutput) = "function_call_output",
    /// A call of a tool that takes plain text.
    CustomToolCall(CustomToolCall) = "custom_tool_call",
    /// What such a tool gave.
    CustomToolCallOutput(CallOutput) = "custom_tool_call_output",
    /// A use of the web.
    WebSearchCall(WebSearchCall) = "web_search_call",
    /// A search of uploaded files.
    FileSearchCall(FileSearchCall) = "file_search_call",
    /// Code that the provider runs.
    CodeInterpreterCall(CodeInterpreterCall) = "code_interpreter_call",
    /// An image that the provider makes.
    ImageGenerationCall(ImageGenerationCall) = "image_generation_call",
    /// A call of an MCP server's tool.
    McpCall(McpCall) = "mcp_call",
    /// The tools of an MCP server.
    McpListTools(McpListTools) = "mcp_list_tools",
    /// An MCP call that waits for leave.
    McpApprovalRequest(McpCall) = "mcp_approval_request",
    /// The answer to such a request.
    McpApprovalResponse(McpApprovalResponse) = "mcp_approval_response",
    /// Commands for a shell.
    ShellCall(ShellCall) = "shell_call",
    /// What a shell gave.
    ShellCallOutput(ShellCallOutput) = "shell_call_output",
    /// A command for the application's own shell.
    LocalShellCall(LocalShellCall) = "local_shell_call",
    /// What that command gave.
    LocalShellCallOutput(CallOutput) = "local_shell_call_output",
    /// A change to a file.
    ApplyPatchCall(ApplyPatchCall) = "apply_patch_call",
    /// How that change went.
    ApplyPatchCallOutput(CallOutput) = "apply_patch_call_output",
    /// Something to do on a screen.
    ComputerCall(ComputerCall) = "computer_call",
    /// The screen afterwards.
    ComputerCallOutput(CallOutput) = "computer_call_output",
    /// A search for tools to load.
    ToolSearchCall(ToolSearchCall) = "tool_search_call",
    /// The tools that it found.
    ToolSearchOutput(ToolSearchOutput) = "tool_search_output",
    /// Code that may call tools.
    Program(Program) = "program",
    /// What a program gave.
    ProgramOutput(ProgramOutput) = "program_output",
    /// A request for the time.
    ClockCall(PlainItem) = "clock_call",
    /// The time.
    ClockCallOutput(CallOutput) = "clock_call_output",
    /// A request for a video's metadata.
    VideoMetadataCall(PlainItem) = "video_metadata_call",
    /// A video's metadata.
    VideoMetadataCallOutput(CallOutput) = "video_metadata_call_output",
    /// A request for part of a video.
    VideoReadCall(PlainItem) = "video_read_call",
    /// Part of a video.
    VideoReadCallOutput(CallOutput) = "video_read_call_output",
    /// Tools that were added during the conversation.
    AdditionalTools(PlainItem) = "additional_tools",
    /// Settings that changed during the conversation.
    ConfigurationUpdate(PlainItem) = "configuration_update",
    /// Tells the model the time.
    CurrentTimeReminder(PlainItem) = "current_time_reminder",
    /// Tells the model when to stop reasoning.
    ReasoningDeadline(PlainItem) = "reasoning_deadline",
}

record! {
    /// A message of the model.
    #[derive(Default)]
    pub struct Message {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// Who speaks.
        pub role: Option<Role> = optional,
        /// Whether it is the answer, or a remark on the way to it.
        pub phase: Option<Phase> = optional,
        /// Its text and refusals.
        pub content: Option<Vec<Part>> = optional,
    }

    /// The model's reasoning.
    #[derive(Default)]
    pub struct Reasoning {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// A summary of it.
        pub summary: Option<Vec<Part>> = optional,
        /// Its own text, from models that show it.
        pub content: Option<Vec<Part>> = optional,
        /// All of it, to give back in a later request.
        pub encrypted_content: Option<String> = optional,
    }

    /// Earlier context, made smaller.
    #[derive(Default)]
    pub struct Compaction {
        /// The item's id.
        pub id: Option<String> = optional,
        /// The context, to give back in a later request.
        pub encrypted_content: Option<String> = optional,
    }

    /// An item of a rarer kind. What is particular to the kind is in `rest`.
    #[derive(Default)]
    pub struct PlainItem {
        /// The item's id.
        pub id: Option<String> = optional,
        /// How far it has got.
        pub status: Option<Status> = optional,
        /// Pairs the call with its output.
        pub call_id: Option<String> = optional,
    }
}

impl Item {
    /// The `call_id` of a call that an output item answers.
    pub fn call_id(&self) -> Option<&str> {
        match self {
            Self::FunctionCall(FunctionCall { call_id, .. })
            | Self::CustomToolCall(CustomToolCall { call_id, .. })
            | Self::ShellCall(ShellCall { call_id, .. })
            | Self::LocalShellCall(LocalShellCall { call_id, .. })
            | Self::ApplyPatchCall(ApplyPatchCall { call_id, .. })
            | Self::ComputerCall(ComputerCall { call_id, .. })
            | Self::ToolSearchCall(ToolSearchCall { call_id, .. })
            | Self::Program(Program { call_id, .. })
            | Self::ClockCall(PlainItem { call_id, .. })
            | Self::VideoMetadataCall(PlainItem { call_id, .. })
            | Self::VideoReadCall(PlainItem { call_id, .. }) => call_id.as_deref(),
            _ => None,
        }
    }
}

impl Message {
    /// All its text, without refusals.
    pub fn text(&self) -> String {
        let parts = self.content.iter().flatten().filter(|part| !matches!(part, Part::Refusal(_)));
        parts.filter_map(Part::text).collect()
    }
}
