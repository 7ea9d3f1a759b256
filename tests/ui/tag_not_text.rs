use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    #[codec(wildcard = "data-*")]
    Data {
        #[codec(tag)]
        kind: u32,
    },
}

fn main() {}
