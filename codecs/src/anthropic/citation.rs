//! The passages that a text block draws on.

use crate::lossless::{record, tagged};

tagged! {
    /// A passage that supports a text block.
    pub enum Citation by "type" {
        /// Characters of a text document.
        Chars(CharLocation) = "char_location",
        /// Pages of a PDF.
        Pages(PageLocation) = "page_location",
        /// Blocks of a document that was given as blocks.
        Blocks(BlockLocation) = "content_block_location",
        /// A page that a web search found.
        WebSearchResult(WebSearchResultLocation) = "web_search_result_location",
        /// A search result that the application gave.
        SearchResult(SearchResultLocation) = "search_result_location",
    }
}

record! {
    /// A range of characters in a document.
    #[derive(Default)]
    pub struct CharLocation {
        /// The passage.
        pub cited_text: Option<String> = optional,
        /// The document's place among those of the request.
        pub document_index: Option<u64> = optional,
        /// The document's title.
        pub document_title: Option<String> = optional,
        /// The document's id in the Files API.
        pub file_id: Option<String> = optional,
        /// Where the passage begins.
        pub start_char_index: Option<u64> = optional,
        /// Where it ends.
        pub end_char_index: Option<u64> = optional,
    }

    /// A range of pages in a document.
    #[derive(Default)]
    pub struct PageLocation {
        /// The passage.
        pub cited_text: Option<String> = optional,
        /// The document's place among those of the request.
        pub document_index: Option<u64> = optional,
        /// The document's title.
        pub document_title: Option<String> = optional,
        /// The document's id in the Files API.
        pub file_id: Option<String> = optional,
        /// Where the passage begins.
        pub start_page_number: Option<u64> = optional,
        /// Where it ends.
        pub end_page_number: Option<u64> = optional,
    }

    /// A range of blocks in a document.
    #[derive(Default)]
    pub struct BlockLocation {
        /// The passage.
        pub cited_text: Option<String> = optional,
        /// The document's place among those of the request.
        pub document_index: Option<u64> = optional,
        /// The document's title.
        pub document_title: Option<String> = optional,
        /// The document's id in the Files API.
        pub file_id: Option<String> = optional,
        /// Where the passage begins.
        pub start_block_index: Option<u64> = optional,
        /// Where it ends.
        pub end_block_index: Option<u64> = optional,
    }

    /// A passage of a web page.
    #[derive(Default)]
    pub struct WebSearchResultLocation {
        /// The passage.
        pub cited_text: Option<String> = optional,
        /// The page's address.
        pub url: String = required,
        /// The page's title.
        pub title: Option<String> = optional,
        /// Opaque, and to be sent back as it is.
        pub encrypted_index: Option<String> = optional,
    }

    /// A range of blocks in a search result.
    #[derive(Default)]
    pub struct SearchResultLocation {
        /// The passage.
        pub cited_text: Option<String> = optional,
        /// The result's place among those of the request.
        pub search_result_index: Option<u64> = optional,
        /// Where the result came from.
        pub source: Option<String> = optional,
        /// The result's title.
        pub title: Option<String> = optional,
        /// Where the passage begins.
        pub start_block_index: Option<u64> = optional,
        /// Where it ends.
        pub end_block_index: Option<u64> = optional,
    }
}
