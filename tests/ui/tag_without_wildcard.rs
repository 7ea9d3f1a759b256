use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    Data {
        #[codec(tag)]
        kind: String,
    },
}

fn main() {}
