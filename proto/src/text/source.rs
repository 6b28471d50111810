//! Telling from its content whether a file is text, in which encoding, and of which message.

use graphfrost_base::{Position, Result, err};

use super::Root;
use super::lexer::Lexer;

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";

/// UTF-16 text, after its byte order mark if it has one.
#[derive(Clone, Copy)]
struct Utf16<'a> {
    bytes: &'a [u8],
    unit: fn([u8; 2]) -> u16,
}

impl<'a> Utf16<'a> {
    fn detect(bytes: &'a [u8]) -> Option<Self> {
        [u16::from_le_bytes, u16::from_be_bytes].into_iter().find_map(|unit| {
            let text = Self { bytes, unit };
            if text.units().next()? == 0xfeff {
                return Some(Self { bytes: &bytes[2..], unit });
            }
            // Without a mark, look for the start of a name or a comment. No model's first field
            // has one of these as its tag, even where a length of zero follows.
            let first = text.units().find(|unit| !matches!(unit, 0x09..=0x0d | 0x20))?;
            let first = u8::try_from(first).ok()?;
            (first.is_ascii_alphabetic() || b"#/!".contains(&first)).then_some(text)
        })
    }

    fn units(self) -> impl Iterator<Item = u16> {
        self.bytes.chunks_exact(2).map(move |pair| (self.unit)([pair[0], pair[1]]))
    }
}

/// Undoes what editors do to a text file: drops a byte order mark, and turns UTF-16 into UTF-8.
/// Other bytes stay as they are, UTF-8 or not, since a string literal may hold any.
pub fn decode_source(mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    if bytes.starts_with(UTF8_BOM) {
        bytes.drain(..UTF8_BOM.len());
        return Ok(bytes);
    }
    let Some(utf16) = Utf16::detect(&bytes) else { return Ok(bytes) };
    if bytes.len() % 2 == 1 {
        return Err(err!(Damaged, "the file is truncated: it ends inside a UTF-16 character")
            .at(Position::Byte(bytes.len() as u64 - 1))
            .help("copy or download the file again"));
    }
    let mut text = String::with_capacity(bytes.len() / 2);
    for character in char::decode_utf16(utf16.units()) {
        text.push(character.map_err(|_| {
            err!(Damaged, "the file is not valid UTF-16")
                .at_source(text.as_bytes(), text.len())
                .help("save it as UTF-8")
        })?);
    }
    Ok(text.into_bytes())
}

/// Whether the file that starts with `head` is text, of any language, rather than a binary message.
/// Give it a kilobyte or more: a binary graph may start with a long name.
pub fn looks_like_text(head: &[u8]) -> bool {
    let is_binary = |unit: u16| matches!(unit, 0x00..=0x08 | 0x0e..=0x1f);
    if let Some(utf16) = Utf16::detect(head) {
        return !utf16.units().any(is_binary);
    }
    if head.starts_with(UTF8_BOM) {
        return true;
    }
    // A string literal may hold raw control bytes, so their presence alone does not decide.
    let mut lexer = Lexer::new(head);
    let opens_a_model = model_with_field(lexer.word().text).is_some()
        && matches!(lexer.peek(), Some(b':' | b'{' | b'<' | b'['));
    opens_a_model || !(head.is_empty() || head.iter().any(|&byte| is_binary(byte.into())))
}

/// Whether `source` is a `GraphDef`, a `MetaGraphDef` or a `SavedModel`, which share no field name.
/// Goes by the first top-level field that one of them has.
pub fn guess_root(source: &[u8]) -> Option<Root> {
    let mut lexer = Lexer::new(source);
    loop {
        let name = lexer.word().text;
        if name.is_empty() || !matches!(lexer.peek(), None | Some(b':' | b'{' | b'<' | b'[')) {
            return None;
        }
        if let Some(root) = model_with_field(name) {
            return Some(root);
        }
        lexer.skip_value().ok()?;
        lexer.separator();
    }
}

fn model_with_field(name: &[u8]) -> Option<Root> {
    let models = [Root::GraphDef, Root::MetaGraphDef, Root::SavedModel];
    models.into_iter().find(|root| root.descriptor().index_of_name(name).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "\r\n# modèle 🧊\r\nnode { name: 'x' }";

    fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    }

    #[test]
    fn every_encoding_gives_the_same_text() {
        for text in [TEXT, &format!("\u{feff}{TEXT}")] {
            let encoded =
                [text.into(), utf16(text, u16::to_le_bytes), utf16(text, u16::to_be_bytes)];
            for bytes in encoded {
                assert!(looks_like_text(&bytes) && looks_like_text(&bytes[..11]));
                assert_eq!(decode_source(bytes).unwrap(), TEXT.as_bytes());
            }
        }
    }

    #[test]
    fn broken_utf16_is_an_error() {
        let cut = decode_source(b"\xff\xfen\0o".to_vec()).unwrap_err();
        assert!(cut.message().contains("truncated"));
        let lone_surrogate = decode_source(b"\xff\xfen\0\n\0\0\xd8o\0".to_vec()).unwrap_err();
        assert_eq!(lone_surrogate.position(), Some(Position::Line { line: 2, column: 1 }));
    }

    #[test]
    fn binary_messages_are_not_text() {
        let reads_as_a_field = [b"\na\n<".as_slice(), &[b'x'; 60], b"\x12\x04NoOp"].concat();
        for head in
            [b"".as_slice(), b"\n\0", b"\n\0\x12\0", b"\"\0", b"\x08\x01", &reads_as_a_field]
        {
            assert!(!looks_like_text(head), "{head:?}");
        }
    }

    #[test]
    fn raw_bytes_in_a_string_are_still_text() {
        assert!(looks_like_text(b"node { attr { value { s: '\x01\xff"));
        assert!(looks_like_text(b"func.func @main() {"));
    }

    #[test]
    fn the_kind_follows_from_the_top_level_names() {
        for (source, root) in [
            ("# graph_def\nversions: { producer: 1 }", Some(Root::GraphDef)),
            ("graph_def < node {", Some(Root::MetaGraphDef)),
            ("schema_verison: 1; typo { node { s: '}' } } meta_graphs {}", Some(Root::SavedModel)),
            ("version https://git-lfs.github.com/spec/v1", None),
            ("model_checkpoint_path: 'm'", None),
            ("module { node {} }", None),
            ("<html>", None),
            ("", None),
        ] {
            assert_eq!(guess_root(source.as_bytes()), root, "{source}");
        }
    }
}
