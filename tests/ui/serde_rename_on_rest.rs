use ai_transport::Codec;
use serde_json::{Map, Value};

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    Start {
        #[codec(rest)]
        #[serde(rename = "extra")]
        rest: Map<String, Value>,
    },
}

fn main() {}
