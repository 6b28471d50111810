//! The tokens of the text format: punctuation, words and strings, between spaces and comments.

use std::hint::select_unpredictable;

use graphfrost_base::{Error, Result, err, quoted};

pub struct Lexer<'a> {
    source: &'a [u8],
    at: usize,
}

/// A name, a number or a keyword.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a [u8],
    pub offset: usize,
}

impl Word<'_> {
    /// The word in quotes and cut short, for a message.
    pub fn shown(&self) -> String {
        const LONGEST: usize = 80;
        let text = String::from_utf8_lossy(&self.text[..self.text.len().min(LONGEST)]);
        format!("{}{}", quoted(&text), if self.text.len() > LONGEST { "..." } else { "" })
    }
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        Self { source, at: 0 }
    }

    pub fn offset(&self) -> usize {
        self.at
    }

    fn rest(&self) -> &'a [u8] {
        &self.source[self.at..]
    }

    /// Moves to the next token and returns its first byte.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.source.get(self.at)? {
                b' ' | b'\t'..=b'\r' => self.at += 1,
                // In a file whose lines end in CR alone, TensorFlow takes all the rest for the comment.
                b'#' => {
                    self.at +=
                        memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len())
                }
                0x80.. if self.skip_wide_space() => {}
                byte => return Some(byte),
            }
        }
    }

    /// Text pasted from a web page has no-break spaces, which TensorFlow's Python parser takes.
    #[cold]
    fn skip_wide_space(&mut self) -> bool {
        let space = self.character().filter(|c| c.is_whitespace());
        self.at += space.map_or(0, char::len_utf8);
        space.is_some()
    }

    fn character(&self) -> Option<char> {
        let head = &self.rest()[..self.rest().len().min(4)];
        head.utf8_chunks().next()?.valid().chars().next()
    }

    #[inline]
    pub fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.peek() == Some(punctuation);
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) {
            return Ok(());
        }
        Err(self.expected(&format!("\"{}\"", char::from(punctuation))))
    }

    /// Passes the `,` or `;` that may follow a field.
    #[inline]
    pub fn separator(&mut self) {
        self.at += usize::from(matches!(self.peek(), Some(b',' | b';')));
    }

    /// The next word, which is empty if the next token is none.
    #[inline]
    pub fn word(&mut self) -> Word<'a> {
        self.run(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'+' | b'-'))
    }

    /// The bytes from the start of the next token for as long as they `belong`.
    #[inline]
    pub fn run(&mut self, belongs: impl Fn(u8) -> bool) -> Word<'a> {
        self.peek();
        let (rest, offset) = (self.rest(), self.at);
        let len = rest.iter().position(|&byte| !belongs(byte)).unwrap_or(rest.len());
        self.at += len;
        Word { text: &rest[..len], offset }
    }

    /// Appends the value of one or more adjacent string literals.
    pub fn string(&mut self, out: &mut Vec<u8>) -> Result<()> {
        if !matches!(self.peek(), Some(b'"' | b'\'')) {
            return Err(self.expected("a string in quotes"));
        }
        while let Some(quote @ (b'"' | b'\'')) = self.peek() {
            self.literal(quote, out)?;
        }
        Ok(())
    }

    fn literal(&mut self, quote: u8, out: &mut Vec<u8>) -> Result<()> {
        let start = self.at;
        self.at += 1;
        loop {
            match *self.rest() {
                [b'\\', ..] => {
                    self.escape(out)?;
                    self.at += unescape_weights(self.rest(), quote, out);
                }
                [] | [b'\n', ..] => {
                    return Err(self.error(start, "this string has no closing quote on its line"));
                }
                [byte, ..] if byte == quote => {
                    self.at += 1;
                    return Ok(());
                }
                _ => {
                    let rest = self.rest();
                    let plain = memchr::memchr3(quote, b'\\', b'\n', rest).unwrap_or(rest.len());
                    out.extend_from_slice(&rest[..plain]);
                    self.at += plain;
                }
            }
        }
    }

    fn escape(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let start = self.at;
        self.at += 1;
        let byte = match self.rest().first() {
            Some(b'0'..=b'7') => self.digits(8, 1, 3).map(|code| code as u8),
            Some(b'x' | b'X') => {
                self.at += 1;
                self.digits(16, 1, 2).map(|code| code as u8)
            }
            Some(b'u' | b'U') => match self.code_point() {
                Some(code) => {
                    put_code_point(out, code);
                    return Ok(());
                }
                None => None,
            },
            letter => {
                let known = letter.copied().and_then(escaped_byte);
                self.at += usize::from(known.is_some());
                // Before any other character the backslash stands for itself, as in Python.
                known.or(Some(b'\\'))
            }
        };
        out.push(byte.ok_or_else(|| self.error(start, "this escape is malformed"))?);
        Ok(())
    }

    /// Reads `uXXXX`, a surrogate pair of them, or `UXXXXXXXX`.
    fn code_point(&mut self) -> Option<u32> {
        let len = if self.rest()[0] == b'u' { 4 } else { 8 };
        self.at += 1;
        let code = self.digits(16, len, len).filter(|&code| code <= u32::from(char::MAX))?;
        if (0xd800..0xdc00).contains(&code) && self.rest().starts_with(b"\\u") {
            let unpaired = self.at;
            self.at += 2;
            if let Some(low @ 0xdc00..0xe000) = self.digits(16, 4, 4) {
                return Some(0x10000 + ((code & 0x3ff) << 10 | low & 0x3ff));
            }
            self.at = unpaired;
        }
        Some(code)
    }

    fn digits(&mut self, radix: u32, least: usize, most: usize) -> Option<u32> {
        let digits = self.rest().iter().take(most).map_while(|&b| char::from(b).to_digit(radix));
        let (len, value) = digits.fold((0, 0), |(len, value), d| (len + 1, value * radix + d));
        self.at += len;
        (len >= least).then_some(value)
    }

    /// Passes what follows a field's name, without knowing its type.
    pub fn skip_value(&mut self) -> Result<()> {
        self.eat(b':');
        let mut open = 0usize;
        loop {
            match self.peek() {
                Some(b'"' | b'\'') => self.string(&mut Vec::new())?,
                Some(b'{' | b'<' | b'[') => (open, self.at) = (open + 1, self.at + 1),
                Some(b'}' | b'>' | b']') if open > 0 => (open, self.at) = (open - 1, self.at + 1),
                Some(b':' | b',' | b';' | b'/') if open > 0 => self.at += 1,
                _ if self.word().text.is_empty() => return Err(self.expected("a value")),
                _ => {}
            }
            if open == 0 {
                return Ok(());
            }
        }
    }

    /// An error at the next token, which is not `wanted`.
    #[cold]
    pub fn expected(&mut self, wanted: &str) -> Error {
        let word = self.word();
        let found = match (self.rest().first(), self.character()) {
            _ if !word.text.is_empty() => word.shown(),
            (None, _) => "the end of the file".to_owned(),
            (Some(b'"' | b'\''), _) => "a string".to_owned(),
            (_, Some(character)) => quoted(character.encode_utf8(&mut [0; 4])).to_string(),
            (Some(byte), None) => format!("the byte {byte:#04x}"),
        };
        self.error(word.offset, &format!("expected {wanted}, found {found}"))
    }

    #[cold]
    pub fn error(&self, offset: usize, message: &str) -> Error {
        self.locate(err!(Damaged, "{message}"), offset)
    }

    #[cold]
    pub fn locate(&self, error: Error, offset: usize) -> Error {
        error.at_source(self.source, offset)
    }
}

