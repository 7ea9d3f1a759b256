//! Adds a delta to what the deltas before it made.

use serde_json::{Map, Value};

use crate::openai::chat::{
    Audio, Content, ContentPart, ExecutedTool, FunctionCall, Logprobs, Message, ReasoningDetail, TextPart,
    ToolCall, ToolKind, filled, items,
};

/// Replaces `field` if there is a value.
pub(super) fn set<T: Clone + PartialEq>(field: &mut Option<T>, value: Option<&T>) {
    if value.is_some() && field.as_ref() != value {
        *field = value.cloned();
    }
}

/// As [`set`], but an empty string replaces no other.
pub(super) fn set_text(field: &mut Option<String>, value: Option<&String>) {
    set(field, value.filter(|text| !text.is_empty() || field.is_none()));
}

fn grow(text: &mut Option<String>, piece: Option<&String>) {
    if let Some(piece) = filled(piece) {
        text.get_or_insert_default().push_str(piece);
    }
}

fn extend<T: Clone>(list: &mut Option<Vec<T>>, more: Option<&Vec<T>>) {
    if let Some(more) = more {
        list.get_or_insert_default().extend_from_slice(more);
    }
}

/// The last value of an unknown property wins. `typed` names the known ones, which are in a `rest`
/// only as `null`, and then say nothing.
pub(super) fn overlay(rest: &mut Map<String, Value>, newer: &Map<String, Value>, typed: &[&str]) {
    for (name, value) in newer {
        if !typed.contains(&name.as_str()) && rest.get(name) != Some(value) {
            rest.insert(name.clone(), value.clone());
        }
    }
}

/// All but the tool calls and executed tools, which must be looked up.
pub(super) fn message(message: &mut Message, delta: &Message) {
    const TYPED: &[&str] = &[
        "role",
        "content",
        "refusal",
        "reasoning_content",
        "reasoning",
        "reasoning_text",
        "reasoning_details",
        "tool_calls",
        "function_call",
        "executed_tools",
        "annotations",
        "images",
        "audio",
        "tool_call_id",
    ];
    set(&mut message.role, delta.role.as_ref().filter(|role| !role.as_str().is_empty()));
    if let Some(piece) = &delta.content {
        if message.content.is_none() {
            message.rest.remove("content");
        }
        content(message.content.get_or_insert_with(|| "".into()), piece);
    }
    if filled(delta.refusal.as_ref()).is_some() {
        message.rest.remove("refusal");
    }
    grow(&mut message.refusal, delta.refusal.as_ref());
    grow(&mut message.reasoning_content, delta.reasoning_content.as_ref());
    grow(&mut message.reasoning, delta.reasoning.as_ref());
    grow(&mut message.reasoning_text, delta.reasoning_text.as_ref());
    for piece in items(delta.reasoning_details.as_ref()) {
        reasoning_detail(message.reasoning_details.get_or_insert_default(), piece);
    }
    if let Some(piece) = &delta.function_call {
        function(message.function_call.get_or_insert_default(), piece);
    }
    if let Some(piece) = &delta.audio {
        audio(message.audio.get_or_insert_default(), piece);
    }
    extend(&mut message.annotations, delta.annotations.as_ref());
    extend(&mut message.images, delta.images.as_ref());
    set_text(&mut message.tool_call_id, delta.tool_call_id.as_ref());
    overlay(&mut message.rest, &delta.rest, TYPED);
}

/// Content stays a string until a part comes.
fn content(content: &mut Content, piece: &Content) {
    let as_part = |text: &str| {
        (!text.is_empty()).then(|| ContentPart::Text(TextPart { text: text.into(), rest: Map::new() }))
    };
    match (&mut *content, piece) {
        (Content::Text(text), Content::Text(piece)) => text.push_str(piece),
        (Content::Parts(parts), Content::Text(piece)) => add_parts(parts, as_part(piece).as_slice()),
        (Content::Parts(parts), Content::Parts(pieces)) => add_parts(parts, pieces),
        (Content::Text(_), Content::Parts(pieces)) if pieces.is_empty() => {}
        (Content::Text(text), Content::Parts(pieces)) => {
            let mut parts = Vec::from_iter(as_part(text));
            add_parts(&mut parts, pieces);
            *content = parts.into();
        }
    }
}

