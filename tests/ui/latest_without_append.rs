use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    Usage {
        #[codec(latest)]
        tokens: u32,
    },
}

fn main() {}
