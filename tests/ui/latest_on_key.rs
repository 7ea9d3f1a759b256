use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(append = id, data = delta)]
    Delta {
        #[codec(latest)]
        id: String,
        delta: String,
    },
}

fn main() {}
