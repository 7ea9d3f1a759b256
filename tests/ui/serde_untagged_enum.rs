use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
#[serde(untagged)]
enum Chat {
    Done,
}

fn main() {}
