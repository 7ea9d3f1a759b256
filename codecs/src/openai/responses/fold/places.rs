//! Finds the item and the part that an event means, whichever of its indexes and ids it has.
//!
//! An index is only ever a key here: items and parts stand in the order in which they came.

use std::collections::{HashMap, VecDeque};

use crate::openai::responses::texts::{Address, Field, List};
use crate::openai::responses::{Item, Part};

/// Where the items of one response are. Its methods are given those items.
#[derive(Debug, Clone, Default)]
pub(crate) struct Places {
    /// One for each item.
    entries: Vec<Entry>,
    by_index: HashMap<u32, usize>,
    by_id: HashMap<String, usize>,
    last_of_kind: HashMap<String, usize>,
    keys: usize,
    lacks_indexes: bool,
}

#[derive(Debug, Clone, Default)]
struct Entry {
    key: usize,
    stage: Stage,
    slots: HashMap<(List, u32), usize>,
}

/// What was last said of an item as a whole.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stage {
    /// Nothing: it was made for a delta.
    #[default]
    Assumed,
    Added,
    Done,
}

impl Places {
    /// A name for the item that stays the same if a snapshot moves it or changes its id.
    pub(crate) fn key(&self, at: usize) -> usize {
        self.entries[at].key
    }

    /// Whether some item came without an `output_index`.
    pub(crate) fn lacks_indexes(&self) -> bool {
        self.lacks_indexes
    }

    /// Whether an item has been announced at this index.
    pub(super) fn is_taken(&self, index: u32) -> bool {
        self.by_index.get(&index).is_some_and(|at| self.entries[*at].stage != Stage::Assumed)
    }

    pub(super) fn has_id(&self, id: &str) -> bool {
        self.by_id.contains_key(id)
    }

    /// The item of this kind that `address` names. An id that is known counts for more than an index.
    fn named(&self, items: &[Item], address: Address<'_>, kind: &str) -> Option<usize> {
        let fits = |at: &usize| items[*at].kind() == kind;
        let indexed = address.index.and_then(|index| self.by_index.get(&index).copied());
        if indexed.is_some_and(|at| fits(&at) && items[at].id() == address.id) {
            return indexed;
        }
        // A new index with the id of an item that is done is a new item, from a server that reuses ids.
        let is_new = address.index.is_some() && indexed.is_none();
        let by_id = address.id.and_then(|id| self.by_id.get(id).copied()).filter(fits);
        by_id.filter(|at| !is_new || self.entries[*at].stage != Stage::Done).or(indexed.filter(fits))
    }

    /// The item that `address` names, or if it says too little, the open item of this kind.
    pub(crate) fn find(&self, items: &[Item], address: Address<'_>, kind: &str) -> Option<usize> {
        self.named(items, address, kind).or_else(|| {
            let at = *self.last_of_kind.get(kind)?;
            let is_open = match self.entries[at].stage {
                Stage::Assumed => address.id.is_none() || address.index.is_some(),
                Stage::Added => true,
                Stage::Done => false,
            };
            (is_open && address.index.is_none_or(|index| self.by_index.contains_key(&index))).then_some(at)
        })
    }

    /// The item that `item` is a later form of. Two calls are not taken for one on a guess.
    pub(crate) fn find_earlier(&self, items: &[Item], index: Option<u32>, item: &Item) -> Option<usize> {
        let address = Address::of(index, item);
        self.named(items, address, item.kind()).or_else(|| {
            self.find(items, address, item.kind())
                .filter(|at| items[*at].call_id().is_none_or(|id| Some(id) == item.call_id()))
        })
    }

    /// The item that an `output_item.added` announces again, or announces after its first deltas.
    pub(super) fn find_repeated(&self, items: &[Item], index: Option<u32>, item: &Item) -> Option<usize> {
        let address = Address::of(index, item);
        self.named(items, address, item.kind()).filter(|at| {
            let is_same = address.id.is_some()
                && (items[*at].id(), items[*at].call_id()) == (item.id(), item.call_id())
                && index.is_none_or(|index| self.by_index.get(&index) == Some(at));
            match self.entries[*at].stage {
                Stage::Assumed => true,
                Stage::Added => is_same,
                Stage::Done => false,
            }
        })
    }

