use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat", tag = "kind")]
enum Chat {
    Done,
}

fn main() {}
