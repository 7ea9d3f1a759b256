use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
#[serde(deny_unknown_fields)]
enum Chat {
    Done,
}

fn main() {}
