//! Reading a tool's input that is still arriving.
//!
//! Anthropic's SDK shows only values that are whole. The AI SDK, whose rules the Vercel fold follows,
//! also shows a string or a number that is still growing.

use ai_transport_core::json;
use serde_json::Value;

/// The whole values in `text`, within the arrays and objects that it has opened.
pub(super) fn parse(text: &str) -> Option<Value> {
    json::from_str(text).or_else(|_| json::from_str(&closed(text))).ok()
}

/// `text` up to its last bracket or whole value, and what closes it. The parser judges the result.
fn closed(text: &str) -> String {
    let (mut closers, mut kept, mut expects_name) = (Vec::new(), 0, false);
    let mut bytes = text.bytes().enumerate().peekable();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'{' | b'[' => {
                closers.push(if byte == b'{' { '}' } else { ']' });
                (kept, expects_name) = (at + 1, byte == b'{');
            }
            b'}' | b']' => {
                closers.pop();
                kept = at + 1;
            }
            b',' => expects_name = closers.last() == Some(&'}'),
            b':' => expects_name = false,
            b'"' => kept = end_of_string(&mut bytes).filter(|_| !expects_name).unwrap_or(kept),
            _ if is_in_word(byte) => {
                let end =
                    at + 1 + std::iter::from_fn(|| bytes.next_if(|(_, next)| is_in_word(*next))).count();
                // More digits may follow a number that ends the text.
                let is_number = end < text.len() && text.as_bytes()[end - 1].is_ascii_digit();
                if is_number || matches!(&text[at..end], "true" | "false" | "null") {
                    kept = end;
                }
            }
            _ => {}
        }
    }
    let mut closed = text[..kept].to_owned();
    closed.extend(closers.iter().rev());
    closed
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.')
}

/// Reads on from an opening quote, and gives the offset after the closing one.
fn end_of_string(bytes: &mut impl Iterator<Item = (usize, u8)>) -> Option<usize> {
    loop {
        match bytes.next()? {
            (at, b'"') => return Some(at + 1),
            (_, b'\\') => _ = bytes.next(),
            _ => {}
        }
    }
}
