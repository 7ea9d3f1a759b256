use ai_transport::Codec;

mod prompt {}

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(with = prompt, append = "text")]
    Delta {
        text: String,
        #[codec(latest)]
        sequence: u64,
    },
}

fn main() {}
