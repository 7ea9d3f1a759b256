use ai_transport::Codec;

struct Usage;

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    Finish(Usage),
}

fn main() {}
