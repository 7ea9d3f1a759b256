//! The parts of a message.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::{InputEncoding, Metadata, TextState, ToolState};
use crate::lossless::record;

/// One piece of a [`UiMessage`](super::UiMessage). Any JSON reads as one, and serializes back equal.
#[doc(alias = "UIMessagePart")]
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Part {
    /// `text`.
    Text(TextPart),
    /// `reasoning`.
    Reasoning(ReasoningPart),
    /// `tool-{name}` or `dynamic-tool`.
    Tool(Box<ToolPart>),
    /// `source-url`.
    SourceUrl(SourceUrlPart),
    /// `source-document`.
    SourceDocument(SourceDocumentPart),
    /// `file`.
    File(FilePart),
    /// `reasoning-file`: a file that the model made while it reasoned.
    ReasoningFile(FilePart),
    /// `data-{name}`.
    Data(DataPart),
    /// `custom`.
    Custom(CustomPart),
    /// `step-start`.
    StepStart(StepStartPart),
    /// `steering-message`.
    Steering(SteeringPart),
    /// An unknown type, or a known one whose properties do not fit.
    Other(Value),
}

record! {
    /// Text for the user to read.
    #[derive(Default)]
    pub struct TextPart {
        /// The text so far.
        pub text: String = required("text"),
        /// Whether more may come. A user's text has no state.
        pub state: Option<TextState> = optional("state"),
        /// The references that support it.
        pub citations: Option<Vec<Value>> = optional("citations"),
        /// The last metadata that its chunks carried.
        pub provider_metadata: Option<Metadata> = optional("providerMetadata"),
    }
}

record! {
    /// The model's reasoning.
    #[derive(Default)]
    pub struct ReasoningPart {
        /// The id of its chunks.
        pub id: Option<String> = optional("id"),
        /// The text so far.
        pub text: String = required("text"),
        /// Whether more may come.
        pub state: Option<TextState> = optional("state"),
        /// The last metadata that its chunks carried.
        pub provider_metadata: Option<Metadata> = optional("providerMetadata"),
    }
}

record! {
    /// A tool call, from its first input to its result.
    pub struct ToolPart {
        /// The tool's name.
        pub tool_name: String = in_tag("type"),
        /// Whether the part's type is `dynamic-tool`: the application has no types for this tool.
        pub is_dynamic: bool = in_tag("type"),
        /// The call's id.
        pub tool_call_id: String = required("toolCallId"),
        /// How far it has got.
        pub state: ToolState = required("state"),
        /// A name to show.
        pub title: Option<String> = optional("title"),
        /// The input. While it streams, as much of it as can be made out.
        pub input: Option<Value> = any("input"),
        /// The input's text so far, while it streams.
        pub raw_input: Option<Value> = any("rawInput"),
        /// How to read `raw_input`.
        pub input_encoding: Option<InputEncoding> = optional("inputEncoding"),
        /// The result.
        pub output: Option<Value> = any("output"),
        /// Whether a later result will replace this one.
        pub preliminary: Option<bool> = optional("preliminary"),
        /// Why it failed.
        pub error_text: Option<String> = optional("errorText"),
        /// The request for approval, and the answer.
        pub approval: Option<Approval> = optional("approval"),
        /// Whether the provider runs the tool itself.
        pub provider_executed: Option<bool> = optional("providerExecuted"),
        /// The tool's own metadata.
        pub tool_metadata: Option<Metadata> = optional("toolMetadata"),
        /// The provider's metadata for the call.
        pub call_provider_metadata: Option<Metadata> = optional("callProviderMetadata"),
        /// The provider's metadata for the result.
        pub result_provider_metadata: Option<Metadata> = optional("resultProviderMetadata"),
    }
}

