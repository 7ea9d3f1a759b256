use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[serde(rename = "ai-transport:part")]
    Part,
}

fn main() {}
