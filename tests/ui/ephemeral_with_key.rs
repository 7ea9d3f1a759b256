use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(ephemeral, append = "text", data = delta)]
    Delta { delta: String },
}

fn main() {}
