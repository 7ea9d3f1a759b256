use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat<'a> {
    Prompt { text: &'a str },
}

fn main() {}
