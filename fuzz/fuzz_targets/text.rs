//! Whatever parses is a sound message, and its printed text parses to a message that prints alike.

#![no_main]

use graphfrost_proto::text::{self, Root};
use graphfrost_proto::wire::FieldReader;

fn print(wire: &[u8], root: Root) -> Vec<u8> {
    let mut printed = Vec::new();
    let lost = text::print(wire, root, &mut printed).expect("what was parsed prints");
    assert_eq!(lost.unknown_fields, 0);
    printed
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let source = graphfrost_base::decode_text(data);
    let root = text::guess_root(&source).unwrap_or(Root::CheckpointState);
    let Ok(wire) = text::parse(&source, root) else { return };
    text::check(FieldReader::new(&wire), root).expect("the parser writes sound messages");
    let printed = print(&wire, root);
    let again = text::parse(&printed, root).expect("what was printed parses");
    assert!(print(&again, root) == printed);
});
