use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
#[serde(tag = "type", content = "value")]
enum Chat {
    Done,
}

fn main() {}
