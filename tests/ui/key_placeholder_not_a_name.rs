use ai_transport::Codec;

#[derive(Codec)]
#[codec(id = "chat")]
enum Chat {
    #[codec(publish = "{}")]
    Empty(serde_json::Value),
    #[codec(publish = "{id:>4}")]
    Formatted(serde_json::Value),
    #[codec(publish = "{self}")]
    Keyword(serde_json::Value),
    #[codec(publish = "{_}")]
    Underscore(serde_json::Value),
    #[codec(publish = "{²}")]
    Symbol(serde_json::Value),
}

fn main() {}
