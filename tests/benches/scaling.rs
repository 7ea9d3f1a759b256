//! Whether a fold, a lean curation or a translation costs more for each event as a reply grows.
//!
//! Each reply opens many tool calls or parts, and then adds to each of them and to the first.

use std::hint::black_box;

use ai_transport::openai::{chat, responses};
use ai_transport::vercel::{Translate, Translator};
use ai_transport::{Fold, Lean, ag_ui, anthropic, json, vercel};
use ai_transport_tests::timing::race;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const SIZES: [usize; 2] = [2_000, 20_000];

fn reply<E: DeserializeOwned>(
    size: usize,
    open: fn(usize) -> Value,
    add: fn(usize) -> Value,
    end: fn(usize) -> Value,
) -> Vec<E> {
    let events = (0..size)
        .map(open)
        .chain((0..size).flat_map(|number| [add(number), add(0)]))
        .chain((0..size).map(end));
    events.map(|event| json::convert(&event).unwrap()).collect()
}

fn report<E>(name: &str, replies: &[Vec<E>; 2], step: fn(&[E])) {
    let [small, large] = replies.each_ref().map(|events| race(events.len(), [&mut || step(events)])[0]);
    println!("{name}: {small:.0} ns an event, and {large:.0} ns at ten times the size");
}

fn fold_and_lean<E: Fold + Lean>(provider: &str, replies: &[Vec<E>; 2]) {
    report(&format!("{provider}, fold"), replies, |events| assert!(black_box(E::fold_all(events)).is_ok()));
    report(&format!("{provider}, lean"), replies, |events| {
        let mut memory = E::Memory::default();
        for event in events {
            black_box(event.lean(&mut memory));
        }
    });
}

fn with_translation<E: Fold + Lean + Translate>(provider: &str, replies: &[Vec<E>; 2]) {
    fold_and_lean(provider, replies);
    report(&format!("{provider}, translation"), replies, |events| {
        let mut translator = Translator::new("a1");
        let mut call = translator.call();
        black_box(events.iter().map(|event| call.push(event).count()).sum::<usize>() + call.end().count());
    });
}

fn main() {
    let replies = SIZES.map(|size| {
        reply::<responses::Event>(
            size,
            |n| json!({"type": "response.output_item.added", "output_index": n, "item": {"type": "function_call", "id": format!("i{n}"), "call_id": format!("c{n}"), "name": "f", "arguments": ""}}),
            |n| json!({"type": "response.function_call_arguments.delta", "output_index": n, "item_id": format!("i{n}"), "delta": "1"}),
            |n| json!({"type": "response.function_call_arguments.done", "output_index": n, "item_id": format!("i{n}"), "arguments": ""}),
        )
    });
    with_translation("openai-responses", &replies);

    let replies = SIZES.map(|size| {
        reply::<chat::Event>(
            size,
            |n| json!({"choices": [{"delta": {"tool_calls": [{"index": n, "id": format!("c{n}"), "function": {"name": "f"}}]}}]}),
            |n| json!({"choices": [{"delta": {"tool_calls": [{"index": n, "function": {"arguments": "1"}}]}}]}),
            |n| json!({"choices": [{"delta": {"content": "a", "reasoning_details": [{"type": "reasoning.text", "index": n, "text": "r"}]}}]}),
        )
    });
    with_translation("openai-chat", &replies);

    let replies = SIZES.map(|size| {
        reply::<anthropic::Event>(
            size,
            |n| json!({"type": "content_block_start", "index": n, "content_block": {"type": "tool_use", "id": format!("c{n}"), "name": "f", "input": {}}}),
            |n| json!({"type": "content_block_delta", "index": n, "delta": {"type": "input_json_delta", "partial_json": "1"}}),
            |n| json!({"type": "content_block_stop", "index": n}),
        )
    });
    with_translation("anthropic", &replies);

    let replies = SIZES.map(|size| {
        reply::<ag_ui::Event>(
            size,
            |n| json!({"type": "TOOL_CALL_START", "toolCallId": format!("c{n}"), "toolCallName": "f"}),
            |n| json!({"type": "TOOL_CALL_ARGS", "toolCallId": format!("c{n}"), "delta": "1"}),
            |n| json!({"type": "TOOL_CALL_RESULT", "toolCallId": format!("c{n}"), "messageId": format!("m{n}"), "content": "done"}),
        )
    });
    fold_and_lean("ag-ui", &replies);

    let replies = SIZES.map(|size| {
        reply::<vercel::Chunk>(
            size,
            |n| json!({"type": "tool-input-start", "toolCallId": format!("c{n}"), "toolName": "f"}),
            |n| json!({"type": "tool-input-delta", "toolCallId": format!("c{n}"), "inputTextDelta": "1"}),
            |n| json!({"type": "tool-output-available", "toolCallId": format!("c{n}"), "output": "done"}),
        )
    });
    fold_and_lean("vercel", &replies);
}
