use ai_transport::Codec;

struct Trace;

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    Start {
        #[serde(skip)]
        trace: Trace,
    },
}

fn main() {}
