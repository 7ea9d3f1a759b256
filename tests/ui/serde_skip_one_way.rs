use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    Usage {
        #[serde(skip_serializing)]
        tokens: u32,
    },
}

fn main() {}
