use ai_transport::Codec;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Step {
    path: Vec<u32>,
}

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    #[codec(publish = "step:{path}")]
    Start(Step),
}

fn main() {}
