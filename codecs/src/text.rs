//! What the folds share.

/// Drops the last `len` bytes of a stream's text, and the whole of a character that this would split.
pub(crate) fn drop_end(text: &mut String, len: usize) {
    text.truncate(text.floor_char_boundary(text.len().saturating_sub(len)));
}
