//! The texts that stream: which event names which, and where each is in its item.

use super::{
    ApplyPatchCall, CodeInterpreterCall, CommandOutcome, CommandOutput, CustomToolCall, Event, FunctionCall,
    Item, McpCall, Message, OutputText, Part, PlainText, Reasoning, Refusal, Role, ShellCall,
    ShellCallOutput, Status,
};

/// How an event names an item. A server may leave out either half.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Address<'a> {
    pub(super) index: Option<u32>,
    pub(super) id: Option<&'a str>,
}

impl<'a> Address<'a> {
    pub(super) fn new(index: Option<u32>, id: Option<&'a str>) -> Self {
        Self { index, id: id.filter(|id| !id.is_empty()) }
    }

    /// llama.cpp gives a call no `id`, and names it by its `call_id`.
    pub(super) fn of(index: Option<u32>, item: &'a Item) -> Self {
        Self::new(index, item.id().or(item.call_id()))
    }
}

/// A kind of streamed text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Field {
    Text,
    Refusal,
    Summary,
    Reasoning,
    Arguments,
    CustomInput,
    McpArguments,
    Code,
    Diff,
    Command,
    Stdout,
    Stderr,
}

/// A list in an item, whose entries events name by an index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum List {
    Content,
    Summary,
    Commands,
}

impl Field {
    pub(super) fn list(self) -> Option<List> {
        match self {
            Self::Text | Self::Refusal | Self::Reasoning => Some(List::Content),
            Self::Summary => Some(List::Summary),
            Self::Command | Self::Stdout | Self::Stderr => Some(List::Commands),
            _ => None,
        }
    }

    /// The kind of item that has it.
    pub(super) fn kind(self) -> &'static str {
        match self {
            Self::Text | Self::Refusal => "message",
            Self::Summary | Self::Reasoning => "reasoning",
            Self::Arguments => "function_call",
            Self::CustomInput => "custom_tool_call",
            Self::McpArguments => "mcp_call",
            Self::Code => "code_interpreter_call",
            Self::Diff => "apply_patch_call",
            Self::Command => "shell_call",
            Self::Stdout | Self::Stderr => "shell_call_output",
        }
    }

    /// An item to hold it, in place of one that was never announced.
    pub(super) fn new_item(self, id: Option<&str>) -> Item {
        let (id, status) = (id.map(str::to_owned), Some(Status::InProgress));
        match self {
            Self::Text | Self::Refusal => {
                Item::Message(Message { id, status, role: Some(Role::Assistant), ..Message::default() })
            }
            Self::Summary | Self::Reasoning => {
                Item::Reasoning(Reasoning { id, status, ..Reasoning::default() })
            }
            Self::Arguments => Item::FunctionCall(FunctionCall { id, status, ..FunctionCall::default() }),
            Self::CustomInput => {
                Item::CustomToolCall(CustomToolCall { id, status, ..CustomToolCall::default() })
            }
            Self::McpArguments => Item::McpCall(McpCall { id, status, ..McpCall::default() }),
            Self::Code => Item::CodeInterpreterCall(CodeInterpreterCall {
                id,
                status,
                ..CodeInterpreterCall::default()
            }),
            Self::Diff => Item::ApplyPatchCall(ApplyPatchCall { id, status, ..ApplyPatchCall::default() }),
            Self::Command => Item::ShellCall(ShellCall { id, status, ..ShellCall::default() }),
            Self::Stdout | Self::Stderr => {
                Item::ShellCallOutput(ShellCallOutput { id, status, ..ShellCallOutput::default() })
            }
        }
    }

    /// What `part` holds, if it stands in `list` of `item`. Some servers give reasoning any kind of part.
    pub(super) fn of_part(item: &Item, list: List, part: &Part) -> Option<Self> {
        match (item, list, part) {
            (_, _, Part::Other(_) | Part::InputImage(_) | Part::InputFile(_)) => None,
            (Item::Reasoning(_), List::Summary, _) => Some(Self::Summary),
            (Item::Reasoning(_), _, _) => Some(Self::Reasoning),
            (_, _, Part::OutputText(_)) => Some(Self::Text),
            (_, _, Part::Refusal(_)) => Some(Self::Refusal),
            _ => None,
        }
    }
}

/// A text as an event gives it: a delta, or all of it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Piece<'a> {
    pub(super) field: Field,
    /// The index in the field's list.
    pub(super) index: Option<u32>,
    pub(super) text: &'a str,
}

