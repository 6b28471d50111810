//! Pointing at a place in a text file: its line and column, and the line itself with a caret.

use crate::{Error, Position, escaped};

/// Characters shown on each side of the place. A line of a model can be megabytes long.
const CONTEXT: usize = 48;

impl Error {
    /// Gives the line and column of byte `offset` of `source`, and shows that line.
    /// Does nothing if a deeper level already has given a position.
    #[cold]
    #[must_use]
    pub fn at_source(self, source: &[u8], offset: usize) -> Self {
        if self.position().is_some() {
            return self;
        }
        let (head, tail) = source.split_at(offset.min(source.len()));
        let before = head.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let after = tail.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let after = after.strip_suffix(b"\r").unwrap_or(after);

        let line = from_one(head.iter().filter(|&&byte| byte == b'\n').count());
        let column = from_one(before.iter().filter(|&&byte| starts_character(byte)).count());
        let (before, after) = (end_of(before), start_of(after));
        let (gutter, indent) = (line.to_string().len(), before.chars().count());
        self.at(Position::Line { line, column })
            .note(format!("{line} | {before}{after}\n{:gutter$} | {:indent$}^", "", ""))
    }
}

fn from_one(count: usize) -> u32 {
    u32::try_from(count + 1).unwrap_or(u32::MAX)
}

fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

/// The offsets at which the characters of `text` start.
fn characters(text: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
    (0..text.len()).filter(|&index| starts_character(text[index]))
}

/// No character has more than four bytes; this bounds a run of stray continuation bytes.
const CONTEXT_BYTES: usize = 4 * CONTEXT;

fn start_of(text: &[u8]) -> String {
    let end = characters(text).nth(CONTEXT).unwrap_or(text.len()).min(CONTEXT_BYTES);
    printable(&text[..end]) + if end < text.len() { "..." } else { "" }
}

fn end_of(text: &[u8]) -> String {
    let start = characters(text).nth_back(CONTEXT - 1).unwrap_or(0);
    let start = start.max(text.len().saturating_sub(CONTEXT_BYTES));
    String::from(if start > 0 { "..." } else { "" }) + &printable(&text[start..])
}

fn printable(text: &[u8]) -> String {
    escaped(&String::from_utf8_lossy(text).replace('\t', " ")).to_string()
}

#[cfg(test)]
mod tests {
    use crate::err;

    fn shown(source: &[u8], offset: usize) -> String {
        err!(Damaged, "bad").at_source(source, offset).to_string()
    }

    #[test]
    fn points_at_the_character() {
        let source = "one\r\n\té two\r\nthree";
        assert_eq!(shown(source.as_bytes(), 9), "2:4: bad\n  2 |  é two\n    |    ^");
    }

    #[test]
    fn points_at_the_end_of_the_file() {
        assert_eq!(shown(b"a\nbc", 99), "2:3: bad\n  2 | bc\n    |   ^");
    }

    #[test]
    fn escapes_what_could_act_on_a_terminal() {
        assert_eq!(shown(b"\x1b\xff!", 2), "1:3: bad\n  1 | \\u{1b}\u{fffd}!\n    |        ^");
    }

    #[test]
    fn cuts_a_long_line_on_both_sides() {
        let side = "x".repeat(48);
        let expected = format!("1:501: bad\n  1 | ...{side}{side}...\n    | {:51}^", "");
        assert_eq!(shown(&[b'x'; 1000], 500), expected);
        assert!(shown(&[0x80; 100_000], 50_000).len() < 2000);
    }
}
