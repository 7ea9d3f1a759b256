use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    Done,
    #[serde(alias = "Done")]
    Finished,
}

fn main() {}
