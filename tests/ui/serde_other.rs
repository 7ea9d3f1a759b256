use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[serde(other)]
    Other,
}

fn main() {}
