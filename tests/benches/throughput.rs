//! `pipe` to `Reader` through the `Hub`, beside serde JSON through a Tokio channel.

use ai_transport::vercel::Chunk;
use ai_transport::{Hub, Start, Transport};
use ai_transport_tests::timing::{TOKENS, race};
use futures::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Tagged {
    TextStart { id: String },
    TextDelta { id: String, delta: String },
    TextEnd { id: String },
    Finish,
}

/// If `one_by_one`, the source lets the reader run after every token, so that no deltas join.
fn tokens(count: usize, one_by_one: bool) -> impl Stream<Item = &'static str> {
    let (mut tokens, mut due) = (TOKENS.into_iter().cycle().take(count), true);
    stream::poll_fn(move |cx| {
        due = !(one_by_one && due);
        if due {
            return tokens.next().into();
        }
        cx.waker().wake_by_ref();
        std::task::Poll::Pending
    })
}

async fn through_the_hub(count: usize, one_by_one: bool) -> String {
    let transport = Transport::<Chunk>::new(Hub::new().channel("chat"));
    let mut reader = transport.subscribe(Start::Live).await.unwrap();
    let deltas = tokens(count, one_by_one).map(|token| Chunk::text_delta("t1", token));
    tokio::spawn(transport.pipe(deltas.chain(stream::iter([Chunk::text_end("t1")]))));
    let mut text = String::new();
    while let Chunk::TextDelta { delta, .. } = reader.next_event().await.unwrap().unwrap() {
        text.push_str(&delta);
    }
    text
}

async fn through_mpsc(count: usize, one_by_one: bool) -> String {
    let (sender, mut receiver) = mpsc::channel(1024);
    let mut deltas =
        tokens(count, one_by_one).map(|token| Tagged::TextDelta { id: "t1".into(), delta: token.into() });
    tokio::spawn(async move {
        while let Some(delta) = deltas.next().await {
            sender.send(serde_json::to_string(&delta).unwrap()).await.unwrap();
        }
    });
    let mut text = String::new();
    while let Some(json) = receiver.recv().await {
        if let Tagged::TextDelta { delta, .. } = serde_json::from_str(&json).unwrap() {
            text.push_str(&delta);
        }
    }
    text
}

fn repeat<F: Future<Output = String> + Send + 'static>(
    runtime: &Runtime,
    times: usize,
    expected: &str,
    run: impl Fn() -> F,
) {
    for _ in 0..times {
        assert!(runtime.block_on(runtime.spawn(run())).unwrap() == expected);
    }
}

fn main() {
    let one = Builder::new_current_thread().enable_time().build().unwrap();
    let two = Builder::new_multi_thread().worker_threads(2).enable_time().build().unwrap();
    for (name, runtime, one_by_one, counts) in [
        ("1 thread, source always ready", &one, false, &[1_000, 10_000, 100_000, 1_000_000, 10_000_000][..]),
        ("2 threads, source always ready", &two, false, &[1_000, 1_000_000]),
        ("1 thread, one delta at a time", &one, true, &[1_000, 1_000_000]),
        ("2 threads, one delta at a time", &two, true, &[1_000_000]),
    ] {
        for &count in counts {
            let (times, expected) =
                ((200_000 / count).max(1), TOKENS.into_iter().cycle().take(count).collect::<String>());
            let [ours, theirs] = race(
                count * times,
                [
                    &mut || repeat(runtime, times, &expected, || through_the_hub(count, one_by_one)),
                    &mut || repeat(runtime, times, &expected, || through_mpsc(count, one_by_one)),
                ],
            );
            println!(
                "{name}, {count} deltas: {ours:.0} ns ({:.1} M/s), mpsc {theirs:.0} ns: {:.2} times as fast",
                1e3 / ours,
                theirs / ours
            );
        }
    }
}
