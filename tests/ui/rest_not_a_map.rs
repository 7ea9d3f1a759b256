use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    Start {
        #[codec(rest)]
        rest: Vec<String>,
    },
}

fn main() {}
