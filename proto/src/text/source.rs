//! Telling from its content whether a file is text, and of which message.

use graphfrost_base::decode_text;

use super::Root;
use super::lexer::Lexer;

/// Whether the file that starts with `head` is text, of any language, rather than a binary message.
/// Give it a kilobyte or more: a binary graph may start with a long name.
pub fn looks_like_text(head: &[u8]) -> bool {
    if head.is_empty() {
        return false;
    }
    let text = decode_text(head);
    // A string literal may hold raw control bytes, so their presence alone does not decide.
    let mut lexer = Lexer::new(&text);
    let opens_a_model = model_with_field(lexer.word().text).is_some()
        && matches!(lexer.peek(), Some(b':' | b'{' | b'<' | b'['));
    opens_a_model || !text.iter().any(|byte| matches!(byte, 0x00..=0x08 | 0x0e..=0x1f))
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

    #[test]
    fn utf16_is_text_only_behind_its_mark() {
        let text = "\u{feff}\r\n# modèle 🧊\r\nnode { name: 'x' }";
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = text.encode_utf16().flat_map(unit).collect();
            // A head may end inside a character.
            assert!(looks_like_text(&bytes) && looks_like_text(&bytes[..11]));
            assert!(!looks_like_text(&bytes[2..]));
        }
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
