use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
#[serde(rename_all = "kebab_case")]
enum Chat {
    Done,
}

fn main() {}
