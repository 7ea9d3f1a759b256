use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(append = "text:{id}")]
    Delta { id: String, delta: String },
}

fn main() {}
