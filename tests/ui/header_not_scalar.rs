use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    #[codec(headers(tags))]
    Start { tags: Vec<String> },
}

fn main() {}
