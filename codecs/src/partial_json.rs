//! Reading JSON text that was cut short.
//!
//! A Rust and a JavaScript client must show the same input for a tool call in flight, so the results
//! are those of `ai`'s `parsePartialJson`, for text that is not JSON too.

use ai_transport_core::json;
use serde_json::Value;

/// As much of a value as `text` holds.
pub(crate) fn parse(text: &str) -> Option<Value> {
    let read = |text: &str| json::from_str(text).ok().filter(|value| !names_a_prototype(value));
    read(text).or_else(|| read(&completed(text)))
}

/// `ai` refuses such a value, to protect JavaScript's prototypes.
fn names_a_prototype(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(names_a_prototype),
        Value::Object(members) => {
            members.contains_key("__proto__")
                || members.get("constructor").is_some_and(|inner| inner.get("prototype").is_some())
                || members.values().any(names_a_prototype)
        }
        _ => false,
    }
}

/// `text` up to the last point where it can be closed, and what closes it.
fn completed(text: &str) -> String {
    let mut scan = Scan { text, at: 0, kept: 0, token_end: "", closers: Vec::new() };
    let mut next = Some(Expect::Value { may_close: false });
    while let Some(expect) = next {
        next = match expect {
            Expect::Value { may_close } => scan.value(may_close),
            Expect::Name { may_close } => scan.name(may_close),
            Expect::Separator => scan.separator(),
        };
    }
    let mut completed = [&text[..scan.kept], scan.token_end].concat();
    completed.extend(scan.closers.iter().rev());
    completed
}

/// `may_close` holds right after an opening bracket.
#[derive(Clone, Copy)]
enum Expect {
    Value { may_close: bool },
    Name { may_close: bool },
    Separator,
}

/// It steps over what it does not expect, and leaves judging that to the parser. A method gives
/// `None` where the text, or its outermost value, ends.
struct Scan<'a> {
    text: &'a str,
    at: usize,
    /// How much of the text the result takes.
    kept: usize,
    /// What completes the string or literal in which the text ends.
    token_end: &'static str,
    closers: Vec<char>,
}

impl Scan<'_> {
    fn rest(&self) -> &str {
        &self.text[self.at..]
    }

    /// Moves past the next character that is `wanted`.
    fn seek(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        let (offset, found) = self.rest().char_indices().find(|&(_, next)| wanted(next))?;
        self.at += offset + found.len_utf8();
        Some(found)
    }

    fn keep(&mut self) {
        self.kept = self.at;
    }

    fn open(&mut self, closer: char) {
        self.closers.push(closer);
        self.keep();
    }

    fn close(&mut self) -> Expect {
        self.closers.pop();
        self.keep();
        Expect::Separator
    }

    fn value(&mut self, may_close: bool) -> Option<Expect> {
        let begins = |next| matches!(next, '{' | '[' | '"' | 't' | 'f' | 'n' | '-' | '0'..='9');
        match self.seek(|next| begins(next) || (may_close && next == ']'))? {
            '{' => {
                self.open('}');
                Some(Expect::Name { may_close: true })
            }
            '[' => {
                self.open(']');
                Some(Expect::Value { may_close: true })
            }
            ']' => Some(self.close()),
            '"' => self.string(),
            't' => self.literal("rue"),
            'f' => self.literal("alse"),
            'n' => self.literal("ull"),
            _ => self.number(),
        }
    }

    /// A name is kept only once its value has begun.
    fn name(&mut self, may_close: bool) -> Option<Expect> {
        if self.seek(|next| next == '"' || (may_close && next == '}'))? == '}' {
            return Some(self.close());
        }
        self.seek(|next| next == '"')?;
        self.seek(|next| next == ':')?;
        Some(Expect::Value { may_close: false })
    }

    fn separator(&mut self) -> Option<Expect> {
        let closer = *self.closers.last()?;
        let gap = self.rest().find([',', closer]).unwrap_or(self.rest().len());
        self.at += gap;
        // In an array, `ai` keeps whatever trails an item.
        if closer == ']' && gap > 0 {
            self.keep();
        }
        Some(match self.seek(|_| true)? {
            ',' if closer == '}' => Expect::Name { may_close: false },
            ',' => Expect::Value { may_close: false },
            _ => self.close(),
        })
    }

    /// An escape is kept only once it is whole.
    fn string(&mut self) -> Option<Expect> {
        self.token_end = "\"";
        loop {
            self.at += self.rest().find(['"', '\\']).unwrap_or(self.rest().len());
            self.keep();
            if self.seek(|_| true)? == '"' {
                self.token_end = "";
                self.keep();
                return Some(Expect::Separator);
            }
            if self.seek(|_| true)? == 'u' {
                for _ in 0..4 {
                    self.seek(|next| next.is_ascii_hexdigit())?;
                }
            }
        }
    }

    /// `letters` are those after the first.
    fn literal(&mut self, letters: &'static str) -> Option<Expect> {
        let matched = self.rest().bytes().zip(letters.bytes()).take_while(|(a, b)| a == b).count();
        self.at += matched;
        self.keep();
        if self.rest().is_empty() {
            self.token_end = &letters[matched..];
        }
        self.end_of_word()
    }

    /// A number is kept up to its last digit. For `ai`, the `+` of an exponent ends it.
    fn number(&mut self) -> Option<Expect> {
        let start = self.at - 1;
        let is_part = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b'.' | b'e' | b'E');
        self.at += self.rest().bytes().take_while(is_part).count();
        if let Some(last) = self.text[start..self.at].rfind(|next: char| next.is_ascii_digit()) {
            self.kept = start + last + 1;
        }
        self.end_of_word()
    }

    /// `ai` passes over the one UTF-16 code unit that ends a number or literal, unless it is a separator.
    fn end_of_word(&mut self) -> Option<Expect> {
        let next = self.rest().chars().next()?;
        if next != ',' && Some(&next) != self.closers.last() && next.len_utf16() == 1 {
            self.at += next.len_utf8();
        }
        Some(Expect::Separator)
    }
}
