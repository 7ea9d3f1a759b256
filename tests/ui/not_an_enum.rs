use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
struct Prompt {
    text: String,
}

fn main() {}
