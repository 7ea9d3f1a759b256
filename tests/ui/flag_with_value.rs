use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(skip = true)]
    Ping,
}

fn main() {}
