use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
#[serde(from = "String")]
enum Chat {
    Done,
}

fn main() {}
