use ai_transport::Codec;

#[derive(Codec)]
#[codec(serde)]
enum Chat {
    #[serde(rename = "done")]
    Finished,
    #[serde(rename = "done")]
    Done,
    #[codec(data = txet)]
    Prompt { text: String },
    #[codec(append = "text:{id}", data = delta, fields(id))]
    Delta { id: String, delta: String, author: String },
    #[codec(ends = "txt:{id}")]
    End { id: String },
    #[codec(ephemerl)]
    Status {
        #[codec(latest)]
        step: u32,
    },
}

fn carry<E: Codec + serde::Serialize + serde::de::DeserializeOwned>() {}

fn main() {
    carry::<Chat>();
}
