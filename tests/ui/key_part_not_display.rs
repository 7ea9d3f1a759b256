use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    #[codec(publish = "step:{path}")]
    Start { path: Vec<u32> },
}

fn main() {}
