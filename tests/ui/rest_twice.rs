use ai_transport::Codec;
use serde_json::{Map, Value};

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    Start {
        #[codec(rest)]
        rest: Map<String, Value>,
        #[codec(rest)]
        more: Map<String, Value>,
    },
}

fn main() {}
