use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(append = "text:{delta}", data = delta)]
    Delta { delta: String },
}

fn main() {}
