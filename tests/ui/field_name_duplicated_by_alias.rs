use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    Usage {
        input: u32,
        #[serde(alias = "input")]
        output: u32,
    },
}

fn main() {}
