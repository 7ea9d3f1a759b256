use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(append = "text:{id", data = delta)]
    Delta { id: String, delta: String },
    #[codec(ends = "text:{id}")]
    End { id: String },
}

fn main() {}
