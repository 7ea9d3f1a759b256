use ai_transport::Codec;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Step {
    id: String,
}

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(publish = "step:{idd}")]
    Start(Step),
}

fn main() {}
