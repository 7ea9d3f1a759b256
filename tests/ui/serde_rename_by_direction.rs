use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[serde(rename(serialize = "done", deserialize = "end"))]
    Done,
}

fn main() {}
