//! Writes the pieces of JSON that are too frequent to go through a serializer.

#![expect(clippy::inline_always, reason = "a constant then needs no scan, and no call to copy it")]

/// How many bytes come before the first that a JSON string must escape. It looks at eight at a time.
#[inline]
pub(super) fn plain_len(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        // The first byte that is below `limit` borrows, which sets its top bit.
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = (below(word, b' ') | equal(b'"') | equal(b'\\')) & (ONES << 7);
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count()
}

/// Writes `text` as a JSON string.
#[inline(always)]
pub(crate) fn write_str(out: &mut Vec<u8>, text: &str) {
    write_between(out, b"\"", text, b"\"");
}

/// Writes the inside of a JSON string, between constants that hold its quotes. Each write to a
/// `Vec` costs about the same whatever its length, so the constants should take in all that they can.
#[inline(always)]
pub(crate) fn write_between(out: &mut Vec<u8>, before: &[u8], text: &str, after: &[u8]) {
    out.extend_from_slice(before);
    let plain = plain_len(text.as_bytes());
    if plain == text.len() {
        out.extend_from_slice(text.as_bytes());
    } else {
        write_escaped(out, text.as_bytes(), plain);
    }
    out.extend_from_slice(after);
}

/// A whole event is JSON inside a string, so it is mostly short runs between quotes.
#[inline(never)]
fn write_escaped(out: &mut Vec<u8>, mut text: &[u8], mut plain: usize) {
    out.reserve(text.len() + text.len() / 4);
    while let Some((&byte, rest)) = text[plain..].split_first() {
        // A copy of fixed size needs no call.
        match text.first_chunk::<32>().filter(|_| plain <= 32) {
            Some(run) => {
                let end = out.len() + plain;
                out.extend_from_slice(run);
                out.truncate(end);
            }
            None => out.extend_from_slice(&text[..plain]),
        }
        match byte {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
            b'\n' => out.extend_from_slice(br"\n"),
            // Neither a character nor a `Vec` can make this fail.
            _ => out.extend(
                serde_json::to_vec(&char::from(byte))
                    .unwrap_or_default()
                    .iter()
                    .filter(|byte| **byte != b'"'),
            ),
        }
        (text, plain) = (rest, plain_len(rest));
    }
    out.extend_from_slice(text);
}

/// Writes `"name":`, after a comma unless it is the first member of its object.
#[inline(always)]
pub(crate) fn write_name(out: &mut Vec<u8>, name: &str) {
    if matches!(out.last(), None | Some(b'{')) {
        write_between(out, b"\"", name, b"\":");
    } else {
        write_between(out, b",\"", name, b"\":");
    }
}

#[inline]
pub(crate) fn write_u64(out: &mut Vec<u8>, number: u64) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}