fn add_parts(parts: &mut Vec<ContentPart>, pieces: &[ContentPart]) {
    for piece in pieces {
        match (parts.last_mut(), piece) {
            (Some(ContentPart::Text(last)), ContentPart::Text(piece)) => {
                last.text.push_str(&piece.text);
                overlay(&mut last.rest, &piece.rest, &[]);
            }
            (Some(ContentPart::Thinking(last)), ContentPart::Thinking(piece)) => {
                content(&mut last.thinking, &piece.thinking);
                overlay(&mut last.rest, &piece.rest, &[]);
            }
            _ => parts.push(piece.clone()),
        }
    }
}

fn reasoning_detail(details: &mut Vec<ReasoningDetail>, piece: &ReasoningDetail) {
    // A signature closes its block, though the next may have the same index.
    let continues = |last: &ReasoningDetail| {
        let is_open = filled(last.signature.as_ref()).is_none() || last.signature == piece.signature;
        piece.is_streamed() && is_open && (&last.kind, last.index) == (&piece.kind, piece.index)
    };
    if !details.last().is_some_and(continues) {
        details.push(ReasoningDetail { kind: piece.kind.clone(), index: piece.index, ..Default::default() });
    }
    let Some(last) = details.last_mut() else { return };
    for (text, piece) in [(&mut last.text, &piece.text), (&mut last.summary, &piece.summary)] {
        if let Some(piece) = piece {
            text.get_or_insert_default().push_str(piece);
        }
    }
    set_text(&mut last.data, piece.data.as_ref());
    set_text(&mut last.signature, piece.signature.as_ref());
    overlay(&mut last.rest, &piece.rest, &["type", "index", "text", "summary", "data", "signature"]);
}

fn audio(audio: &mut Audio, piece: &Audio) {
    set_text(&mut audio.id, piece.id.as_ref());
    grow(&mut audio.data, piece.data.as_ref());
    grow(&mut audio.transcript, piece.transcript.as_ref());
    set(&mut audio.expires_at, piece.expires_at.as_ref());
    overlay(&mut audio.rest, &piece.rest, &["id", "data", "transcript", "expires_at"]);
}

fn function(call: &mut FunctionCall, piece: &FunctionCall) {
    set_text(&mut call.name, piece.name.as_ref());
    call.arguments.get_or_insert_default().push_str(&piece.input());
    overlay(&mut call.rest, &piece.rest, &["name", "arguments"]);
}

pub(super) fn tool_call(call: &mut ToolCall, piece: &ToolCall) {
    set_text(&mut call.id, piece.id.as_ref());
    set(&mut call.kind, piece.kind.as_ref().filter(|kind| !kind.as_str().is_empty()));
    if let Some(piece) = &piece.function {
        call.kind.get_or_insert(ToolKind::Function);
        function(call.function.get_or_insert_default(), piece);
    }
    if let Some(piece) = &piece.custom {
        call.kind.get_or_insert(ToolKind::Custom);
        let custom = call.custom.get_or_insert_default();
        set_text(&mut custom.name, piece.name.as_ref());
        custom.input.get_or_insert_default().push_str(piece.input.as_deref().unwrap_or_default());
        overlay(&mut custom.rest, &piece.rest, &["name", "input"]);
    }
    overlay(&mut call.rest, &piece.rest, &["index", "id", "type", "function", "custom"]);
}

pub(super) fn executed_tool(tool: &mut ExecutedTool, newer: &ExecutedTool) {
    tool.index = newer.index;
    set_text(&mut tool.kind, newer.kind.as_ref());
    set_text(&mut tool.name, newer.name.as_ref());
    set_text(&mut tool.arguments, newer.arguments.as_ref());
    set(&mut tool.output, newer.output.as_ref());
    overlay(&mut tool.rest, &newer.rest, &["index", "type", "name", "arguments", "output"]);
}

pub(super) fn logprobs(logprobs: &mut Logprobs, piece: &Logprobs) {
    extend(&mut logprobs.content, piece.content.as_ref());
    extend(&mut logprobs.refusal, piece.refusal.as_ref());
    overlay(&mut logprobs.rest, &piece.rest, &[]);
    // A list that has had no tokens stays `null`.
    for (name, list) in [("content", &logprobs.content), ("refusal", &logprobs.refusal)] {
        if list.is_some() {
            logprobs.rest.remove(name);
        }
    }
}
