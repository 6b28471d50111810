//! What a sound module prints parses again, and after that first trip its text no longer changes.

#![no_main]

use std::path::Path;

use graphfrost_base::ErrorKind;
use graphfrost_ir::verify;
use graphfrost_mlir::{PrintOptions, parse, parse_splits, print};

/// `None` past a limit: the `module` that printing adds is one more level of nesting.
fn reprint(text: &str) -> Option<String> {
    match parse(text.as_bytes(), Path::new("printed")) {
        Ok(module) => Some(print(&module, &PrintOptions::default()).expect("it prints again")),
        Err(error) if error.kind() == ErrorKind::Limit => None,
        Err(error) => panic!("what was printed does not parse: {error}"),
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let modules = parse_splits(data, Path::new("fuzz")).unwrap_or_default();
    for module in modules.iter().filter(|module| verify::check(module).is_ok()) {
        let Ok(printed) = print(module, &PrintOptions::default()) else { continue };
        let Some(once) = reprint(&printed) else { continue };
        assert_eq!(reprint(&once), Some(once));
    }
});
