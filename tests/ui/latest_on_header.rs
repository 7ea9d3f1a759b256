use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(append = "text", data = delta, headers(sequence))]
    Delta {
        delta: String,
        #[codec(latest)]
        sequence: u64,
    },
}

fn main() {}
