//! What each event does to the items of a response.

use super::places::{Places, Stage, usual_field};
use crate::openai::responses::texts::{Address, Field, Piece};
use crate::openai::responses::{
    Annotation, CodeInterpreterCall, CommandOutput, Event, FileSearchCall, ImageGenerationCall, Item,
    Logprob, McpCall, OutputText, Part, Status, WebSearchCall,
};
use crate::text::drop_end;

/// The items of the latest response.
pub(super) struct Output<'a> {
    pub(super) items: &'a mut Vec<Item>,
    pub(super) places: &'a mut Places,
}

impl Output<'_> {
    /// Gives the position of the item that changed, and the slot if the event names a text or a part.
    pub(super) fn apply(&mut self, event: &Event, address: Address<'_>) -> Option<(usize, usize)> {
        let mut changed = None;
        for piece in event.pieces() {
            changed = self.write(event, address, piece);
        }
        if changed.is_some() {
            return changed;
        }
        let at = match event {
            Event::OutputItemAdded { item, .. } => {
                let earlier = self.places.find_repeated(self.items, address.index, item);
                self.put_item(earlier, address.index, (**item).clone(), Stage::Added)
            }
            Event::OutputItemDone { item, .. } => {
                let earlier = self.places.find_earlier(self.items, address.index, item);
                self.put_item(earlier, address.index, (**item).clone(), Stage::Done)
            }
            Event::OutputTextAnnotationAdded { content_index, annotation_index, annotation, .. } => {
                self.annotate(address, *content_index, *annotation_index, annotation.as_deref()?)?
            }
            Event::ShellCallOutputContentDone { command_index, output, .. } => {
                self.end_command(address, *command_index, output.as_ref()?.first()?)?
            }
            _ if event.part().is_some() => return self.put_part(event, address),
            _ => self.set_status(event, address)?,
        };
        Some((at, 0))
    }

    /// Takes the items of a snapshot in place of these.
    pub(super) fn adopt(&mut self, mut snapshot: Vec<Item>) {
        let counterparts = self.places.counterparts(self.items, &snapshot);
        for (item, earlier) in snapshot.iter_mut().zip(&counterparts) {
            if let Some(earlier) = earlier {
                self.fill_blanks(item, *earlier);
            }
        }
        *self.places = self.places.of_snapshot(&snapshot, &counterparts);
        *self.items = snapshot;
    }

    pub(super) fn take_back(
        &mut self,
        address: Address<'_>,
        piece: Piece<'_>,
        len: Option<usize>,
    ) -> Option<()> {
        let at = self.places.find(self.items, address, piece.field.kind())?;
        let slot = self.places.find_slot(self.items, at, piece.field, piece.index)?;
        let text = self.items[at].text_mut(piece.field, slot)?;
        drop_end(text, len.unwrap_or(usize::MAX));
        let mut room = Some(text.len());
        if let Some(OutputText { logprobs: Some(logprobs), .. }) = self.output_text(at, slot) {
            logprobs.retain(|token| {
                room = room.and_then(|room| room.checked_sub(token.bytes.as_ref().map_or(0, Vec::len)));
                room.is_some()
            });
        }
        Some(())
    }

    fn write(&mut self, event: &Event, address: Address<'_>, piece: Piece<'_>) -> Option<(usize, usize)> {
        let at =
            self.item_for(self.places.find(self.items, address, piece.field.kind()), address, piece.field);
        let is_next = matches!(event, Event::ShellCallCommandAdded { command_index: None, .. });
        let slot = if is_next {
            self.push_slot(at, piece.field, None)
        } else {
            self.slot_for(at, piece.field, piece.index)
        };
        let text = self.items[at].text_mut(piece.field, slot)?;
        if event.is_delta() {
            text.push_str(piece.text);
        } else if !piece.text.is_empty() {
            piece.text.clone_into(text);
        }
        if let Event::OutputTextDelta { logprobs: Some(new), .. }
        | Event::OutputTextDone { logprobs: Some(new), .. } = event
            && new.iter().all(is_complete)
            && let Some(OutputText { logprobs, .. }) = self.output_text(at, slot)
        {
            if let Some(logprobs) = logprobs.as_mut().filter(|_| !event.is_delta()) {
                logprobs.clear();
            }
            if !new.is_empty() {
                logprobs.get_or_insert_default().extend_from_slice(new);
            }
        }
        Some((at, slot))
    }

    /// The item that was `found`, or a new one. One that could not be read as its kind holds no text.
    fn item_for(&mut self, found: Option<usize>, address: Address<'_>, field: Field) -> usize {
        match found {
            Some(at) if !matches!(self.items[at], Item::Other(_)) => at,
            _ => self.put_item(found, address.index, field.new_item(address.id), Stage::Assumed),
        }
    }

    fn slot_for(&mut self, at: usize, field: Field, index: Option<u32>) -> usize {
        self.places
            .find_slot(self.items, at, field, index)
            .unwrap_or_else(|| self.push_slot(at, field, index))
    }

    fn push_slot(&mut self, at: usize, field: Field, index: Option<u32>) -> usize {
        let Some(list) = field.list() else { return 0 };
        let slot = self.items[at].list_len(list);
        self.items[at].push_slot(field);
        self.places.note_slot(at, list, index, slot);
        slot
    }

    fn put_item(
        &mut self,
        earlier: Option<usize>,
        index: Option<u32>,
        mut item: Item,
        stage: Stage,
    ) -> usize {
        if let Some(at) = earlier {
            self.fill_blanks(&mut item, at);
        }
        let at = put(self.items, earlier, item);
        self.places.note_item(at, index, &self.items[at], stage);
        at
    }

    /// Gives `item` the texts that it leaves blank, from its earlier form.
    fn fill_blanks(&self, item: &mut Item, earlier: usize) {
        let blanks = item.texts().filter(|(_, _, text)| text.is_empty());
        let found = blanks.filter_map(|(field, slot, _)| {
            let old = self.places.find_slot(self.items, earlier, field, u32::try_from(slot).ok())?;
            Some((field, slot, self.items[earlier].text(field, old).filter(|text| !text.is_empty())?))
        });
        for (field, slot, old) in found.collect::<Vec<_>>() {
            if let Some(text) = item.text_mut(field, slot) {
                text.push_str(old);
            }
        }
    }

    fn put_part(&mut self, event: &Event, address: Address<'_>) -> Option<(usize, usize)> {
        let (part, list, index) = event.part()?;
        let owner = self.places.find_owner(self.items, address, list, part);
        let at = self.item_for(owner, address, usual_field(list, part));
        let is_added =
            matches!(event, Event::ContentPartAdded { .. } | Event::ReasoningSummaryPartAdded { .. });
        let earlier = match Field::of_part(&self.items[at], list, part) {
            _ if is_added && index.is_none() => None,
            Some(field) => self.places.find_slot(self.items, at, field, index),
            None => match index {
                Some(index) => self.places.slot(at, list, index),
                None => self.items[at].parts(list).iter().rposition(|old| old.kind() == part.kind()),
            },
        };
        let (parts, mut part) = (self.items[at].parts_mut(list)?, part.clone());
        if part.text().is_none_or(str::is_empty)
            && let Some(old) = earlier.and_then(|slot| parts[slot].text()).filter(|old| !old.is_empty())
            && let Some(text) = part.text_mut()
        {
            text.push_str(old);
        }
        let slot = put(parts, earlier, part);
        self.places.note_slot(at, list, index, slot);
        Some((at, slot))
    }

    fn annotate(
        &mut self,
        address: Address<'_>,
        content_index: Option<u32>,
        index: Option<u32>,
        annotation: &Annotation,
    ) -> Option<usize> {
        let at = self.places.find(self.items, address, Field::Text.kind())?;
        let slot = self.slot_for(at, Field::Text, content_index);
        let annotations = self.output_text(at, slot)?.annotations.get_or_insert_default();
        put(annotations, index.and_then(|index| usize::try_from(index).ok()), annotation.clone());
        Some(at)
    }

    fn end_command(
        &mut self,
        address: Address<'_>,
        index: Option<u32>,
        output: &CommandOutput,
    ) -> Option<usize> {
        let at = self.item_for(
            self.places.find(self.items, address, Field::Stdout.kind()),
            address,
            Field::Stdout,
        );
        let slot = self.slot_for(at, Field::Stdout, index);
        let Item::ShellCallOutput(call) = &mut self.items[at] else { return None };
        put(call.output.as_mut()?, Some(slot), output.clone());
        Some(at)
    }

    /// Follows an event such as `response.web_search_call.searching`, whose type names a kind and a status.
    fn set_status(&mut self, event: &Event, address: Address<'_>) -> Option<usize> {
        let (kind, new) = event.event_type().strip_prefix("response.")?.split_once('.')?;
        let at = self.places.find(self.items, address, kind).filter(|_| new != "partial_image")?;
        let (Item::CodeInterpreterCall(CodeInterpreterCall { status, .. })
        | Item::FileSearchCall(FileSearchCall { status, .. })
        | Item::WebSearchCall(WebSearchCall { status, .. })
        | Item::ImageGenerationCall(ImageGenerationCall { status, .. })
        | Item::McpCall(McpCall { status, .. })) = &mut self.items[at]
        else {
            return None;
        };
        *status = Some(Status::from(new));
        Some(at)
    }

    fn output_text(&mut self, at: usize, slot: usize) -> Option<&mut OutputText> {
        let Item::Message(message) = &mut self.items[at] else { return None };
        match message.content.as_mut()?.get_mut(slot)? {
            Part::OutputText(text) => Some(text),
            _ => None,
        }
    }
}

/// Puts `value` at `position` if the list has one, or else at the end, and says where.
fn put<T>(list: &mut Vec<T>, position: Option<usize>, value: T) -> usize {
    if let Some(position) = position.filter(|position| *position < list.len()) {
        list[position] = value;
        return position;
    }
    list.push(value);
    list.len() - 1
}

/// Whether it has the form that a part's own have. As in the official SDK, others stay on their event.
fn is_complete(token: &Logprob) -> bool {
    token.bytes.is_some()
        && token.top_logprobs.as_ref().is_some_and(|top| top.iter().all(|top| top.bytes.is_some()))
}
