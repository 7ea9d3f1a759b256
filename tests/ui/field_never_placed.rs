use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(data = text, fields(id))]
    Prompt { id: String, text: String, author: String },
}

fn main() {}
