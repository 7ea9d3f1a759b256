use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(data = text, fields(text))]
    Prompt { text: String },
}

fn main() {}
