use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(data = txet)]
    Prompt { text: String },
}

fn main() {}
