use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    File {
        #[serde(with = "base64", serialize_with = "hex::serialize")]
        bytes: Vec<u8>,
    },
}

fn main() {}
