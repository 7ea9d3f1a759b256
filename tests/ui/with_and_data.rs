use ai_transport::Codec;

mod prompt {}

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(with = prompt, data = text)]
    Prompt { text: String },
}

fn main() {}
