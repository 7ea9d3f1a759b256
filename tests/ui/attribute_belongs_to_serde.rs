use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(rename = "end")]
    Done,
}

fn main() {}