impl Event {
    /// The texts that the event holds outside any item or part. Only a shell's output has two.
    pub(super) fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        let pieces = match self {
            Self::ShellCallOutputContentDelta { delta, command_index: index, .. } => {
                [(Field::Stdout, &delta.stdout), (Field::Stderr, &delta.stderr)]
                    .map(|(field, text)| Some(Piece { field, index: *index, text: text.as_deref()? }))
            }
            _ => [self.delta().or_else(|| self.whole()), None],
        };
        pieces.into_iter().flatten()
    }

    fn delta(&self) -> Option<Piece<'_>> {
        let (field, index, text) = match self {
            Self::OutputTextDelta { content_index, delta, .. } => (Field::Text, *content_index, delta),
            Self::RefusalDelta { content_index, delta, .. } => (Field::Refusal, *content_index, delta),
            Self::ReasoningTextDelta { content_index, delta, .. } => {
                (Field::Reasoning, *content_index, delta)
            }
            Self::ReasoningSummaryTextDelta { summary_index, delta, .. } => {
                (Field::Summary, *summary_index, delta)
            }
            Self::FunctionCallArgumentsDelta { delta, .. } => (Field::Arguments, None, delta),
            Self::CustomToolCallInputDelta { delta, .. } => (Field::CustomInput, None, delta),
            Self::McpCallArgumentsDelta { delta, .. } => (Field::McpArguments, None, delta),
            Self::CodeInterpreterCallCodeDelta { delta, .. } => (Field::Code, None, delta),
            Self::ApplyPatchCallOperationDiffDelta { delta, .. } => (Field::Diff, None, delta),
            Self::ShellCallCommandDelta { command_index, delta, .. } => {
                (Field::Command, *command_index, delta)
            }
            _ => return None,
        };
        Some(Piece { field, index, text })
    }

    fn whole(&self) -> Option<Piece<'_>> {
        let (field, index, text) = match self {
            Self::OutputTextDone { content_index, text, .. } => (Field::Text, *content_index, text),
            Self::RefusalDone { content_index, refusal, .. } => (Field::Refusal, *content_index, refusal),
            Self::ReasoningTextDone { content_index, text, .. } => (Field::Reasoning, *content_index, text),
            Self::ReasoningSummaryTextDone { summary_index, text, .. } => {
                (Field::Summary, *summary_index, text)
            }
            Self::FunctionCallArgumentsDone { arguments, .. } => (Field::Arguments, None, arguments),
            Self::CustomToolCallInputDone { input, .. } => (Field::CustomInput, None, input),
            Self::McpCallArgumentsDone { arguments, .. } => (Field::McpArguments, None, arguments),
            Self::CodeInterpreterCallCodeDone { code, .. } => (Field::Code, None, code),
            Self::ApplyPatchCallOperationDiffDone { diff, .. } => (Field::Diff, None, diff),
            Self::ShellCallCommandAdded { command_index, command, .. }
            | Self::ShellCallCommandDone { command_index, command, .. } => {
                (Field::Command, *command_index, command)
            }
            _ => return None,
        };
        Some(Piece { field, index, text: text.as_deref().unwrap_or_default() })
    }

    /// The part that the event begins or ends, with its list and its index there.
    pub(super) fn part(&self) -> Option<(&Part, List, Option<u32>)> {
        match self {
            Self::ContentPartAdded { part, content_index, .. }
            | Self::ContentPartDone { part, content_index, .. } => {
                Some((part, List::Content, *content_index))
            }
            Self::ReasoningSummaryPartAdded { part, summary_index, .. }
            | Self::ReasoningSummaryPartDone { part, summary_index, .. } => {
                Some((part, List::Summary, *summary_index))
            }
            _ => None,
        }
    }
}

/// In these, `slot` is a position in the field's list, and 0 for a field that is in none.
impl Item {
    pub(super) fn parts(&self, list: List) -> &[Part] {
        match (self, list) {
            (
                Self::Message(Message { content: parts, .. })
                | Self::Reasoning(Reasoning { content: parts, .. }),
                List::Content,
            )
            | (Self::Reasoning(Reasoning { summary: parts, .. }), List::Summary) => {
                parts.as_deref().unwrap_or_default()
            }
            _ => &[],
        }
    }

    pub(super) fn parts_mut(&mut self, list: List) -> Option<&mut Vec<Part>> {
        match (self, list) {
            (
                Self::Message(Message { content: parts, .. })
                | Self::Reasoning(Reasoning { content: parts, .. }),
                List::Content,
            )
            | (Self::Reasoning(Reasoning { summary: parts, .. }), List::Summary) => {
                Some(parts.get_or_insert_default())
            }
            _ => None,
        }
    }

