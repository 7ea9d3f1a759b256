use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[serde(untagged)]
    Usage { tokens: u32 },
}

fn main() {}
