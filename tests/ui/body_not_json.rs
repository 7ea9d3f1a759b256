use ai_transport::Codec;

struct Usage;

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    #[codec(data = usage)]
    Finish { usage: Usage },
}

fn main() {}
