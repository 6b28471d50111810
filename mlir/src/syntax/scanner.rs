//! Tokens. Each method that takes one also steps over the spaces and comments after it.

use graphfrost_base::{Error, Result, err, limits};
use graphfrost_ir::Frame;

use super::MlirParser;
use crate::spelling::{continues_identifier, starts_identifier};

impl<'s> MlirParser<'s> {
    /// Points `error` at a place in the text.
    pub fn blame(&self, at: usize, error: Error) -> Error {
        error.at_source(self.whole, at)
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        if self.at == self.whole.len() {
            let error = err!(Damaged, "the file is truncated: expected {what}");
            return self.blame(self.last_end, error);
        }
        self.blame(self.at, err!(Damaged, "expected {what}"))
    }

    pub(super) fn rest(&self) -> &'s [u8] {
        &self.source[self.at..]
    }

    /// The next byte, or 0 at the end.
    pub(super) fn peek(&self) -> u8 {
        self.rest().first().copied().unwrap_or(0)
    }

    pub(super) fn advance(&mut self, len: usize) {
        self.at += len;
        self.last_end = self.at;
        loop {
            self.at += self.span_of(0, |byte| byte.is_ascii_whitespace());
            if !self.rest().starts_with(b"//") {
                return;
            }
            self.at += self.span_of(0, |byte| !matches!(byte, b'\n' | b'\r'));
        }
    }

    /// The length of `skip` bytes and the run after them that passes `test`.
    pub(super) fn span_of(&self, skip: usize, test: impl Fn(u8) -> bool) -> usize {
        skip + self.rest().iter().skip(skip).take_while(|&&byte| test(byte)).count()
    }

    /// Takes `len` bytes of ASCII.
    pub(super) fn take(&mut self, len: usize) -> &'s str {
        let token = str::from_utf8(&self.rest()[..len]).unwrap_or_default();
        self.advance(len);
        token
    }

    pub(super) fn eat(&mut self, mark: &str) -> bool {
        let found = self.rest().starts_with(mark.as_bytes());
        if found {
            self.advance(mark.len());
        }
        found
    }

    pub(super) fn expect(&mut self, mark: &str) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("'{mark}'"))) }
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        !self.rest().get(word.len()).is_some_and(|&next| continues_identifier(next))
            && self.eat(word)
    }

    pub(super) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("'{word}'"))) }
    }

    pub(super) fn word(&mut self, what: &str) -> Result<&'s str> {
        if !starts_identifier(self.peek()) {
            return Err(self.expected(what));
        }
        Ok(self.take(self.span_of(0, continues_identifier)))
    }

    /// A name that starts with `sigil`, which it includes.
    pub(super) fn prefixed(&mut self, sigil: u8, what: &str) -> Result<&'s str> {
        match self.span_of(1, continues_prefixed) {
            len @ 2.. if self.peek() == sigil => Ok(self.take(len)),
            _ => Err(self.expected(what)),
        }
    }

    pub(super) fn decimal<T: std::str::FromStr>(&mut self) -> Result<T> {
        let len = self.span_of(0, |byte| byte.is_ascii_digit());
        let number = str::from_utf8(&self.rest()[..len]).ok().and_then(|text| text.parse().ok());
        let number = number.ok_or_else(|| self.expected("a whole number within range"))?;
        self.advance(len);
        Ok(number)
    }

    /// The text of an integer or a float, in decimal or hexadecimal.
    pub(super) fn number(&mut self) -> Result<&'s str> {
        let rest = self.rest();
        let mut len = usize::from(self.peek() == b'-');
        if !rest.get(len).is_some_and(u8::is_ascii_digit) {
            return Err(self.expected("a number"));
        }
        let in_number = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'.';
        len = self.span_of(len, in_number);
        if matches!(rest[len - 1..], [b'e' | b'E', b'+' | b'-', ..]) {
            len = self.span_of(len + 1, in_number);
        }
        Ok(self.take(len))
    }

    pub(super) fn string(&mut self) -> Result<Vec<u8>> {
        let start = self.at;
        let mut rest = self.raw_string()?;
        let mut bytes = Vec::with_capacity(rest.len());
        while let Some(backslash) = memchr::memchr(b'\\', rest) {
            bytes.extend_from_slice(&rest[..backslash]);
            let (byte, len) = match rest[backslash + 1..] {
                [b'n', ..] => (Some(b'\n'), 2),
                [b't', ..] => (Some(b'\t'), 2),
                [byte @ (b'"' | b'\\'), ..] => (Some(byte), 2),
                [high, low, ..] => (hex_byte(high, low), 3),
                _ => (None, 0),
            };
            let unknown = || self.blame(start, err!(Damaged, "a string has an unknown escape"));
            bytes.push(byte.ok_or_else(unknown)?);
            rest = &rest[backslash + len..];
        }
        bytes.extend_from_slice(rest);
        Ok(bytes)
    }

    /// What stands between a string's quotes.
    pub(super) fn raw_string(&mut self) -> Result<&'s [u8]> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let rest = self.rest();
        let unclosed = || self.blame(self.at, err!(Damaged, "a string has no closing quote"));
        let len = string_len(rest).ok_or_else(unclosed)?;
        self.advance(len);
        Ok(&rest[1..len - 1])
    }

    pub(super) fn utf8_string(&mut self) -> Result<String> {
        let start = self.at;
        String::from_utf8(self.string()?)
            .map_err(|_| self.blame(start, err!(Damaged, "a name is not valid UTF-8")))
    }

    /// A bare word or a string.
    pub(super) fn name(&mut self, what: &str) -> Result<String> {
        if self.peek() == b'"' { self.utf8_string() } else { self.word(what).map(str::to_owned) }
    }

    pub(super) fn symbol(&mut self) -> Result<String> {
        self.expect("@")?;
        self.name("a symbol's name")
    }

    /// Items separated by commas, up to and including `close`.
    pub(super) fn list<T>(
        &mut self,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.eat(close) {
            return Ok(Vec::new());
        }
        let items = self.separated(item)?;
        if self.eat(close) { Ok(items) } else { Err(self.expected(&format!("',' or '{close}'"))) }
    }

    /// One or more items separated by commas.
    pub(super) fn separated<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Steps over `<...>`, if that comes next, without understanding what is in it.
    pub(super) fn skip_angles(&mut self) -> Result<()> {
        let mut closers = Vec::new();
        while !closers.is_empty() || self.peek() == b'<' {
            let mut len = 1;
            match self.rest() {
                [b'"', ..] => {
                    self.raw_string()?;
                    continue;
                }
                [b'-', b'>', ..] | [b'<' | b'>', b'=', ..] if !closers.is_empty() => len = 2,
                [b'<', ..] => closers.push(b'>'),
                [b'(', ..] => closers.push(b')'),
                [b'[', ..] => closers.push(b']'),
                [b'{', ..] => closers.push(b'}'),
                [next, ..] if closers.last() == Some(next) => drop(closers.pop()),
                [] | [b'>' | b')' | b']' | b'}', ..] => {
                    let closer = closers.last().map_or('>', |&closer| closer.into());
                    return Err(self.expected(&format!("'{closer}'")));
                }
                [next, ..] if !next.is_ascii_graphic() => return Err(self.expected("'>'")),
                _ => {}
            }
            self.advance(len);
            if closers.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// Runs `parse` one level of nesting down.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.reach(1)?;
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Checks that there is room for `levels` more levels of nesting.
    pub(super) fn reach(&mut self, levels: usize) -> Result<()> {
        self.deepest = self.deepest.max(self.depth + levels);
        if self.depth + levels > limits::NESTING {
            let error = err!(
                Limit,
                "the text is nested too deeply: the limit is {} levels",
                limits::NESTING
            );
            return Err(self.blame(self.at, error));
        }
        Ok(())
    }

    /// The line and column of the next token.
    pub(super) fn position(&mut self) -> Frame {
        let (offset, frame) = &mut self.mark;
        let mut passed = &self.source[*offset..self.at];
        if let Some(newline) = memchr::memrchr(b'\n', passed) {
            let lines = memchr::memchr_iter(b'\n', passed).count();
            (frame.line, frame.column) = (frame.line.saturating_add(lines as u32), 1);
            passed = &passed[newline + 1..];
        }
        let characters = passed.iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
        frame.column = frame.column.saturating_add(characters as u32);
        *offset = self.at;
        frame.clone()
    }
}

pub(super) fn continues_prefixed(byte: u8) -> bool {
    continues_identifier(byte) || byte == b'-'
}

/// The length, with its quotes, of the string that `text` starts with.
pub(super) fn string_len(text: &[u8]) -> Option<usize> {
    let mut len = 1;
    loop {
        len += memchr::memchr3(b'"', b'\\', b'\n', text.get(len..)?)?;
        match text[len] {
            b'"' => return Some(len + 1),
            b'\\' => len += 2,
            _ => return None,
        }
    }
}

pub(super) fn hex_byte(high: u8, low: u8) -> Option<u8> {
    let digit = |byte| char::from(byte).to_digit(16);
    Some((digit(high)? << 4 | digit(low)?) as u8)
}
