use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(other)]
    Other(serde_json::Value),
    #[codec(other)]
    Unknown(serde_json::Value),
}

fn main() {}
