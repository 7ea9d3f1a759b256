use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(fields(id, auther))]
    End { id: String, author: String },
}

fn main() {}
