//! Citations and search results, as sources.

use std::collections::HashSet;

use serde_json::{Map, json};

use super::metadata;
use crate::openai::responses::texts::List;
use crate::openai::responses::{Annotation, Item, Part};
use crate::vercel::{Chunk, Step};

/// The pages and files that have been told, so that each is told once.
#[derive(Debug, Default)]
pub(super) struct Sources {
    /// Each URL, and whether it had a title. A search finds pages without one, and a citation adds it.
    urls: HashSet<(String, bool)>,
    files: HashSet<String>,
}

impl Sources {
    pub(super) fn item(&mut self, item: &Item, step: &mut Step) {
        if let Item::WebSearchCall(call) = item {
            let found = call.action.iter().flat_map(|action| action.sources.iter().flatten());
            found.filter_map(|source| source.url.as_deref()).for_each(|url| self.url(url, None, step));
        }
        for part in item.parts(List::Content) {
            if let Part::OutputText(text) = part {
                text.annotations.iter().flatten().for_each(|annotation| self.annotation(annotation, step));
            }
        }
    }

    pub(super) fn annotation(&mut self, annotation: &Annotation, step: &mut Step) {
        let (file, media_type) = match annotation {
            Annotation::UrlCitation(page) => {
                return page.url.iter().for_each(|url| self.url(url, page.title.as_deref(), step));
            }
            Annotation::FileCitation(file) | Annotation::ContainerFileCitation(file) => (file, "text/plain"),
            Annotation::FilePath(file) => (file, "application/octet-stream"),
            Annotation::Other(_) => return,
        };
        let Some(name) = file.filename.as_ref().or(file.file_id.as_ref()) else { return };
        if self.files.insert(file.file_id.as_ref().unwrap_or(name).clone()) {
            let details = json!({
                "type": annotation.kind(),
                "fileId": file.file_id,
                "containerId": file.container_id,
                "index": file.index,
            });
            let source_id = step.unique_id("source");
            step.push(Chunk::SourceDocument {
                source_id,
                media_type: media_type.to_owned(),
                title: name.clone(),
                filename: Some(name.clone()),
                provider_metadata: metadata(None, details),
                rest: Map::new(),
            });
        }
    }

    fn url(&mut self, url: &str, title: Option<&str>, step: &mut Step) {
        if self.urls.insert((url.to_owned(), title.is_some())) {
            self.urls.insert((url.to_owned(), false));
            let (source_id, url, title) =
                (step.unique_id("source"), url.to_owned(), title.map(str::to_owned));
            step.push(Chunk::SourceUrl { source_id, url, title, provider_metadata: None, rest: Map::new() });
        }
    }
}
