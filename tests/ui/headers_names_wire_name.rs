use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
#[serde(rename_all_fields = "camelCase")]
enum Chat {
    #[codec(headers(runId))]
    Start { run_id: String },
}

fn main() {}
