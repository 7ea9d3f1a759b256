use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(headers(model))]
    Start {
        #[serde(default = "usual_model")]
        model: Option<String>,
    },
}

fn main() {}
