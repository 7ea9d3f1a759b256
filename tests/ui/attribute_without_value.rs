use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(data =)]
    Prompt { text: String },
}

fn main() {}
