//! What a `content_block_delta` carries.

use super::{Citation, CompactionBlock, ContentBlock, TextBlock, ThinkingBlock, ToolUse};
use crate::lossless::{record, tagged};

tagged! {
    /// A change to a content block.
    pub enum Delta by "type" {
        /// Adds to a text block.
        Text(TextDelta) = "text_delta",
        /// Adds to a tool call's input.
        InputJson(InputJsonDelta) = "input_json_delta",
        /// Adds to a thinking block.
        Thinking(ThinkingDelta) = "thinking_delta",
        /// Sets a thinking block's signature.
        Signature(SignatureDelta) = "signature_delta",
        /// Adds a citation to a text block.
        Citations(Box<CitationsDelta>) = "citations_delta",
        /// Sets a compaction block's content.
        Compaction(CompactionDelta) = "compaction_delta",
    }
}

impl Delta {
    /// The text that it appends to its block: text, thinking or a piece of a tool's input.
    pub fn appended(&self) -> Option<&str> {
        match self {
            Self::Text(delta) => Some(&delta.text),
            Self::InputJson(delta) => Some(&delta.partial_json),
            Self::Thinking(delta) => Some(&delta.thinking),
            _ => None,
        }
    }

    /// A block that it can be applied to, in place of one whose start was missed.
    pub(super) fn empty_block(&self) -> Option<ContentBlock> {
        Some(match self {
            Self::Text(_) | Self::Citations(_) => ContentBlock::Text(TextBlock::default()),
            Self::Thinking(_) | Self::Signature(_) => ContentBlock::Thinking(ThinkingBlock::default()),
            Self::InputJson(_) => ContentBlock::ToolUse(ToolUse::default()),
            Self::Compaction(_) => ContentBlock::Compaction(CompactionBlock::default()),
            Self::Other(_) => return None,
        })
    }
}

record! {
    /// More of a text block.
    #[derive(Default)]
    pub struct TextDelta {
        /// The text to add.
        pub text: String = required,
    }

    /// More of a tool call's input.
    #[derive(Default)]
    pub struct InputJsonDelta {
        /// The JSON text to add. It may end anywhere.
        pub partial_json: String = required,
    }

    /// More of a thinking block.
    #[derive(Default)]
    pub struct ThinkingDelta {
        /// The text to add.
        pub thinking: String = required,
        /// Roughly how many tokens of withheld thinking there have been since the last count.
        pub estimated_tokens: Option<u64> = lenient,
    }

    /// The signature of a thinking block.
    #[derive(Default)]
    pub struct SignatureDelta {
        /// All of it.
        pub signature: String = required,
    }

    /// One more citation for a text block.
    pub struct CitationsDelta {
        /// The citation.
        pub citation: Citation = required,
    }

    /// The content of a compaction block. It replaces what the block had.
    #[derive(Default)]
    pub struct CompactionDelta {
        /// The summary, or `None` if compaction failed.
        pub content: Option<String> = optional,
        /// Opaque, and to be sent back with the block.
        pub encrypted_content: Option<String> = optional,
    }
}
