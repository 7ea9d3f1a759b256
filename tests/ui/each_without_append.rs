use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    Usage {
        #[codec(each)]
        scores: Vec<f64>,
    },
}

fn main() {}
