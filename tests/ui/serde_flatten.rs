use ai_transport::Codec;

struct Usage {
    tokens: u32,
}

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    Finish {
        #[serde(flatten)]
        usage: Usage,
    },
}

fn main() {}
