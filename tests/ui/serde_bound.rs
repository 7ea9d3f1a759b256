use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
#[serde(bound = "T: Clone")]
enum Chat<T> {
    Item { value: T },
}

fn main() {}
