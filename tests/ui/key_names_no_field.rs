use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(append = "text:{idd}", data = delta)]
    Delta { id: String, delta: String },
}

fn main() {}
