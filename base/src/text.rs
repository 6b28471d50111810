//! The one place where the bytes of a file become text.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// The text that `bytes` hold, which may be only the head of a file.
///
/// A byte order mark is dropped, and UTF-16 behind one becomes UTF-8. Other bytes stay as they are,
/// UTF-8 or not, since a string literal may hold any.
pub fn decode_text(bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(bytes.len());
    decode_into(bytes, &mut text).expect("reading a slice cannot fail");
    text
}

pub(crate) fn decode_into(bytes: impl Read, text: &mut Vec<u8>) -> io::Result<usize> {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes)
        .read_to_end(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::InputFile;

    #[test]
    fn every_encoding_gives_the_same_text() {
        // Longer than the decoder's buffer.
        let text = "\r\n# modèle 🧊\r\nnode { name: 'x' }".repeat(1000);
        let marked = format!("\u{feff}{text}");
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
        let encodings: [Vec<u8>; 4] = [
            text.clone().into(),
            marked.clone().into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ];
        for bytes in encodings {
            assert!(decode_text(&bytes) == text.as_bytes());
            assert!(InputFile::from_bytes("a", bytes).read_text().unwrap() == text.as_bytes());
        }
    }

    #[test]
    fn bytes_that_are_not_utf8_stay() {
        assert_eq!(decode_text(b"s: '\xff\0\xe9'"), b"s: '\xff\0\xe9'");
        assert_eq!(decode_text(b"\xef\xbb\xbfs: '\xff\0\xe9'"), b"s: '\xff\0\xe9'");
    }
}
