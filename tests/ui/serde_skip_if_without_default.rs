use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    Finish {
        #[serde(skip_serializing_if = "Vec::is_empty")]
        sources: Vec<String>,
    },
}

fn main() {}
