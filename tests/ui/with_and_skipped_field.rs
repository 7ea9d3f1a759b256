use ai_transport::Codec;

mod prompt {}

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(with = prompt)]
    Prompt {
        #[codec(skip)]
        trace: String,
    },
}

fn main() {}
