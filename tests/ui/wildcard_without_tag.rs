use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(wildcard = "data-*")]
    Data { value: u32 },
}

fn main() {}
