//! Writing less than the provider sent.

/// An event type with a curation that leaves out what readers can do without, such as text that a
/// closing event repeats. An adaptor applies it when told to be lean.
///
/// The curated events must fold to the same reply.
pub trait Lean: Sized {
    /// What the curation remembers over one pipe, such as which texts were streamed.
    type Memory: Default + Send + 'static;

    /// What to write for this event.
    fn lean(&self, memory: &mut Self::Memory) -> Curated<Self>;
}

/// What a [`Lean`] curation makes of an event.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Curated<E> {
    /// Write it as it is.
    Keep,
    /// Write nothing.
    Drop,
    /// Write this in its place.
    Replace(E),
}
