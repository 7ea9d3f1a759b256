use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(data = 0)]
    Token(#[serde(default)] String),
}

fn main() {}
