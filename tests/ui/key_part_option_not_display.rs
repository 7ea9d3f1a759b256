use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    #[codec(publish = path, ends = path)]
    Start { path: Option<Vec<u32>> },
}

fn main() {}
