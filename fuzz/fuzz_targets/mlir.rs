//! What a sound module prints parses again, and after that first trip its text no longer changes.

#![no_main]

use std::path::Path;

use graphfrost_ir::verify;
use graphfrost_mlir::{PrintOptions, parse, parse_splits, print};

fn reprint(text: &str) -> String {
    let module = parse(text.as_bytes(), Path::new("printed"))
        .unwrap_or_else(|error| panic!("what was printed does not parse: {error}"));
    print(&module, &PrintOptions::default()).expect("what was printed prints again")
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let modules = parse_splits(data, Path::new("fuzz")).unwrap_or_default();
    for module in modules.iter().filter(|module| verify::check(module).is_ok()) {
        let Ok(printed) = print(module, &PrintOptions::default()) else { continue };
        let once = reprint(&printed);
        assert_eq!(reprint(&once), once);
    }
});
