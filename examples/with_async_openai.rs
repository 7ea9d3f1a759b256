//! Pipes the streams of `async-openai` to a channel, and prints what history holds.
//!
//! ```sh
//! OPENAI_API_KEY=... MODEL=... cargo run --example with_async_openai --features async-openai -- chat "Hi"
//! ```
//!
//! The first argument is the API, `chat` or `responses`. `OPENAI_BASE_URL` names another server.

#[cfg(test)]
mod canned;

use std::env;

use ai_transport::openai::{chat, responses};
use ai_transport::{BoxError, Hub, Transport, json};
use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::types::chat::{ChatCompletionRequestUserMessage, CreateChatCompletionRequestArgs};
use futures::StreamExt;

/// Another crate's events plug in if they serialize as the provider's JSON.
async fn from_its_types(
    client: &Client<OpenAIConfig>,
    model: &str,
    prompt: &str,
) -> Result<Vec<chat::Event>, BoxError> {
    let message = ChatCompletionRequestUserMessage::from(prompt);
    // With `byot` on, `create_stream` leaves `stream` for the caller to set.
    let request = CreateChatCompletionRequestArgs::default()
        .model(model)
        .stream(true)
        .messages([message.into()])
        .build()?;
    let chunks = client.chat().create_stream(request).await?;

    let transport = Transport::<chat::Event>::new(Hub::new().channel("chat:1"));
    transport.pipe(chunks.map(|chunk| Ok::<chat::Event, BoxError>(json::convert(&chunk?)?))).await?;
    Ok(transport.history().await?)
}

/// With its `byot` feature it yields our events itself, so what its own types lack is not lost.
async fn as_our_types(
    client: &Client<OpenAIConfig>,
    model: &str,
    prompt: &str,
) -> Result<Vec<responses::Event>, BoxError> {
    let request = serde_json::json!({"model": model, "stream": true, "input": prompt});
    let events = client.responses().create_stream_byot::<_, responses::Event>(request).await?;

    let transport = Transport::<responses::Event>::new(Hub::new().channel("chat:1")).lean();
    transport.pipe(events).await?;
    Ok(transport.history().await?)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (client, model) = (Client::new(), env::var("MODEL").map_err(|_| "set MODEL")?);
    let history = match (env::args().nth(1).as_deref(), env::args().nth(2)) {
        (Some("chat"), Some(prompt)) => {
            serde_json::to_value(from_its_types(&client, &model, &prompt).await?)?
        }
        (Some("responses"), Some(prompt)) => {
            serde_json::to_value(as_our_types(&client, &model, &prompt).await?)?
        }
        _ => return Err("give an API, `chat` or `responses`, and a prompt".into()),
    };
    history.as_array().into_iter().flatten().for_each(|event| println!("{event}"));
    Ok(())
}

#[tokio::test]
async fn a_reply_reaches_the_channel() {
    let client =
        Client::with_config(OpenAIConfig::new().with_api_base(canned::chat_server()).with_api_key("none"));
    let history = serde_json::to_value(from_its_types(&client, "demo", "Hi").await.unwrap()).unwrap();
    assert_eq!(history[0]["choices"][0]["delta"]["content"], "Hello");
}
