//! Asks a model through `reqwest`, and pipes its reply to a channel as Vercel chunks.
//!
//! ```sh
//! BASE_URL=https://api.openai.com/v1 API_KEY=... MODEL=... \
//!     cargo run --example with_reqwest --features reqwest -- responses "Why is the sky blue?"
//! ```
//!
//! The first argument is the API: `responses`, `chat` or `anthropic`.

#[cfg(test)]
mod canned;

use std::env;
use std::io::Write as _;

use ai_transport::openai::{chat, responses};
use ai_transport::vercel::{self, Chunk, Translate};
use ai_transport::{BoxError, Codec, Hub, Start, Transport, anthropic, sse};
use reqwest::RequestBuilder;
use serde::de::DeserializeOwned;
use serde_json::json;

async fn pipe_reply<E: Codec + DeserializeOwned + Translate>(
    request: RequestBuilder,
    chat: &Transport<Chunk>,
) -> Result<(), BoxError> {
    let response = request.send().await?.error_for_status()?;
    let events = sse::events::<E>(response.bytes_stream());
    chat.pipe(vercel::translate("reply-1", events)).await?;
    Ok(())
}

async fn ask(chat: &Transport<Chunk>, base_url: &str, api: &str, prompt: &str) -> Result<(), BoxError> {
    let (key, model) = (env::var("API_KEY").unwrap_or_default(), env::var("MODEL").unwrap_or_default());
    let post = |path| reqwest::Client::new().post(format!("{}/{path}", base_url.trim_end_matches('/')));
    let messages = json!([{"role": "user", "content": prompt}]);
    match api {
        "responses" => {
            let body = json!({"model": model, "stream": true, "input": prompt});
            pipe_reply::<responses::Event>(post("responses").bearer_auth(key).json(&body), chat).await
        }
        "chat" => {
            let body = json!({"model": model, "stream": true, "messages": messages});
            pipe_reply::<chat::Event>(post("chat/completions").bearer_auth(key).json(&body), chat).await
        }
        "anthropic" => {
            let body = json!({"model": model, "stream": true, "max_tokens": 1024, "messages": messages});
            let request = post("messages").header("x-api-key", key).header("anthropic-version", "2023-06-01");
            pipe_reply::<anthropic::Event>(request.json(&body), chat).await
        }
        _ => Err("the API must be `responses`, `chat` or `anthropic`".into()),
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let base_url = env::var("BASE_URL").map_err(|_| "set BASE_URL, as in https://api.openai.com/v1")?;
    let (api, prompt) = env::args().nth(1).zip(env::args().nth(2)).ok_or("give an API and a prompt")?;

    let chat = Transport::<Chunk>::new(Hub::new().channel("chat:1"));
    let mut reader = chat.subscribe(Start::Live).await?;
    let show = async {
        while let Some(chunk) = reader.next_event().await {
            match chunk? {
                Chunk::TextDelta { delta, .. } => print!("{delta}"),
                Chunk::Error { error_text, .. } => return Err(error_text.into()),
                Chunk::Finish { .. } => break,
                _ => {}
            }
            std::io::stdout().flush()?;
        }
        println!();
        Ok(())
    };
    tokio::try_join!(ask(&chat, &base_url, &api, &prompt), show).map(drop)
}

#[tokio::test]
async fn a_reply_reaches_the_channel() {
    use ai_transport::Fold;

    let chat = Transport::<Chunk>::new(Hub::new().channel("chat:1"));
    ask(&chat, &canned::chat_server(), "chat", "Hi").await.unwrap();
    assert_eq!(Chunk::fold_all(chat.history().await.unwrap()).unwrap().messages()[0].text(), "Hello");
}
