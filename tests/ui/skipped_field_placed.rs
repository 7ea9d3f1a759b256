use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(headers(trace))]
    Start {
        #[codec(skip)]
        trace: String,
    },
}

fn main() {}
