use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(data = text)]
    #[codec(data = author)]
    Prompt { text: String, author: String },
}

fn main() {}
