use ai_transport::Codec;

struct Usage;

fn nothing<S: serde::Serializer>(_: &Usage, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_unit()
}

#[derive(Codec)]
#[codec(id = "chat", serde)]
enum Chat {
    Finish {
        #[serde(serialize_with = "nothing")]
        usage: Usage,
    },
}

fn main() {}
