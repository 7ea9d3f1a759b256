use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
#[serde(rename_all = "lowercase")]
enum Chat {
    ToolCall,
    Toolcall,
}

fn main() {}
