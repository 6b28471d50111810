//! MLIR text over the fixtures and the file tests' inputs, whole and damaged.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use graphfrost::{ConvertOptions, ErrorKind, OptOptions, convert, opt};
use graphfrost_base::Result;
use graphfrost_ir::verify;
use graphfrost_mlir::{PrintOptions, looks_like_mlir, parse, print};
use walkdir::WalkDir;

use crate::support::{fixture, run};

fn files_ending(folder: PathBuf, endings: &[&str]) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().into_path()).collect();
    paths.retain(|path| endings.iter().any(|ending| path.to_string_lossy().ends_with(ending)));
    assert!(paths.len() > 10);
    paths
}

fn reprinted(text: impl AsRef<[u8]>) -> Result<String> {
    let module = parse(text.as_ref(), Path::new("test.mlir"))?;
    verify::check(&module)?;
    print(&module, &PrintOptions::default())
}

/// One trip adds the attributes that types imply. After that, nothing may change.
#[track_caller]
fn assert_settles(text: &str, about: impl std::fmt::Debug) {
    let once = reprinted(text).unwrap_or_else(|error| panic!("{about:?}: {error}\n{text}"));
    assert_eq!(reprinted(&once).unwrap(), once, "{about:?}");
}

#[test]
fn each_fixture_is_the_same_graph_after_a_trip() {
    let folder = tempfile::tempdir().unwrap();
    let [graph, text] = ["graph.pb", "graph.mlir"].map(|name| folder.path().join(name));
    for model in files_ending(fixture(""), &["saved_model.pb", ".meta"]) {
        convert(&model, &graph, &ConvertOptions::new().graph_only(true)).unwrap();
        convert(&model, &text, &ConvertOptions::new()).unwrap();
        run(&[&"diff", &graph, &text]).exits(0);
        assert_settles(&opt(&model, "", &OptOptions::new()).unwrap().text, model);
    }
}

#[test]
fn damaged_text_is_refused_or_settles() {
    let samples = files_ending(fixture("../tests/mlir"), &[".mlir"]);
    let (mut rng, mut accepted) = (Rng::with_seed(4), 0);
    for path in samples.iter().cycle().take(5_000) {
        let mut text = fs::read(path).unwrap();
        let (at, from) = (rng.usize(..text.len()), rng.usize(..text.len()));
        let piece = text[from..text.len().min(from + rng.usize(..12))].to_vec();
        text.splice(at..text.len().min(at + rng.usize(..6)), piece);
        if let Ok(printed) = reprinted(&text) {
            assert_settles(&printed, String::from_utf8_lossy(&text));
            accepted += 1;
        }
    }
    assert!(accepted > 200, "only {accepted} were accepted");
}

#[test]
fn what_could_not_be_read_back_is_refused() {
    let op =
        |attrs: &str| format!("func.func @f() {{ \"tf.X\"() {{{attrs}}} : () -> ()\nreturn }}");
    let function =
        |attrs: &str| format!("func.func @f(%a: i1) attributes {{{attrs}}} {{ return }}");
    for (text, cause) in [
        (op("\"$callee\" = @f"), "\"$callee\" is reserved"),
        (function("\"tf.$sym_name\" = 1"), "\"tf.$sym_name\" is reserved"),
        (op("f = #tf_type.func<@f, {T = 1}>, f.T = {a}"), "both be written \"f.T\""),
        (function("tf.entry_function = {inputs = \" tfshape$\"}"), "starts with tfshape$"),
        ("#a.b = 1".to_owned(), "#a.b cannot be an alias"),
        ("func.func @f(%a: () -> i1) { return }".to_owned(), "a value cannot be a function"),
    ] {
        let error = reprinted(&text).unwrap_err();
        assert!(error.message().contains(cause), "{text}: {error}");
    }
}

#[test]
fn every_float_keeps_its_bits() {
    let mut rng = Rng::with_seed(9);
    for (element, width) in [("f16", 2), ("bf16", 2), ("f32", 4), ("f64", 8), ("f8E5M2", 1)] {
        for _ in 0..20 {
            let hex: String = (0..100 * width).map(|_| format!("{:02X}", rng.u8(..))).collect();
            let text = format!(
                "module attributes {{a.b = dense<\"0x{hex}\"> : tensor<100x{element}>}} {{}}"
            );
            let [before, after] = [reprinted(&text).unwrap(), text].map(|text| {
                let module = parse(text.as_bytes(), Path::new("test.mlir")).unwrap();
                module.attrs.get("a.b").unwrap().to_tensor().unwrap()
            });
            assert!(before.same_contents(&after).unwrap(), "{element}: {hex}");
        }
    }
}

#[test]
fn nesting_and_growth_are_limited() {
    let chain = |length, next: fn(usize) -> String| {
        (0..length)
            .map(|n| format!("#a{} = {}\n", n + 1, next(n)))
            .fold("#a0 = 1\n".to_owned(), |a, b| a + &b)
    };
    for text in [
        format!("#a = {}", "[".repeat(100_000)),
        format!("!a = {}", "tensor<!tf_type.variant<".repeat(100_000)),
        format!("func.func @f() {{ {}", "\"a.b\"() ({".repeat(100_000)),
        chain(10_000, |n| format!("[#a{n}]")),
        chain(90, |n| format!("[#a{n}, #a{n}]")),
        "func.func @f() { tf_executor._SwitchN of 4000000000 : f32 }".to_owned(),
    ] {
        assert_eq!(reprinted(&text).unwrap_err().kind(), ErrorKind::Limit, "{}", &text[..40]);
    }
}

#[test]
fn any_line_ending_closes_a_comment() {
    let text = "// a\nfunc.func @f() { // b\nreturn\n}";
    for ending in ["\r\n", "\r"] {
        assert_eq!(reprinted(text.replace('\n', ending)).unwrap(), reprinted(text).unwrap());
    }
}

#[test]
fn mlir_is_told_from_the_text_format() {
    for mlir in ["module {", "// a\r\nfunc @f", "#loc1 = loc(", "!t = f32", "\"builtin.module\"()"]
    {
        assert!(looks_like_mlir(mlir.as_bytes()), "{mlir}");
    }
    for other in ["node {", "# a = b\nnode {", "#comment\nnode {", "// a\nnode {", "function {", ""]
    {
        assert!(!looks_like_mlir(other.as_bytes()), "{other}");
    }
}

#[test]
fn the_users_python_line_shows_in_errors_and_in_text() {
    let (model, folder) = (fixture("debug-info/model"), tempfile::tempdir().unwrap());
    let [text, out] = ["model.mlir", "out.pb"].map(|name| folder.path().join(name));
    run(&[&"opt", &model, &"-o", &text]).exits(0);
    let chain = r#"callsite("accumulate"("fixtures/traced.py":12:"#;
    assert!(fs::read_to_string(&text).unwrap().contains(chain));
    for input in [model, text] {
        run(&[&"freeze", &input, &"-o", &out]).exits(2).says("traced.py:12, in accumulate");
    }
}

#[test]
fn freeze_shows_its_passes_at_work() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.pb");
    run(&[&"freeze", &fixture("dense/model"), &"-o", &out, &"--print-after-all"])
        .exits(0)
        .says("IR Dump After freeze-global-tensors")
        .says("\"tf_saved_model.global_tensor\"()");
}

#[test]
fn the_list_has_both_names_of_a_pass_and_its_options() {
    let list = run(&[&"opt", &"--list"]).exits(0).stdout;
    assert!(list.contains("freeze-global-tensors (tf-saved-model-freeze-global-tensors)"));
    assert!(list.contains("{allow-mutable-tensors}"));
}
