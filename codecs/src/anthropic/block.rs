//! The blocks of a message's content.

use serde_json::Value;

use super::{Citation, Content, ServerToolResult};
use crate::lossless::{record, tagged};

tagged! {
    /// One block of a message's content.
    pub enum ContentBlock by "type" {
        /// Text.
        Text(TextBlock) = "text",
        /// The model's reasoning.
        Thinking(ThinkingBlock) = "thinking",
        /// Reasoning that the provider has encrypted.
        RedactedThinking(RedactedThinkingBlock) = "redacted_thinking",
        /// A call that the application runs.
        ToolUse(ToolUse) = "tool_use",
        /// A call that the provider runs.
        ServerToolUse(ToolUse) = "server_tool_use",
        /// A call that the provider makes to an MCP server.
        McpToolUse(ToolUse) = "mcp_tool_use",
        /// What an MCP server answered.
        McpToolResult(ToolResult) = "mcp_tool_result",
        /// The tools that an MCP server offers.
        McpToolListing(McpToolListing) = "mcp_tool_listing",
        /// The result of a web search.
        WebSearchToolResult(ServerToolResult) = "web_search_tool_result",
        /// The result of fetching a page.
        WebFetchToolResult(ServerToolResult) = "web_fetch_tool_result",
        /// The result of asking another model.
        AdvisorToolResult(ServerToolResult) = "advisor_tool_result",
        /// The result of running code.
        CodeExecutionToolResult(ServerToolResult) = "code_execution_tool_result",
        /// The result of running a shell command.
        BashCodeExecutionToolResult(ServerToolResult) = "bash_code_execution_tool_result",
        /// The result of viewing or changing a file.
        TextEditorCodeExecutionToolResult(ServerToolResult) = "text_editor_code_execution_tool_result",
        /// The result of a search for tools.
        ToolSearchToolResult(ServerToolResult) = "tool_search_tool_result",
        /// A file that was put in the container.
        ContainerUpload(ContainerUpload) = "container_upload",
        /// A summary that takes the place of the conversation before it.
        Compaction(CompactionBlock) = "compaction",
        /// Marks where another model took over.
        Fallback(FallbackBlock) = "fallback",
        /// In an input: what the application's tool answered.
        ToolResult(ToolResult) = "tool_result",
        /// In an input or a tool's result: an image.
        Image(Box<MediaBlock>) = "image",
        /// In an input or a tool's result: a document.
        Document(Box<MediaBlock>) = "document",
    }
}

impl ContentBlock {
    /// The text, if it is a text block.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(block) => Some(&block.text),
            _ => None,
        }
    }

    /// The call, whoever runs it.
    pub fn tool_use(&self) -> Option<&ToolUse> {
        match self {
            Self::ToolUse(call) | Self::ServerToolUse(call) | Self::McpToolUse(call) => Some(call),
            _ => None,
        }
    }

    /// The result, if it is that of one of the provider's own tools.
    pub fn server_tool_result(&self) -> Option<&ServerToolResult> {
        match self {
            Self::WebSearchToolResult(result)
            | Self::WebFetchToolResult(result)
            | Self::AdvisorToolResult(result)
            | Self::CodeExecutionToolResult(result)
            | Self::BashCodeExecutionToolResult(result)
            | Self::TextEditorCodeExecutionToolResult(result)
            | Self::ToolSearchToolResult(result) => Some(result),
            _ => None,
        }
    }
}

tagged! {
    /// A block that was given up before it was whole. It must not be sent back in a request.
    pub enum IncompleteBlock by "type" {
        /// Text.
        Text(TextBlock) = "incomplete_text",
        /// Reasoning, with no signature.
        Thinking(ThinkingBlock) = "incomplete_thinking",
        /// A call for the application.
        ToolUse(IncompleteToolUse) = "incomplete_tool_use",
        /// A call for the provider.
        ServerToolUse(IncompleteToolUse) = "incomplete_server_tool_use",
        /// A call for an MCP server.
        McpToolUse(IncompleteToolUse) = "incomplete_mcp_tool_use",
    }
}

record! {
    /// Text, and what supports it.
    #[derive(Default)]
    pub struct TextBlock {
        /// The text.
        pub text: String = required,
        /// The passages that it draws on.
        pub citations: Option<Vec<Citation>> = optional,
    }

