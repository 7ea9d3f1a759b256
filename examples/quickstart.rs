//! One reply, three readers, and what history holds.
//!
//! `cargo run --example quickstart`

use std::time::Duration;

use ai_transport::channel::HistoryQuery;
use ai_transport::{Channel, Codec, Cursor, Error, Hub, Reader, Start, Transport};
use futures::{Stream, StreamExt, stream};
use tokio::time::sleep;

#[derive(Debug, Clone, PartialEq, Codec)]
#[codec(id = "my-chat")]
#[serde(rename_all = "kebab-case")]
enum Chat {
    #[codec(data = text)]
    Prompt {
        text: String,
    },
    #[codec(append = "text:{id}", data = delta, fields(id))]
    TextDelta {
        id: String,
        delta: String,
    },
    #[codec(ends = "text:{id}", fields(id))]
    TextEnd {
        id: String,
    },
    Usage {
        output_tokens: usize,
    },
}

const REPLY: &str = "A reply should outlive the request that asked for it.";
const WORD_TIME: Duration = Duration::from_millis(40);

/// Stands in for a model, which gives a word at a time.
fn model() -> impl Stream<Item = Chat> {
    let words = stream::iter(REPLY.split_inclusive(' ')).then(|word| async move {
        sleep(WORD_TIME).await;
        Chat::TextDelta { id: "t1".into(), delta: word.into() }
    });
    words.chain(stream::iter([
        Chat::TextEnd { id: "t1".into() },
        Chat::Usage { output_tokens: REPLY.split(' ').count() },
    ]))
}

/// Reads up to `most` deltas, or else to the end of the reply.
async fn read(reader: &mut Reader<Chat>, most: usize) -> Result<Vec<String>, Error> {
    let mut deltas = Vec::new();
    while deltas.len() < most {
        match reader.next_event().await.transpose()? {
            Some(Chat::TextDelta { delta, .. }) => deltas.push(delta),
            Some(Chat::Usage { .. }) | None => break,
            Some(_) => {}
        }
    }
    Ok(deltas)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let channel = Hub::new().channel("chat:1");
    let chat = Transport::<Chat>::new(channel.clone());
    let mut from_the_start = chat.subscribe(Start::Live).await?;
    chat.send(Chat::Prompt { text: "Why a channel?".into() }).await?;

    let live = read(&mut from_the_start, usize::MAX);
    let late = async {
        sleep(WORD_TIME * 11 / 2).await;
        read(&mut chat.subscribe(Start::Beginning).await?, usize::MAX).await
    };
    let resumed = async {
        let mut reader = chat.subscribe(Start::Beginning).await?;
        let before = read(&mut reader, 2).await?;
        // A cursor is a string, so it can wait in a cookie or a database.
        let saved = reader.cursor().to_string();
        drop(reader);
        sleep(WORD_TIME * 9 / 2).await;
        let mut reader = chat.subscribe(saved.parse::<Cursor>()?).await?;
        Ok::<_, Box<dyn std::error::Error>>([before, read(&mut reader, usize::MAX).await?].concat())
    };
    let (piped, live, late, resumed) = tokio::join!(chat.pipe(model()), live, late, resumed);
    piped?;

    println!("Each reader gets the same reply. A | stands between the deltas that it was given.");
    for (name, deltas) in [("live", live?), ("late", late?), ("resumed", resumed?)] {
        println!("  {name:8} {}", deltas.join("|"));
        assert_eq!(deltas.concat(), REPLY);
    }

    let stored = channel.history(&HistoryQuery::default()).await?.messages;
    println!("\nHistory holds {} messages. The deltas are one of them.", stored.len());
    for event in chat.history().await? {
        println!("  {event:?}");
    }
    Ok(())
}

#[test]
fn every_reader_gets_the_reply() {
    main().unwrap();
}
