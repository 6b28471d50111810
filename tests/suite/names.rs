//! Holds the names of ops, operands and attributes in the source to TensorFlow's table of ops, so
//! that a misspelt one cannot wait for the model that has it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use graphfrost_proto::ops;
use graphfrost_proto::tf::OpDef;
use regex::Regex;

const FOLDERS: [&str; 7] = [
    "ops/src",
    "passes/src",
    "translate/src",
    "import/src/load",
    "src/verify",
    "src/inspect",
    "src/diff",
];

/// Capitalised words in the source's strings that are not in TensorFlow's table of ops.
const NOT_OPS: &str = "CaseRegion IfRegion WhileRegion Yield _XlaMustCompile TensorScatter \
    False True NaN Initializer GraphDef MetaGraph SavedModel TensorValues \
    SentencepieceTokenizeOp VariablesFormatState \
    OpenCV OpenVINO TensorFlow Lite";

/// Each file's path and its code, without comments and tests.
fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries = FOLDERS.iter().flat_map(|folder| walkdir::WalkDir::new(root.join(folder)));
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|ending| ending == "rs"));
    let read = |path: std::path::PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code = Vec::from_iter(code.filter(|line| !line.trim_start().starts_with("//")));
        (path.strip_prefix(root).unwrap().display().to_string(), code.join("\n"))
    };
    paths.filter(|path| !path.ends_with("tests.rs")).map(read).collect()
}

/// Requires that each word which `pattern` captures in the sources is `known`.
fn check(pattern: &str, known: impl Fn(&str) -> bool) {
    let (pattern, mut count, mut unknown) = (Regex::new(pattern).unwrap(), 0, BTreeSet::new());
    for (path, code) in sources() {
        for found in pattern.captures_iter(&code) {
            count += 1;
            for name in found[1].split([' ', '\n', '\\']).filter(|it| !it.is_empty() && !known(it))
            {
                unknown.insert(format!("{path}: {name}"));
            }
        }
    }
    assert!(count > 50, "the pattern no longer finds the names");
    assert!(unknown.is_empty(), "{unknown:#?}");
}

fn names_in(part: fn(&'static OpDef) -> Vec<&'static str>) -> BTreeSet<&'static str> {
    ops::names().filter_map(ops::builtin).flat_map(part).collect()
}

fn attributes() -> BTreeSet<&'static str> {
    names_in(|def| def.attr.iter().map(|attr| &*attr.name).collect())
}

#[test]
fn each_op_is_in_the_op_table() {
    // Some code looks for a part of an op's name, or strips that part and matches the rest.
    let search = r#"(?:starts_with|ends_with|contains|strip_prefix|strip_suffix|replace)\("(\w+)""#;
    let (search, sources) = (Regex::new(search).unwrap(), sources());
    let found = sources.iter().flat_map(|(_, code)| search.captures_iter(code));
    let parts = BTreeSet::from_iter(found.map(|found| found[1].to_owned()));
    let attributes = attributes();
    check(r#""((?:_?[A-Z][a-z]\w*[ \n\\]*)+)""#, |word| {
        ops::builtin(word).is_some()
            || (parts.contains(word) && ops::names().any(|op| op.contains(word)))
            || parts.iter().any(|start| ops::builtin(&format!("{start}{word}")).is_some())
            || attributes.contains(word)
            || graphfrost_ops::FAMILIES.iter().any(|&(title, _)| title == word)
            || graphfrost_translate::ops_by_family().any(|(title, _)| title == word)
            || NOT_OPS.split_whitespace().any(|listed| listed == word)
    });
}

#[test]
fn each_operand_is_in_the_op_table() {
    let known = names_in(|def| def.input_arg.iter().map(|arg| &*arg.name).collect());
    let methods = "operand|has_operand|set_operand|position|list|input|optional|integers|dims";
    check(&format!(r#"(?:[\w)]\[|\b(?:{methods})\((?:\w+, )?)"(\w+)"[\]),]"#), |name| {
        known.contains(name)
    });
}

#[test]
fn each_attribute_is_in_the_op_table() {
    let known = attributes();
    let reads = r"\.(?:flag|bool|ints?|int_attr|float|str|dtype|shape|attr|has_attr|with_attr)";
    // TensorFlow's internal attributes start with an underscore, and are in no op's definition.
    check(&format!(r#"(?:\w+{reads}|\){reads}|attrs\.(?:get|set))\("([a-zA-Z]\w*)""#), |name| {
        known.contains(name) || is_option_of_a_pass(name)
    });
}

fn is_option_of_a_pass(name: &str) -> bool {
    let mut options = graphfrost_passes::registry::PASSES.iter().flat_map(|pass| pass.options);
    options.any(|&(option, _)| option == name)
}
