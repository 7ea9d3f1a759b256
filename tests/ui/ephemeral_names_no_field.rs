use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(ephemeral = transient)]
    Status { step: u32, label: String },
    #[codec(ephemeral = transient)]
    Ping,
    #[codec(ephemeral = 1, data = 0)]
    Note(String),
}

fn main() {}
