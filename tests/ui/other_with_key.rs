use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(other, ends = "text")]
    Other(serde_json::Value),
}

fn main() {}
