use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(latest)]
    Usage { tokens: u32 },
}

fn main() {}