    /// The model's reasoning.
    #[derive(Default)]
    pub struct ThinkingBlock {
        /// The text.
        pub thinking: String = required,
        /// What the provider checks when the block is sent back.
        pub signature: Option<String> = optional,
    }

    /// Reasoning that only the provider can read.
    #[derive(Default)]
    pub struct RedactedThinkingBlock {
        /// Opaque, and to be sent back as it is.
        pub data: String = required,
    }

    /// A tool call.
    #[derive(Default)]
    pub struct ToolUse {
        /// The id that its result names.
        pub id: String = required,
        /// The tool's name.
        pub name: String = required,
        /// The tool's input.
        pub input: Option<Value> = any,
        /// Who made the call.
        pub caller: Option<Box<Caller>> = optional,
        /// The toolset that the tool belongs to.
        pub toolset_name: Option<String> = optional,
        /// The MCP server that has the tool.
        pub server_name: Option<String> = optional,
    }

    /// A tool call whose input was never finished.
    #[derive(Default)]
    pub struct IncompleteToolUse {
        /// The id that the call had.
        pub tool_use_id: String = required,
        /// The tool's name.
        pub name: String = required,
        /// The input's text, as far as it got.
        pub partial_json: String = required,
        /// Who made the call.
        pub caller: Option<Box<Caller>> = optional,
        /// The toolset that the tool belongs to.
        pub toolset_name: Option<String> = optional,
        /// The MCP server that has the tool.
        pub server_name: Option<String> = optional,
    }

    /// Who made a tool call: the model, or code that it wrote.
    #[derive(Default)]
    pub struct Caller {
        /// Its `type`: `direct`, or a version of the code execution tool.
        pub kind: Option<String> = optional("type"),
        /// The id of the call that runs the code.
        pub tool_id: Option<String> = optional,
    }

    /// What the application's tool, or an MCP server, answered.
    #[derive(Default)]
    pub struct ToolResult {
        /// The call's id.
        pub tool_use_id: String = required,
        /// The answer.
        pub content: Option<Content> = optional,
        /// Whether the tool failed.
        pub is_error: Option<bool> = optional,
    }

    /// The tools that an MCP server offers.
    #[derive(Default)]
    pub struct McpToolListing {
        /// The server's name.
        pub mcp_server_name: Option<String> = optional,
        /// Its tools.
        pub tools: Option<Vec<McpTool>> = optional,
    }

    /// One tool of an MCP server.
    #[derive(Default)]
    pub struct McpTool {
        /// Its name.
        pub name: String = required,
        /// What it does.
        pub description: Option<String> = optional,
        /// The JSON Schema of its input.
        pub input_schema: Option<Value> = any,
    }

    /// A file in the container.
    #[derive(Default)]
    pub struct ContainerUpload {
        /// Its id in the Files API.
        pub file_id: String = required,
    }

    /// A summary of the conversation so far.
    #[derive(Default)]
    pub struct CompactionBlock {
        /// The summary. `None` until it arrives, and if compaction failed.
        pub content: Option<String> = optional,
        /// Opaque, and to be sent back as it is.
        pub encrypted_content: Option<String> = optional,
        /// What the provider checks when the block is sent back.
        pub signature: Option<String> = optional,
    }

    /// A change of model within a reply.
    #[derive(Default)]
    pub struct FallbackBlock {
        /// The model that gave up.
        pub from: Option<FallbackModel> = optional,
        /// The model that goes on.
        pub to: Option<FallbackModel> = optional,
    }

    /// One side of a [`FallbackBlock`].
    #[derive(Default)]
    pub struct FallbackModel {
        /// The model's name.
        pub model: Option<String> = optional,
    }

    /// An image or a document.
    #[derive(Default)]
    pub struct MediaBlock {
        /// Its data, or where that is.
        pub source: MediaSource = required,
        /// A document's title.
        pub title: Option<String> = optional,
    }

    /// The data of an image or a document.
    #[derive(Default)]
    pub struct MediaSource {
        /// Its `type`, such as `base64`, `text`, `url` or `file`.
        pub kind: Option<String> = optional("type"),
        /// The media type of `data`.
        pub media_type: Option<String> = optional,
        /// Base64 or plain text.
        pub data: Option<String> = optional,
        /// Where to fetch it.
        pub url: Option<String> = optional,
        /// Its id in the Files API.
        pub file_id: Option<String> = optional,
    }
}
