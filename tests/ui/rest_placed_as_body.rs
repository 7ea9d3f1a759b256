use ai_transport::Codec;
use serde_json::{Map, Value};

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(data = rest)]
    Start {
        #[codec(rest)]
        rest: Map<String, Value>,
    },
}

fn main() {}
