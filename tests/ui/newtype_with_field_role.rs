use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    Start(#[codec(skip)] String),
}

fn main() {}
