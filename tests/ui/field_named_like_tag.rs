use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    Tool { r#type: String },
}

fn main() {}
