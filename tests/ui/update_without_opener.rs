use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(update = "progress")]
    Progress { percent: u8 },
}

fn main() {}
