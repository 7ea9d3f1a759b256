use ai_transport::Codec;

struct Step {
    id: String,
}

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(fields(id))]
    Start(Step),
}

fn main() {}
