//! Text files as editors on Windows save them.

use std::fs;

use crate::support::run;

#[test]
fn utf16_is_read_behind_its_mark_and_refused_without() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("graph.pbtxt", "node { name: 'é🧊' op: 'NoOp' }\r\n"),
        ("graph.mlir", "// é🧊\r\nfunc.func @main() {\r\n  func.return\r\n}\r\n"),
    ] {
        let path = folder.path().join(name);
        let print = |bytes: &[u8]| {
            fs::write(&path, bytes).unwrap();
            run(&[&"opt", &path])
        };
        let expected = print(text.as_bytes()).exits(0).stdout;
        let marked = format!("\u{feff}{text}");
        let little: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<_> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [marked.as_bytes(), &little, &big] {
            assert_eq!(print(bytes).exits(0).stdout, expected);
        }
        print(&little[2..]).exits(2).says("UTF-16 with a byte order mark");
        print(&big[2..]).exits(2);
    }
}
