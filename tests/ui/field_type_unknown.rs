use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    Finish { usage: Usage },
}

fn main() {}
