//! What it means for two readers to have the same reply.

use std::fmt::Debug;

use ai_transport::vercel::Chunk;

/// An event that may be a delta.
pub trait Streamed: Clone + PartialEq + Debug {
    /// The stream of a delta.
    fn stream(&self) -> Option<String>;

    /// Joins the stream's `next` delta to this one, if the codec lets them be joined.
    fn absorb(&mut self, next: &Self) -> bool;
}

/// One form for all the ways in which events may arrive: between two other events, each stream's
/// deltas are gathered and joined as far as they can be.
pub fn canonical<E: Streamed>(events: impl IntoIterator<Item = E>) -> Vec<E> {
    let mut events: Vec<_> = events.into_iter().map(|event| (event.stream(), event)).collect();
    for deltas in events.split_mut(|(stream, _)| stream.is_none()) {
        deltas.sort_by(|a, b| a.0.cmp(&b.0));
    }
    events.dedup_by(|next, kept| next.0.is_some() && next.0 == kept.0 && kept.1.absorb(&next.1));
    events.into_iter().map(|(_, event)| event).collect()
}

/// Checks that `received` is the reply whose [`canonical`] form is `expected`.
#[track_caller]
pub fn assert_same_reply<E: Streamed>(received: impl IntoIterator<Item = E>, expected: &[E], who: &str) {
    let received = canonical(received);
    let Some(at) = (0..received.len().max(expected.len())).find(|&at| received.get(at) != expected.get(at))
    else {
        return;
    };
    let show = |events: &[E]| format!("{:?}", events.get(at)).chars().take(600).collect::<String>();
    panic!("{who}: event {at} differs\n received {}\n expected {}", show(&received), show(expected));
}

impl Streamed for Chunk {
    fn stream(&self) -> Option<String> {
        match self {
            Self::TextDelta { id, .. }
            | Self::ReasoningDelta { id, .. }
            | Self::ToolInputDelta { tool_call_id: id, .. } => Some(format!("{} {id}", self.event_type())),
            _ => None,
        }
    }

    fn absorb(&mut self, next: &Self) -> bool {
        let mut next = next.clone();
        let [Some(text), Some(more)] =
            [&mut *self, &mut next].map(|chunk| delta_text(chunk).map(std::mem::take))
        else {
            return false;
        };
        let same = *self == next;
        delta_text(self).map(|slot| *slot = if same { text + &more } else { text }).is_some() && same
    }
}

/// The text of a Vercel delta.
pub fn delta_text(chunk: &mut Chunk) -> Option<&mut String> {
    match chunk {
        Chunk::TextDelta { delta, .. }
        | Chunk::ReasoningDelta { delta, .. }
        | Chunk::ToolInputDelta { input_text_delta: delta, .. } => Some(delta),
        _ => None,
    }
}
