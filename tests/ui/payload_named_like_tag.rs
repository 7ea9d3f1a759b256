use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat", serde)]
#[serde(tag = "data")]
enum Chat {
    #[codec(data = 0)]
    Token(String),
}

fn main() {}
