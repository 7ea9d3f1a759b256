//! What the provider's own tools answer.

use super::{Caller, ContentBlock, ServerContent};
use crate::lossless::{record, tagged};

tagged! {
    /// One output of a tool that the provider runs.
    pub enum ServerOutput by "type" {
        /// A page that a search found.
        WebSearch(WebSearchResult) = "web_search_result",
        /// A page that was fetched.
        WebFetch(WebFetchResult) = "web_fetch_result",
        /// Another model's advice.
        Advisor(AdvisorResult) = "advisor_result",
        /// Another model's advice, encrypted.
        AdvisorRedacted(AdvisorResult) = "advisor_redacted_result",
        /// What code printed.
        CodeExecution(ExecutionResult) = "code_execution_result",
        /// What code printed, encrypted.
        EncryptedCodeExecution(ExecutionResult) = "encrypted_code_execution_result",
        /// What a shell command printed.
        BashCodeExecution(ExecutionResult) = "bash_code_execution_result",
        /// A file's content.
        TextEditorView(FileViewed) = "text_editor_code_execution_view_result",
        /// A file was written.
        TextEditorCreate(FileCreated) = "text_editor_code_execution_create_result",
        /// A file was changed.
        TextEditorStrReplace(FileEdited) = "text_editor_code_execution_str_replace_result",
        /// The tools that a search found.
        ToolSearch(ToolSearchResult) = "tool_search_tool_search_result",
        /// A web search failed.
        WebSearchError(ServerToolError) = "web_search_tool_result_error",
        /// A fetch failed.
        WebFetchError(ServerToolError) = "web_fetch_tool_result_error",
        /// The other model could not be asked.
        AdvisorError(ServerToolError) = "advisor_tool_result_error",
        /// Code could not be run.
        CodeExecutionError(ServerToolError) = "code_execution_tool_result_error",
        /// A shell command could not be run.
        BashCodeExecutionError(ServerToolError) = "bash_code_execution_tool_result_error",
        /// A file could not be viewed or changed.
        TextEditorError(ServerToolError) = "text_editor_code_execution_tool_result_error",
        /// A search for tools failed.
        ToolSearchError(ServerToolError) = "tool_search_tool_result_error",
    }
}

record! {
    /// The result of a call that the provider ran.
    pub struct ServerToolResult {
        /// The call's id. The call may be in an earlier message.
        pub tool_use_id: String = required,
        /// What the tool gave.
        pub content: ServerContent = required,
        /// Who made the call.
        pub caller: Option<Box<Caller>> = optional,
    }

    /// Why one of the provider's tools failed.
    #[derive(Default)]
    pub struct ServerToolError {
        /// A code, such as `max_uses_exceeded`.
        pub error_code: Option<String> = optional,
        /// An explanation.
        pub error_message: Option<String> = optional,
    }

    /// A page that a web search found.
    #[derive(Default)]
    pub struct WebSearchResult {
        /// Its address.
        pub url: String = required,
        /// Its title.
        pub title: Option<String> = optional,
        /// When it last changed, in words.
        pub page_age: Option<String> = optional,
        /// Opaque, and to be sent back as it is.
        pub encrypted_content: Option<String> = optional,
    }

    /// A page that was fetched.
    #[derive(Default)]
    pub struct WebFetchResult {
        /// Its address.
        pub url: String = required,
        /// The page, as a [`ContentBlock::Document`].
        pub content: Option<Box<ContentBlock>> = optional,
        /// When it was fetched.
        pub retrieved_at: Option<String> = optional,
    }

    /// Another model's advice.
    #[derive(Default)]
    pub struct AdvisorResult {
        /// The advice, unless it is redacted.
        pub text: Option<String> = optional,
        /// The advice, if it is redacted.
        pub encrypted_content: Option<String> = optional,
        /// Why that model stopped.
        pub stop_reason: Option<String> = optional,
    }

    /// How a run of code or of a command went.
    #[derive(Default)]
    pub struct ExecutionResult {
        /// Its exit status.
        pub return_code: Option<i64> = optional,
        /// Its standard output, unless that is encrypted.
        pub stdout: Option<String> = optional,
        /// Its standard output, if that is encrypted.
        pub encrypted_stdout: Option<String> = optional,
        /// Its standard error.
        pub stderr: Option<String> = optional,
        /// The files that it made.
        pub content: Option<Vec<OutputFile>> = optional,
    }

    /// A file that code made.
    #[derive(Default)]
    pub struct OutputFile {
        /// Its id in the Files API.
        pub file_id: String = required,
    }

    /// A file, or some lines of it.
    #[derive(Default)]
    pub struct FileViewed {
        /// What was read.
        pub content: Option<String> = optional,
        /// `text`, `image` or `pdf`.
        pub file_type: Option<String> = optional,
        /// The first line that was read.
        pub start_line: Option<u64> = optional,
        /// How many lines were read.
        pub num_lines: Option<u64> = optional,
        /// How many lines the file has.
        pub total_lines: Option<u64> = optional,
    }

    /// A file that was written.
    #[derive(Default)]
    pub struct FileCreated {
        /// Whether it was there before.
        pub is_file_update: Option<bool> = optional,
    }

    /// A change to a file, as one hunk of a diff.
    #[derive(Default)]
    pub struct FileEdited {
        /// The lines of the hunk.
        pub lines: Option<Vec<String>> = optional,
        /// Its first line before the change.
        pub old_start: Option<u64> = optional,
        /// Its length before the change.
        pub old_lines: Option<u64> = optional,
        /// Its first line after the change.
        pub new_start: Option<u64> = optional,
        /// Its length after the change.
        pub new_lines: Option<u64> = optional,
    }

    /// The tools that a search found.
    #[derive(Default)]
    pub struct ToolSearchResult {
        /// The tools.
        pub tool_references: Option<Vec<ToolReference>> = optional,
    }

    /// A tool that a search found.
    #[derive(Default)]
    pub struct ToolReference {
        /// Its name.
        pub tool_name: String = required,
    }
}
