use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(wildcard = "data*")]
    Data {
        #[codec(tag)]
        kind: String,
    },
}

fn main() {}
