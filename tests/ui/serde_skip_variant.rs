use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[serde(skip)]
    Ping,
}

fn main() {}