    pub(super) fn list_len(&self, list: List) -> usize {
        match (self, list) {
            (Self::ShellCall(call), List::Commands) => {
                call.action.as_ref().and_then(|action| action.commands.as_ref()).map_or(0, Vec::len)
            }
            (Self::ShellCallOutput(call), List::Commands) => call.output.as_ref().map_or(0, Vec::len),
            _ => self.parts(list).len(),
        }
    }

    /// Whether the entry of the field's list at `slot` is of the kind that has the field.
    pub(super) fn holds(&self, field: Field, list: List, slot: usize) -> bool {
        list == List::Commands
            || self.parts(list).get(slot).is_some_and(|part| Field::of_part(self, list, part) == Some(field))
    }

    /// Adds an empty entry for `field` to its list.
    pub(super) fn push_slot(&mut self, field: Field) {
        let part = match (&mut *self, field) {
            (Self::ShellCall(call), _) => {
                return call
                    .action
                    .get_or_insert_default()
                    .commands
                    .get_or_insert_default()
                    .push(String::new());
            }
            (Self::ShellCallOutput(call), _) => {
                return call.output.get_or_insert_default().push(running_command());
            }
            (_, Field::Refusal) => Part::Refusal(Refusal::default()),
            (_, Field::Summary) => Part::SummaryText(PlainText::default()),
            (_, Field::Reasoning) => Part::ReasoningText(PlainText::default()),
            _ => Part::OutputText(OutputText::default()),
        };
        if let Some(parts) = field.list().and_then(|list| self.parts_mut(list)) {
            parts.push(part);
        }
    }

    /// The texts that the lean form may blank, each with its slot. One that is absent is `""`.
    pub(super) fn texts(&self) -> impl Iterator<Item = (Field, usize, &str)> {
        let in_parts = [List::Summary, List::Content].into_iter().flat_map(move |list| {
            self.parts(list).iter().enumerate().filter_map(move |(slot, part)| {
                Some((Field::of_part(self, list, part)?, slot, part.text().unwrap_or_default()))
            })
        });
        in_parts.chain(self.input().map(|(field, text)| (field, 0, text)))
    }

    /// One of [`texts`](Self::texts).
    pub(super) fn text(&self, field: Field, slot: usize) -> Option<&str> {
        match field.list() {
            Some(list) => self.parts(list).get(slot)?.text(),
            None => self.input().map(|(_, text)| text),
        }
    }

    fn input(&self) -> Option<(Field, &str)> {
        let (field, text) = match self {
            Self::FunctionCall(call) => (Field::Arguments, &call.arguments),
            Self::CustomToolCall(call) => (Field::CustomInput, &call.input),
            Self::McpCall(call) => (Field::McpArguments, &call.arguments),
            Self::CodeInterpreterCall(call) => (Field::Code, &call.code),
            _ => return None,
        };
        Some((field, text.as_deref().unwrap_or_default()))
    }

    /// Any streamed text, which is made if it is absent.
    pub(super) fn text_mut(&mut self, field: Field, slot: usize) -> Option<&mut String> {
        let text = match self {
            Self::FunctionCall(call) => &mut call.arguments,
            Self::CustomToolCall(call) => &mut call.input,
            Self::McpCall(call) => &mut call.arguments,
            Self::CodeInterpreterCall(call) => &mut call.code,
            Self::ApplyPatchCall(call) => &mut call.operation.get_or_insert_default().diff,
            Self::ShellCall(call) => return call.action.as_mut()?.commands.as_mut()?.get_mut(slot),
            Self::ShellCallOutput(call) => {
                let output = call.output.as_mut()?.get_mut(slot)?;
                if field == Field::Stdout { &mut output.stdout } else { &mut output.stderr }
            }
            _ => return self.parts_mut(field.list()?)?.get_mut(slot)?.text_mut(),
        };
        Some(text.get_or_insert_default())
    }
}

/// The official SDK shows a command that still runs as one that has exited with 0.
fn running_command() -> CommandOutput {
    let outcome =
        CommandOutcome { kind: Some("exit".into()), exit_code: Some(0), ..CommandOutcome::default() };
    let empty = Some(String::new());
    CommandOutput { stdout: empty.clone(), stderr: empty, outcome: Some(outcome), ..CommandOutput::default() }
}