record! {
    /// A request to approve a tool call, and its answer once there is one.
    #[derive(Default)]
    pub struct Approval {
        /// The request's id.
        pub id: String = required("id"),
        /// The answer.
        pub approved: Option<bool> = optional("approved"),
        /// The reason for the answer.
        pub reason: Option<String> = optional("reason"),
        /// The reason for asking.
        pub request_reason: Option<String> = optional("requestReason"),
        /// The application's description of what is to be approved.
        pub descriptor: Option<Value> = any("descriptor"),
        /// The input as it was before the tool's schema transformed it.
        pub input_schema_input: Option<Value> = any("inputSchemaInput"),
        /// Whether a rule answers, and not a person.
        pub is_automatic: Option<bool> = optional("isAutomatic"),
        /// The server's signature of the request.
        pub signature: Option<String> = optional("signature"),
    }
}

record! {
    /// A web page that the reply draws on.
    #[derive(Default)]
    pub struct SourceUrlPart {
        /// The source's id.
        pub source_id: String = required("sourceId"),
        /// Its address.
        pub url: String = required("url"),
        /// Its title.
        pub title: Option<String> = optional("title"),
        /// The provider's metadata.
        pub provider_metadata: Option<Metadata> = optional("providerMetadata"),
    }
}

record! {
    /// A document that the reply draws on.
    #[derive(Default)]
    pub struct SourceDocumentPart {
        /// The source's id.
        pub source_id: String = required("sourceId"),
        /// Its IANA media type.
        pub media_type: String = required("mediaType"),
        /// Its title.
        pub title: String = required("title"),
        /// The name of its file.
        pub filename: Option<String> = optional("filename"),
        /// The provider's metadata.
        pub provider_metadata: Option<Metadata> = optional("providerMetadata"),
    }
}

record! {
    /// A file.
    #[derive(Default)]
    pub struct FilePart {
        /// Its IANA media type.
        pub media_type: String = required("mediaType"),
        /// Its address, or its content as a `data:` URL.
        pub url: String = required("url"),
        /// Its name.
        pub filename: Option<String> = optional("filename"),
        /// Its id at each provider to which it was uploaded.
        pub provider_reference: Option<Metadata> = optional("providerReference"),
        /// The provider's metadata.
        pub provider_metadata: Option<Metadata> = optional("providerMetadata"),
    }
}

record! {
    /// The application's own data.
    #[derive(Default)]
    pub struct DataPart {
        /// What follows `data-` in its type.
        pub name: String = in_tag("type"),
        /// A later chunk with this name and id replaces `data`.
        pub id: Option<String> = optional("id"),
        /// The value.
        pub data: Option<Value> = any("data"),
    }
}

record! {
    /// Content that only one provider has.
    #[derive(Default)]
    pub struct CustomPart {
        /// The provider and its own type, as in `anthropic.message_start`.
        pub kind: String = required("kind"),
        /// The content.
        pub provider_metadata: Option<Metadata> = optional("providerMetadata"),
    }
}

record! {
    /// The start of a step: one call of the model.
    #[derive(Default)]
    pub struct StepStartPart {
        /// What the model was told of this step's tools while they still ran.
        pub running_tool_results: Option<Vec<Value>> = optional("runningToolResults"),
        /// Calls of earlier steps whose results came in this one.
        pub late_tool_call_ids: Option<Vec<String>> = optional("lateToolCallIds"),
    }
}

record! {
    /// What the user said while the reply was being written.
    #[derive(Default)]
    pub struct SteeringPart {
        /// The id of the user's message.
        pub id: String = required("id"),
        /// Its text and files.
        pub parts: Vec<Part> = required("parts"),
    }
}

impl ToolPart {
    /// A call of a static tool, with no input yet.
    pub fn new(tool_call_id: impl Into<String>, tool_name: impl Into<String>) -> Self {
        Self {
            tool_name: tool_name.into(),
            is_dynamic: false,
            tool_call_id: tool_call_id.into(),
            state: ToolState::InputStreaming,
            title: None,
            input: None,
            raw_input: None,
            input_encoding: None,
            output: None,
            preliminary: None,
            error_text: None,
            approval: None,
            provider_executed: None,
            tool_metadata: None,
            call_provider_metadata: None,
            result_provider_metadata: None,
            rest: Map::new(),
        }
    }
}

