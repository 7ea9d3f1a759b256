//! A cursor over JSON text. The only place that knows jiter.

use std::borrow::Cow;
use std::ops::Range;

use jiter::{Jiter, JiterError, Peek};

use crate::CodecError;

type Result<T> = std::result::Result<T, CodecError>;

pub(crate) struct Scanner<'a> {
    text: &'a str,
    /// Where in `text` the input of `jiter` begins.
    base: usize,
    jiter: Jiter<'a>,
}

#[cold]
#[expect(clippy::needless_pass_by_value, reason = "for `map_err`")]
fn invalid(error: JiterError) -> CodecError {
    CodecError::new(format_args!("invalid JSON: {}", error.error_type))
}

/// Gives `part` the lifetime of `text`. jiter returns a slice of its input unless it had to unescape.
#[inline]
fn reborrow<'a>(text: &'a str, part: &str) -> Cow<'a, str> {
    let start = part.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
    match text.get(start..start.wrapping_add(part.len())) {
        Some(same) => Cow::Borrowed(same),
        None => Cow::Owned(part.to_owned()),
    }
}

impl<'a> Scanner<'a> {
    #[inline]
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, base: 0, jiter: Jiter::new(text.as_bytes()) }
    }

    #[inline]
    pub(crate) fn position(&self) -> usize {
        self.base + self.jiter.current_index()
    }

    /// The first byte of the next value.
    #[inline]
    pub(crate) fn peek(&mut self) -> Result<u8> {
        self.jiter.peek().map(Peek::into_inner).map_err(invalid)
    }

    #[inline]
    pub(crate) fn remaining(&self) -> &'a str {
        self.text.get(self.position()..).unwrap_or_default()
    }

    /// Passes over bytes that the caller knows to be one valid value.
    #[inline]
    pub(crate) fn advance(&mut self, bytes: usize) {
        self.base = self.position() + bytes;
        self.jiter = Jiter::new(self.text.as_bytes().get(self.base..).unwrap_or_default());
    }

    /// Calls `member` with each name of an object. It must consume the value.
    #[inline]
    pub(crate) fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, Cow<'a, str>) -> Result<()>,
    ) -> Result<()> {
        let text = self.text;
        let mut next = self.jiter.next_object().map_err(invalid)?;
        while let Some(name) = next {
            let name = reborrow(text, name);
            member(self, name)?;
            next = self.jiter.next_key().map_err(invalid)?;
        }
        Ok(())
    }

    /// Calls `element` at each element of an array. It must consume the value.
    #[inline]
    pub(crate) fn array(&mut self, mut element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut next = self.jiter.next_array().map_err(invalid)?;
        while next.is_some() {
            element(self)?;
            next = self.jiter.array_step().map_err(invalid)?;
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn string(&mut self) -> Result<Cow<'a, str>> {
        let text = self.text;
        self.jiter.next_str().map(|string| reborrow(text, string)).map_err(invalid)
    }

    /// The next value if it is a string. Anything else is skipped.
    #[inline]
    pub(crate) fn string_or_skip(&mut self) -> Result<Option<Cow<'a, str>>> {
        if self.peek()? == b'"' { self.string().map(Some) } else { self.skip().map(|_| None) }
    }

    /// Skips the next value, and says where it stood.
    #[inline]
    pub(crate) fn skip(&mut self) -> Result<Range<usize>> {
        let peek = self.jiter.peek().map_err(invalid)?;
        let start = self.position();
        self.jiter.known_skip(peek).map_err(invalid)?;
        Ok(start..self.position())
    }

    /// The text of the next value.
    #[inline]
    pub(crate) fn raw(&mut self) -> Result<&'a str> {
        self.skip().map(|range| self.slice(range))
    }

    #[inline]
    pub(crate) fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }

    /// Fails if anything but white space is left.
    #[inline]
    pub(crate) fn finish(&mut self) -> Result<()> {
        self.jiter.finish().map_err(invalid)
    }
}
