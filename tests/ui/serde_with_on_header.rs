use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(headers(run))]
    Start {
        #[serde(with = "hex")]
        run: u64,
    },
}

fn main() {}
