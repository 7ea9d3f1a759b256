use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "")]
enum Chat {
    Done,
}

fn main() {}
