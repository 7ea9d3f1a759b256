use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat<'a> {
    Prompt {
        #[serde(borrow)]
        text: std::borrow::Cow<'a, str>,
    },
}

fn main() {}
