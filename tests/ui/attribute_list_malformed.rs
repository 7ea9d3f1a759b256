use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(fields = id)]
    End { id: String },
}

fn main() {}
