use ai_transport::Codec;
use serde_json::{Map, Value};

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(fields(id))]
    End {
        id: String,
        #[codec(rest)]
        rest: Map<String, Value>,
    },
}

fn main() {}
