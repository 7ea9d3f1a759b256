//! The pages and documents that a reply draws on.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::metadata;
use crate::anthropic::{Citation, ContentBlock, ServerOutput};
use crate::vercel::{Chunk, Step};

/// The addresses that have been given, so that a page that is found and then cited is one source.
#[derive(Debug, Default)]
pub(super) struct Sources(HashSet<String>);

impl Sources {
    /// Gives the pages in `block`, if it is the result of a web search.
    pub(super) fn found(&mut self, block: &ContentBlock, step: &mut Step) {
        for output in block.server_tool_result().map_or(&[][..], |result| result.content.outputs()) {
            if let ServerOutput::WebSearch(page) = output {
                self.page(&page.url, page.title.as_deref(), json!({ "pageAge": page.page_age }), step);
            }
        }
    }

    pub(super) fn cite(&mut self, citation: &Citation, step: &mut Step) {
        let (media_type, title, properties) = match citation {
            Citation::WebSearchResult(at) => {
                let properties = json!({ "citedText": at.cited_text, "encryptedIndex": at.encrypted_index });
                return self.page(&at.url, at.title.as_deref(), properties, step);
            }
            Citation::Chars(at) => (
                "text/plain",
                at.document_title.as_ref(),
                json!({
                    "citedText": at.cited_text,
                    "startCharIndex": at.start_char_index,
                    "endCharIndex": at.end_char_index,
                }),
            ),
            Citation::Pages(at) => (
                "application/pdf",
                at.document_title.as_ref(),
                json!({
                    "citedText": at.cited_text,
                    "startPageNumber": at.start_page_number,
                    "endPageNumber": at.end_page_number,
                }),
            ),
            Citation::Blocks(at) => {
                ("text/plain", at.document_title.as_ref(), json!({ "citedText": at.cited_text }))
            }
            Citation::SearchResult(at) => (
                "text/plain",
                at.title.as_ref().or(at.source.as_ref()),
                json!({ "citedText": at.cited_text }),
            ),
            Citation::Other(_) => return,
        };
        let source_id = step.unique_id("source");
        step.push(Chunk::SourceDocument {
            source_id,
            media_type: media_type.into(),
            title: title.map_or("Untitled document", String::as_str).into(),
            filename: None,
            provider_metadata: metadata(properties),
            rest: Map::new(),
        });
    }

    fn page(&mut self, url: &str, title: Option<&str>, properties: Value, step: &mut Step) {
        if self.0.insert(url.to_owned()) {
            let source_id = step.unique_id("source");
            step.push(Chunk::SourceUrl {
                source_id,
                url: url.to_owned(),
                title: title.map(str::to_owned),
                provider_metadata: metadata(properties),
                rest: Map::new(),
            });
        }
    }
}
