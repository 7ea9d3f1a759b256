//! The Vercel chunk type and fold, on recorded streams.

use ai_transport::vercel::{Chunk, Conversation, ReplyStatus, UiMessage};
use ai_transport_tests::recordings::Recording;
use serde_json::Value;

fn fold(chunks: &[Chunk]) -> Conversation {
    let mut conversation = Conversation::new();
    for chunk in chunks {
        conversation.apply(chunk).unwrap();
    }
    conversation
}

fn delta(chunk: &mut Chunk) -> Option<&mut String> {
    match chunk {
        Chunk::TextDelta { delta, .. }
        | Chunk::ReasoningDelta { delta, .. }
        | Chunk::ToolInputDelta { input_text_delta: delta, .. } => Some(delta),
        _ => None,
    }
}

fn with_delta(chunk: &Chunk, text: &str) -> Chunk {
    let mut chunk = chunk.clone();
    if let Some(delta) = delta(&mut chunk) {
        text.clone_into(delta);
    }
    chunk
}

/// Joins neighbouring deltas that differ only in their text, as a writer does.
fn joined(chunks: &[Chunk]) -> Vec<Chunk> {
    let mut chunks = chunks.to_vec();
    chunks.dedup_by(|next, last| {
        with_delta(next, "") == with_delta(last, "")
            && delta(last).zip(delta(next)).map(|(last, next)| last.push_str(next)).is_some()
    });
    chunks
}

fn split_into_characters(chunks: &[Chunk]) -> Vec<Chunk> {
    let split = |chunk: &Chunk| match delta(&mut chunk.clone()) {
        Some(text) if !text.is_empty() => {
            text.chars().map(|one| with_delta(chunk, &one.to_string())).collect()
        }
        _ => vec![chunk.clone()],
    };
    chunks.iter().flat_map(split).collect()
}

#[test]
#[ignore = "needs the recordings in ../shared/streams"]
fn every_line_is_a_typed_chunk_that_serializes_back_equal() {
    for recording in Recording::all("vercel") {
        for (line, chunk) in recording.lines.iter().zip(recording.events::<Chunk>()) {
            let json: Value = serde_json::from_str(line).unwrap();
            assert!(!matches!(chunk, Chunk::Other(_)), "{}: {line}", recording.name);
            assert_eq!(serde_json::to_value(&chunk).unwrap(), json, "{}", recording.name);
            assert_eq!(chunk.event_type(), json["type"], "{}", recording.name);
        }
    }
}

#[test]
#[ignore = "needs the recordings in ../shared/streams"]
fn deltas_fold_alike_joined_or_split() {
    for recording in Recording::all("vercel") {
        let chunks = recording.events::<Chunk>();
        // Halfway, a tool's input may still be partial.
        for prefix in [&chunks[..chunks.len() / 2], &chunks] {
            let messages = fold(prefix).into_messages();
            assert_eq!(fold(&joined(prefix)).messages(), messages, "{}", recording.name);
            assert_eq!(fold(&split_into_characters(prefix)).messages(), messages, "{}", recording.name);
        }
    }
}

#[test]
#[ignore = "needs the recordings in ../shared/streams"]
fn every_recording_is_one_ended_reply_that_can_be_stored() {
    for recording in Recording::all("vercel") {
        let conversation = fold(&recording.events());
        let status = conversation.status().clone();
        let messages = conversation.into_messages();
        let stored: Vec<UiMessage> =
            serde_json::from_str(&serde_json::to_string(&messages).unwrap()).unwrap();

        assert!(!matches!(status, ReplyStatus::Idle | ReplyStatus::Streaming), "{}", recording.name);
        assert_eq!(messages.len(), 1, "{}", recording.name);
        assert_eq!(stored, messages, "{}", recording.name);
    }
}
