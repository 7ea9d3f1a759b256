use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
#[serde(rename_al = "kebab-case")]
enum Chat {
    Done,
}

fn main() {}
