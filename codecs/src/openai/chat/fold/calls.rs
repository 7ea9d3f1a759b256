//! Finds the call that a piece of a call belongs to.

use std::collections::HashMap;

use crate::openai::chat::{ToolCall, filled};

/// The positions of one message's calls, which stand in the order in which they began.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Calls {
    by_index: HashMap<i64, usize>,
    by_id: HashMap<String, usize>,
    /// The positions that the last delta added to.
    pub(super) touched: Vec<usize>,
}

impl Calls {
    /// The position of the call that `piece` continues, or `None` if it begins one.
    pub(super) fn find(&self, calls: &[ToolCall], piece: &ToolCall) -> Option<usize> {
        let (id, is_named) = (filled(piece.id.as_ref()), !piece.name().is_empty());
        match (piece.index, id) {
            (Some(index), _) => {
                let position = *self.by_index.get(&index)?;
                let known_id = filled(calls.get(position)?.id.as_ref());
                // Some servers give every call the index 0.
                let is_another = is_named && id.zip(known_id).is_some_and(|(id, known)| id != known);
                (!is_another).then_some(position)
            }
            (None, Some(id)) => self.by_id.get(id).copied(),
            (None, None) => calls.len().checked_sub(1).filter(|_| !is_named),
        }
    }

    pub(super) fn at_index(&self, index: Option<i64>) -> Option<usize> {
        self.by_index.get(&index?).copied()
    }

    /// The item at `found`, or else a new one, which goes by this index and id from now on.
    pub(super) fn place<'a, T: Default>(
        &mut self,
        list: &'a mut Vec<T>,
        found: Option<usize>,
        index: Option<i64>,
        id: Option<&str>,
    ) -> &'a mut T {
        let position = found.filter(|position| *position < list.len()).unwrap_or_else(|| {
            self.by_index.extend(index.map(|index| (index, list.len())));
            list.push(T::default());
            list.len() - 1
        });
        if let Some(id) = id.filter(|id| !self.by_id.contains_key(*id)) {
            self.by_id.insert(id.into(), position);
        }
        self.touched.push(position);
        &mut list[position]
    }
}
