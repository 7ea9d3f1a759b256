use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(append = "text", data = delta)]
    Delta {
        delta: String,
        #[codec(latest, each)]
        scores: Vec<f64>,
    },
}

fn main() {}
