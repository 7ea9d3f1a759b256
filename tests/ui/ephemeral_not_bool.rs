use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    #[codec(ephemeral = transient)]
    Status { transient: String },
}

fn main() {}
