//! JSON as a JavaScript peer writes it.

mod object;
mod property;
mod scanner;

use std::borrow::Cow;

use serde::de::DeserializeOwned;

pub(crate) use self::object::missing;
pub use self::object::{Object, Rest};
pub use self::property::Property;
pub(crate) use self::scanner::{Scanner, leading_number};

/// How many arrays and objects may nest in an event.
///
/// `serde_json` stops at 128, and the wire wraps an event in a few levels of its own.
pub const MAX_DEPTH: usize = 120;

/// As [`serde_json::from_str`], except that a lone surrogate becomes U+FFFD.
///
/// JavaScript writes one when it cuts a string inside an emoji.
pub fn from_str<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(&well_formed(json))
}

/// Replaces each escaped lone surrogate with an escaped U+FFFD, which keeps every offset.
pub(crate) fn well_formed(json: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut fixed = Cow::Borrowed(json);
    let mut next = 0;
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < next {
            continue;
        }
        next = at + 2;
        match unit_at(at) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(at + 6), Some(0xDC00..=0xDFFF)) => next = at + 12,
            Some(0xD800..=0xDFFF) => fixed.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    fixed
}

/// How many bytes come before the first that a JSON string must escape. It looks at eight at a time.
#[inline]
fn plain_len(bytes: &[u8]) -> usize {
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
#[expect(clippy::inline_always, reason = "a constant then needs no scan, and no call to copy it")]
#[inline(always)]
pub(crate) fn write_str(out: &mut Vec<u8>, text: &str) {
    if plain_len(text.as_bytes()) == text.len() {
        out.push(b'"');
        out.extend_from_slice(text.as_bytes());
        out.push(b'"');
    } else {
        write_escaped(out, text);
    }
}

#[inline(never)]
fn write_escaped(out: &mut Vec<u8>, text: &str) {
    // Neither a string nor a `Vec` can make this fail.
    let _ = serde_json::to_writer(out, text);
}

/// Writes `"name":`, after a comma unless it is the first member of its object.
#[expect(clippy::inline_always, reason = "as `write_str`")]
#[inline(always)]
pub(crate) fn write_name(out: &mut Vec<u8>, name: &str) {
    if !matches!(out.last(), None | Some(b'{')) {
        out.push(b',');
    }
    write_str(out, name);
    out.push(b':');
}

#[inline]
pub(crate) fn write_u64(out: &mut Vec<u8>, number: u64) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// JSON that this crate wrote, which is always UTF-8.
pub(crate) fn into_string(json: Vec<u8>) -> String {
    String::from_utf8(json).unwrap_or_default()
}

/// Whether `json` nests deeper than [`MAX_DEPTH`].
#[inline]
pub(crate) fn too_deep(json: &[u8]) -> bool {
    if json.len() <= 2 * MAX_DEPTH || memchr::memchr2_iter(b'[', b'{', json).nth(MAX_DEPTH).is_none() {
        return false;
    }
    let (mut depth, mut quoted, mut bytes) = (0_usize, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => quoted = !quoted,
            b'[' | b'{' if !quoted && depth == MAX_DEPTH => return true,
            b'[' | b'{' if !quoted => depth += 1,
            b']' | b'}' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        for (json, text) in [
            (r#""a\ud83d""#, "a\u{fffd}"),
            (r#""\uDE00\ud83d\ude00""#, "\u{fffd}😀"),
            (r#""\ud83d\ud83d\ude00""#, "\u{fffd}😀"),
            (r#""\\ud83d""#, r"\ud83d"),
            (r#""\ud83d\né""#, "\u{fffd}\né"),
        ] {
            assert_eq!(from_str::<String>(json).unwrap(), text);
        }
    }

    #[test]
    fn any_character_anywhere_is_written_as_serde_json_writes_it() {
        for (letter, at) in ('\0'..'\u{200}').flat_map(|letter| (0..19).map(move |at| (letter, at))) {
            let (mut text, mut json) = ("x".repeat(18), Vec::new());
            text.insert(at, letter);
            write_str(&mut json, &text);
            assert_eq!(json, serde_json::to_vec(&text).unwrap());
            assert_eq!(Scanner::new(&into_string(json)).string().unwrap(), text);
        }
    }

    #[test]
    fn brackets_in_strings_do_not_count_as_depth() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(!too_deep(nested(MAX_DEPTH).as_bytes()));
        assert!(too_deep(nested(MAX_DEPTH + 1).as_bytes()));
        assert!(!too_deep(format!(r#"["\"{}"]"#, nested(500)).as_bytes()));
    }
}
