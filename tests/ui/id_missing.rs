use ai_transport::Codec;

#[derive(Codec)]
enum Chat {
    Done,
}

fn main() {}
