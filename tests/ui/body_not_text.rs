use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    #[codec(append = "audio", data = chunk)]
    Audio { chunk: Vec<u8> },
}

fn main() {}
