use ai_transport::Codec;

struct Usage;

fn anything<'de, D: serde::Deserializer<'de>>(_: D) -> Result<Usage, D::Error> {
    Ok(Usage)
}

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    Finish {
        #[serde(deserialize_with = "anything")]
        usage: Usage,
    },
}

fn main() {}
