use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat", name = "")]
enum Chat {
    Done,
}

fn main() {}
