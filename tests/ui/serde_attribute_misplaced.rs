use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[serde(default)]
    Done,
}

fn main() {}