/// Decodes plain bytes and three-digit octal escapes, and returns how much of `text` they were.
///
/// Weights are a random mix of the two. Choosing between them without a branch is a third faster.
fn unescape_weights(text: &[u8], quote: u8, out: &mut Vec<u8>) -> usize {
    const OCTAL_MASK: u32 = u32::from_le_bytes([0xff, 0xf8, 0xf8, 0xf8]);
    let mut at = 0;
    while let Some(&[first, a, b, c]) = text.get(at..at + 4) {
        let is_octal =
            u32::from_le_bytes([first, a, b, c]) & OCTAL_MASK == u32::from_le_bytes(*b"\\000");
        if (is_octal != (first == b'\\')) | (first == quote) | (first == b'\n') {
            break;
        }
        out.push(select_unpredictable(is_octal, a << 6 | (b & 7) << 3 | c & 7, first));
        at += select_unpredictable(is_octal, 4, 1);
    }
    at
}

fn escaped_byte(letter: u8) -> Option<u8> {
    Some(match letter {
        b'a' => 0x07,
        b'b' => 0x08,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0b,
        b'\\' | b'?' | b'\'' | b'"' => letter,
        _ => return None,
    })
}

/// As UTF-8. A lone surrogate gets the three bytes that TensorFlow's C++ parser gives it.
fn put_code_point(out: &mut Vec<u8>, code: u32) {
    match char::from_u32(code) {
        Some(character) => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        None => out.extend([0xed, 0x80 | (code >> 6 & 0x3f) as u8, 0x80 | (code & 0x3f) as u8]),
    }
}
