//! Pipes a file of Vercel AI SDK chunks, one to a line, and prints the messages that a reader folds.
//!
//! `cargo run --example pipe_jsonl -- examples/weather.jsonl`

use std::error::Error;
use std::process::ExitCode;

use ai_transport::vercel::{Chunk, Conversation, UiMessage};
use ai_transport::{Hub, Transport, json};
use futures::stream;

async fn fold_through_a_channel(lines: &str) -> Result<Vec<UiMessage>, Box<dyn Error>> {
    let lines =
        (1..).zip(lines.trim_start_matches('\u{feff}').lines()).filter(|(_, line)| !line.trim().is_empty());
    let chunks = lines.map(|(number, line)| {
        json::from_str::<Chunk>(line)
            .map_err(|error| format!("line {number} is not a chunk in JSON Lines: {error}"))
    });

    let chat = Transport::<Chunk>::new(Hub::new().channel("chat:1"));
    chat.pipe(stream::iter(chunks)).await?;

    let mut conversation = Conversation::new();
    for chunk in chat.history().await? {
        if let Err(error) = conversation.apply(&chunk) {
            eprintln!("passing over a {:?} chunk: {error}", chunk.event_type());
        }
    }
    Ok(conversation.into_messages())
}

async fn run() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os()
        .nth(1)
        .ok_or("give the path of a JSON Lines file, such as examples/weather.jsonl")?;
    let lines =
        std::fs::read_to_string(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    println!("{}", serde_json::to_string_pretty(&fold_through_a_channel(&lines).await?)?);
    Ok(())
}

#[tokio::main]
async fn main() -> ExitCode {
    run()
        .await
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[tokio::test]
async fn a_file_folds_alike_however_it_was_saved() {
    let clean = include_str!("weather.jsonl");
    let messages = fold_through_a_channel(clean).await.unwrap();
    assert_eq!(messages[1].text(), "It is 19 °C in Lisbon.");

    let from_windows = format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n\r\n"));
    assert_eq!(fold_through_a_channel(&from_windows).await.unwrap(), messages);
    let error = fold_through_a_channel(&clean.replacen("start-step\"}", "start-step", 1)).await.unwrap_err();
    assert!(error.to_string().contains("line 3 is not a chunk"), "{error}");
}