    /// The item that a part belongs to: a message or reasoning, whichever is named.
    pub(crate) fn find_owner(
        &self,
        items: &[Item],
        address: Address<'_>,
        list: List,
        part: &Part,
    ) -> Option<usize> {
        let kind = usual_field(list, part).kind();
        let named = self.named(items, address, kind).or_else(|| {
            self.named(items, address, "reasoning")
                .filter(|at| address.id.is_none() || items[*at].id() == address.id)
        });
        named.or_else(|| self.find(items, address, kind))
    }

    /// The slot that `index` names, if that can hold `field`. Failing that, the last that can.
    pub(crate) fn find_slot(
        &self,
        items: &[Item],
        at: usize,
        field: Field,
        index: Option<u32>,
    ) -> Option<usize> {
        let Some(list) = field.list() else { return Some(0) };
        let fits = |slot: &usize| items[at].holds(field, list, *slot);
        let named = match index {
            Some(index) => Some(self.slot(at, list, index)?),
            None => None,
        };
        named.filter(fits).or_else(|| (0..items[at].list_len(list)).rev().find(fits))
    }

    pub(super) fn slot(&self, at: usize, list: List, index: u32) -> Option<usize> {
        self.entries[at].slots.get(&(list, index)).copied()
    }

    /// For each item of a snapshot, the item that it is a later form of: by id, or else in order of kind.
    pub(crate) fn counterparts(&self, items: &[Item], snapshot: &[Item]) -> Vec<Option<usize>> {
        let mut taken = vec![false; items.len()];
        let by_id = snapshot.iter().enumerate().map(|(position, item)| {
            let id = Address::of(None, item).id?;
            let in_place = items.get(position).is_some_and(|old| old.id() == Some(id));
            let at = if in_place { position } else { *self.by_id.get(id)? };
            (items[at].kind() == item.kind() && !std::mem::replace(&mut taken[at], true)).then_some(at)
        });
        let by_id: Vec<_> = by_id.collect();
        let mut left = HashMap::<&str, VecDeque<usize>>::new();
        for (at, item) in items.iter().enumerate().filter(|(at, _)| !taken[*at]) {
            left.entry(item.kind()).or_default().push_back(at);
        }
        by_id
            .into_iter()
            .zip(snapshot)
            .map(|(at, item)| at.or_else(|| left.get_mut(item.kind())?.pop_front()))
            .collect()
    }

    /// Notes the item that now stands at `at`, which is a known position or the next.
    pub(super) fn note_item(&mut self, at: usize, index: Option<u32>, item: &Item, stage: Stage) {
        if at == self.entries.len() {
            self.keys += 1;
            self.entries.push(Entry { key: self.keys, ..Entry::default() });
            self.last_of_kind.insert(item.kind().to_owned(), at);
            self.lacks_indexes |= index.is_none();
        }
        match index {
            Some(index) if stage == Stage::Assumed => _ = self.by_index.entry(index).or_insert(at),
            Some(index) => _ = self.by_index.insert(index, at),
            None => {}
        }
        self.by_id.extend([item.call_id(), item.id()].into_iter().flatten().map(|id| (id.to_owned(), at)));
        let slots = [List::Content, List::Summary, List::Commands].into_iter().flat_map(|list| {
            (0..).zip(0..item.list_len(list)).map(move |(index, slot)| ((list, index), slot))
        });
        self.entries[at].slots = slots.collect();
        self.entries[at].stage = stage;
    }

    pub(super) fn note_slot(&mut self, at: usize, list: List, index: Option<u32>, slot: usize) {
        if let Some(index) = index.or(u32::try_from(slot).ok()) {
            self.entries[at].slots.entry((list, index)).or_insert(slot);
        }
    }

    /// The places of a snapshot's items, given their [`counterparts`](Self::counterparts).
    pub(super) fn of_snapshot(&self, snapshot: &[Item], counterparts: &[Option<usize>]) -> Self {
        let mut places = Self { keys: self.keys, ..Self::default() };
        for (at, (item, earlier)) in snapshot.iter().zip(counterparts).enumerate() {
            places.note_item(at, u32::try_from(at).ok(), item, Stage::Added);
            if let Some(earlier) = earlier {
                places.entries[at].key = self.key(*earlier);
            }
        }
        places
    }
}

/// The field that a part like this usually holds.
pub(super) fn usual_field(list: List, part: &Part) -> Field {
    match (list, part) {
        (List::Summary, _) => Field::Summary,
        (_, Part::ReasoningText(_)) => Field::Reasoning,
        _ => Field::Text,
    }
}
