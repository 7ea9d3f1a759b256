use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(append = "text", data = delta)]
    Delta {
        #[codec(each)]
        delta: String,
    },
}

fn main() {}
