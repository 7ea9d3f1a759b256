//! What every [`Channel`] must do.

use std::ops::Bound;
use std::sync::Arc;

use ai_transport::channel::{HistoryQuery, Notice, Subscription};
use ai_transport::{Action, Channel, Data, Message, Serial, code};
use futures::StreamExt;

/// Runs every check, each on a new, empty channel from `open`.
pub async fn check<C: Channel>(mut open: impl FnMut() -> C) {
    a_batch_gets_rising_serials(&open()).await;
    a_resent_batch_is_applied_once(&open()).await;
    an_append_adds_text_and_replaces_extras(&open()).await;
    an_update_replaces_what_it_gives(&open()).await;
    a_late_subscriber_gets_the_whole_message_first(&open()).await;
    an_ephemeral_message_is_not_stored(&open()).await;
    history_is_paged_both_ways(&open()).await;
    what_cannot_be_applied_is_refused_whole(&open()).await;
}

fn message(text: &str, extras: &str) -> Message {
    Message { extras: extras.parse().unwrap(), ..Message::new("note", Data::text(text)) }
}

fn change(serial: &Serial, text: &str, extras: &str) -> Message {
    Message { serial: Some(serial.clone()), ..message(text, extras) }
}

async fn publish(channel: &impl Channel, messages: &[Message]) -> Vec<Serial> {
    channel.publish(messages).await.unwrap().into_iter().map(Option::unwrap).collect()
}

async fn next(subscription: &mut Subscription) -> Arc<Message> {
    match subscription.notices.next().await {
        Some(Ok(Notice::Message(message))) => message,
        other => panic!("expected a message, not {other:?}"),
    }
}

async fn stored(channel: &impl Channel) -> Vec<Arc<Message>> {
    channel.history(&HistoryQuery::default()).await.unwrap().messages
}

fn texts(messages: &[Arc<Message>]) -> Vec<&str> {
    messages.iter().map(|message| message.data.as_str()).collect()
}

async fn a_batch_gets_rising_serials(channel: &impl Channel) {
    let mut subscription = channel.subscribe().await.unwrap();
    let serials = publish(channel, &[message("a", "{}"), message("b", "{}")]).await;
    assert!(subscription.attached_at.as_ref() < Some(&serials[0]) && serials[0] < serials[1]);
    for serial in &serials {
        let live = next(&mut subscription).await;
        assert_eq!(
            (live.action, live.serial.as_ref(), live.version_serial()),
            (Action::Create, Some(serial), Some(serial))
        );
    }
    assert_eq!(texts(&stored(channel).await), ["a", "b"]);
    assert!(channel.subscribe().await.unwrap().attached_at.as_ref() >= serials.last());
}

async fn a_resent_batch_is_applied_once(channel: &impl Channel) {
    let batch = [("a", "base:0"), ("b", "base:1")]
        .map(|(text, id)| Message { id: Some(id.into()), ..message(text, "{}") });
    assert_eq!(publish(channel, &batch).await, publish(channel, &batch).await);
    assert_eq!(texts(&stored(channel).await), ["a", "b"]);
}

async fn an_append_adds_text_and_replaces_extras(channel: &impl Channel) {
    let mut subscription = channel.subscribe().await.unwrap();
    let serials = publish(channel, &[message("Hel", r#"{"headers":{"a":1}}"#), message("after", "{}")]).await;
    channel.append(&change(&serials[0], "lo", r#"{"headers":{"b":2}}"#)).await.unwrap();
    let [_, _, live] =
        [next(&mut subscription).await, next(&mut subscription).await, next(&mut subscription).await];
    assert_eq!(
        (live.action, live.data.as_str(), live.serial.as_ref()),
        (Action::Append, "lo", Some(&serials[0]))
    );
    assert!(live.version_serial() > Some(&serials[1]));

    let history = stored(channel).await;
    assert_eq!(texts(&history), ["Hello", "after"]);
    assert_eq!((history[0].action, history[0].version_serial()), (Action::Update, live.version_serial()));
    assert_eq!((history[0].extras.header::<u8>("a"), history[0].extras.header::<u8>("b")), (None, Some(2)));
}

async fn an_update_replaces_what_it_gives(channel: &impl Channel) {
    let serial = publish(channel, &[message("old", r#"{"headers":{"a":1}}"#)]).await.remove(0);
    channel
        .update(&Message { serial: Some(serial), data: Data::text("new"), ..Message::default() })
        .await
        .unwrap();
    let now = &stored(channel).await[0];
    assert_eq!(
        (now.data.as_str(), now.name.as_deref(), now.extras.header::<u8>("a")),
        ("new", Some("note"), Some(1))
    );
}

async fn a_late_subscriber_gets_the_whole_message_first(channel: &impl Channel) {
    let serial = publish(channel, &[message("a", "{}")]).await.remove(0);
    let mut subscription = channel.subscribe().await.unwrap();
    for (text, expected) in [("b", (Action::Update, "ab")), ("c", (Action::Append, "c"))] {
        channel.append(&change(&serial, text, "{}")).await.unwrap();
        let live = next(&mut subscription).await;
        assert_eq!((live.action, live.data.as_str()), expected);
    }
}

async fn an_ephemeral_message_is_not_stored(channel: &impl Channel) {
    let mut subscription = channel.subscribe().await.unwrap();
    publish(channel, &[message("typing", r#"{"ephemeral":true}"#)]).await;
    assert_eq!(next(&mut subscription).await.data.as_str(), "typing");
    assert_eq!(stored(channel).await, []);
}

async fn history_is_paged_both_ways(channel: &impl Channel) {
    let serials = publish(channel, &["a", "b", "c", "d", "e"].map(|text| message(text, "{}"))).await;
    let (from, until) = (Bound::Excluded(serials[0].clone()), Bound::Included(serials[3].clone()));
    for (newest_first, limit, expected, more) in
        [(false, 2, "bc", true), (true, 2, "dc", true), (false, 3, "bcd", false)]
    {
        let page = channel
            .history(&HistoryQuery { from: from.clone(), until: until.clone(), newest_first, limit })
            .await
            .unwrap();
        assert_eq!((&*texts(&page.messages).concat(), page.more, page.expired), (expected, more, None));
    }
    let backwards = HistoryQuery { from: until, until: from, ..HistoryQuery::default() };
    assert_eq!(channel.history(&backwards).await.unwrap().messages, []);
}

async fn what_cannot_be_applied_is_refused_whole(channel: &impl Channel) {
    let half = "x".repeat(channel.limits().max_message_size * 2 / 3);
    let too_large = channel.publish(&[message(&half, "{}"), message(&half, "{}")]).await.unwrap_err();
    assert_eq!((too_large.code, too_large.is_transient()), (code::TOO_LARGE, false));
    assert_eq!(stored(channel).await, []);

    let serial = publish(channel, &[message(&half, "{}")]).await.remove(0);
    assert_eq!(channel.append(&change(&serial, &half, "{}")).await.unwrap_err().code, code::TOO_LARGE);
    assert_eq!(channel.append(&change(&"0".into(), "x", "{}")).await.unwrap_err().code, code::NOT_FOUND);
    assert_eq!(texts(&stored(channel).await), [half]);
}
