use ai_transport::Codec;

struct Unknown;

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    #[codec(other)]
    Other(Unknown),
}

fn main() {}
