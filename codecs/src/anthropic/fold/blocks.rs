//! Which block of a reply an index names, and what a delta does to it.

use std::collections::BTreeSet;

use serde_json::Map;

use super::partial_input;
use super::properties::{assign, overlay};
use crate::anthropic::{CompactionBlock, ContentBlock, Delta, TextBlock, ThinkingBlock};
use crate::text::drop_end;

/// What the fold knows of a reply's blocks, beyond their content.
#[derive(Debug, Clone, Default)]
pub(super) struct Blocks {
    /// One for each block, in the order of their indexes. An index names the last that has it.
    slots: Vec<Slot>,
    /// The indexes of calls whose input has changed since it was parsed.
    unparsed: BTreeSet<u32>,
}

#[derive(Debug, Clone, Default)]
struct Slot {
    index: u32,
    /// How many bytes of the block's text came in deltas.
    streamed: usize,
    /// The text of a call's input.
    input: String,
}

impl Blocks {
    pub(super) fn of(content: &[ContentBlock]) -> Self {
        let slots = (0..=u32::MAX).zip(content).map(|(index, _)| Slot { index, ..Slot::default() });
        Self { slots: slots.collect(), unparsed: BTreeSet::new() }
    }

    /// Gives the block's position.
    pub(super) fn insert(
        &mut self,
        content: &mut Vec<ContentBlock>,
        index: u32,
        block: ContentBlock,
    ) -> usize {
        // The index is about to name another block.
        if self.unparsed.remove(&index) {
            self.parse_input(content, index);
        }
        let position = self.end_of(index);
        self.slots.insert(position, Slot { index, ..Slot::default() });
        content.insert(position, block);
        position
    }

    /// Gives the block, and the text of its input.
    pub(super) fn remove(
        &mut self,
        content: &mut Vec<ContentBlock>,
        index: u32,
    ) -> Option<(ContentBlock, String)> {
        let position = self.find(index)?;
        self.unparsed.remove(&index);
        Some((content.remove(position), self.slots.remove(position).input))
    }

    /// Applies a delta, to a new block if its index names none of the right kind.
    pub(super) fn add(&mut self, content: &mut Vec<ContentBlock>, index: u32, delta: &Delta) {
        if self.find(index).is_some_and(|position| self.change(content, position, delta)) {
            return;
        }
        if let Some(block) = delta.empty_block() {
            let position = self.insert(content, index, block);
            self.change(content, position, delta);
        }
    }

    pub(super) fn take_back(
        &mut self,
        content: &mut [ContentBlock],
        index: u32,
        delta: &Delta,
        len: usize,
    ) -> bool {
        let Some(position) = self.find(index) else { return false };
        let slot = &mut self.slots[position];
        match (delta, &mut content[position]) {
            (Delta::Text(_), ContentBlock::Text(TextBlock { text, .. }))
            | (Delta::Thinking(_), ContentBlock::Thinking(ThinkingBlock { thinking: text, .. })) => {
                let opening = text.len() - slot.streamed;
                drop_end(text, len.min(slot.streamed));
                slot.streamed = text.len() - opening;
            }
            (Delta::InputJson(_), block) if takes_input(block) => {
                if !slot.input.is_empty() {
                    self.unparsed.insert(index);
                }
                drop_end(&mut slot.input, len);
            }
            _ => return false,
        }
        true
    }

    pub(super) fn parse_inputs(&mut self, content: &mut [ContentBlock]) {
        while let Some(index) = self.unparsed.pop_first() {
            self.parse_input(content, index);
        }
    }

    fn parse_input(&self, content: &mut [ContentBlock], index: u32) {
        let Some(position) = self.find(index) else { return };
        let input = partial_input::parse(&self.slots[position].input).unwrap_or_else(|| Map::new().into());
        match &mut content[position] {
            ContentBlock::ToolUse(call)
            | ContentBlock::ServerToolUse(call)
            | ContentBlock::McpToolUse(call) => {
                call.input = Some(input);
            }
            ContentBlock::Other(json) => _ = json.insert("input".into(), input),
            _ => {}
        }
    }

    /// Says whether the block is of the kind that the delta is for.
    fn change(&mut self, content: &mut [ContentBlock], position: usize, delta: &Delta) -> bool {
        let slot = &mut self.slots[position];
        let appended = delta.appended().unwrap_or_default();
        match (delta, &mut content[position]) {
            (Delta::Text(_), ContentBlock::Text(TextBlock { text, .. }))
            | (Delta::Thinking(_), ContentBlock::Thinking(ThinkingBlock { thinking: text, .. })) => {
                text.push_str(appended);
                slot.streamed += appended.len();
            }
            (Delta::InputJson(_), block) if takes_input(block) => {
                if !appended.is_empty() {
                    slot.input.push_str(appended);
                    self.unparsed.insert(slot.index);
                }
            }
            (Delta::Signature(delta), ContentBlock::Thinking(block)) => {
                overlay(&mut block.signature, Some(&delta.signature), &mut block.rest, "signature");
            }
            (Delta::Citations(delta), ContentBlock::Text(block)) => {
                block.rest.remove("citations");
                block.citations.get_or_insert_default().push(delta.citation.clone());
            }
            (Delta::Compaction(delta), ContentBlock::Compaction(block)) => {
                let CompactionBlock { content, encrypted_content, rest, .. } = block;
                assign(content, delta.content.as_ref(), rest, "content", &delta.rest);
                if delta.encrypted_content.is_some() || delta.rest.contains_key("encrypted_content") {
                    let value = delta.encrypted_content.as_ref();
                    assign(encrypted_content, value, rest, "encrypted_content", &delta.rest);
                }
            }
            _ => return false,
        }
        true
    }

    /// The position after every block up to this index.
    fn end_of(&self, index: u32) -> usize {
        match self.slots.last() {
            Some(last) if last.index > index => self.slots.partition_point(|slot| slot.index <= index),
            _ => self.slots.len(),
        }
    }

    fn find(&self, index: u32) -> Option<usize> {
        self.end_of(index).checked_sub(1).filter(|&position| self.slots[position].index == index)
    }
}

/// An unknown kind of block may be a new kind of call.
fn takes_input(block: &ContentBlock) -> bool {
    block.tool_use().is_some() || matches!(block, ContentBlock::Other(_))
}
