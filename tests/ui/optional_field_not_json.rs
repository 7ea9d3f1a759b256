use ai_transport::Codec;

#[derive(serde::Serialize)]
struct Usage;

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    Finish { usage: Option<Usage> },
}

fn main() {}