impl Part {
    /// A text part with no state, as a user's is.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(TextPart { text: text.into(), ..TextPart::default() })
    }

    /// A file part with no name.
    pub fn file(url: impl Into<String>, media_type: impl Into<String>) -> Self {
        Self::File(FilePart { url: url.into(), media_type: media_type.into(), ..FilePart::default() })
    }

    /// The tool call, if it is one.
    pub fn as_tool(&self) -> Option<&ToolPart> {
        match self {
            Self::Tool(tool) => Some(tool),
            _ => None,
        }
    }

    fn typed(json: &Value) -> Option<Self> {
        fn read<T: for<'de> Deserialize<'de>>(json: &Value, taken: &[&str]) -> Option<T> {
            let members = json.as_object()?.iter().filter(|(name, _)| !taken.contains(&name.as_str()));
            let members = members.map(|(name, value)| (name.as_str(), value));
            T::deserialize(serde::de::value::MapDeserializer::new(members)).ok()
        }

        let tag = &["type"];
        Some(match json.get("type")?.as_str()? {
            "text" => Self::Text(read(json, tag)?),
            "reasoning" => Self::Reasoning(read(json, tag)?),
            "source-url" => Self::SourceUrl(read(json, tag)?),
            "source-document" => Self::SourceDocument(read(json, tag)?),
            "file" => Self::File(read(json, tag)?),
            "reasoning-file" => Self::ReasoningFile(read(json, tag)?),
            "custom" => Self::Custom(read(json, tag)?),
            "step-start" => Self::StepStart(read(json, tag)?),
            "steering-message" => Self::Steering(read(json, tag)?),
            "dynamic-tool" => Self::Tool(Box::new(ToolPart {
                tool_name: json.get("toolName")?.as_str()?.to_owned(),
                is_dynamic: true,
                ..read(json, &["type", "toolName"])?
            })),
            family => match family.split_once('-')? {
                ("tool", name) => {
                    Self::Tool(Box::new(ToolPart { tool_name: name.into(), ..read(json, tag)? }))
                }
                ("data", name) => Self::Data(DataPart { name: name.into(), ..read(json, tag)? }),
                _ => return None,
            },
        })
    }
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Value::deserialize(deserializer)?;
        Ok(Self::typed(&json).unwrap_or(Self::Other(json)))
    }
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(part) => tagged("text", part).serialize(serializer),
            Self::Reasoning(part) => tagged("reasoning", part).serialize(serializer),
            Self::Tool(part) if part.is_dynamic => {
                Tagged { tool_name: Some(&part.tool_name), ..tagged("dynamic-tool", part) }
                    .serialize(serializer)
            }
            Self::Tool(part) => tagged(&format!("tool-{}", part.tool_name), part).serialize(serializer),
            Self::SourceUrl(part) => tagged("source-url", part).serialize(serializer),
            Self::SourceDocument(part) => tagged("source-document", part).serialize(serializer),
            Self::File(part) => tagged("file", part).serialize(serializer),
            Self::ReasoningFile(part) => tagged("reasoning-file", part).serialize(serializer),
            Self::Data(part) => tagged(&format!("data-{}", part.name), part).serialize(serializer),
            Self::Custom(part) => tagged("custom", part).serialize(serializer),
            Self::StepStart(part) => tagged("step-start", part).serialize(serializer),
            Self::Steering(part) => tagged("steering-message", part).serialize(serializer),
            Self::Other(json) => json.serialize(serializer),
        }
    }
}

#[derive(Serialize)]
struct Tagged<'a, T> {
    #[serde(rename = "type")]
    part_type: &'a str,
    #[serde(rename = "toolName", skip_serializing_if = "Option::is_none")]
    tool_name: Option<&'a str>,
    #[serde(flatten)]
    part: &'a T,
}

fn tagged<'a, T>(part_type: &'a str, part: &'a T) -> Tagged<'a, T> {
    Tagged { part_type, tool_name: None, part }
}
