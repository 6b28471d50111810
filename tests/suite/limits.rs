//! Past a limit the refusal is quick, and the manual lists every limit.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use graphfrost::{ErrorKind, FreezeOptions, freeze};
use graphfrost_base::limits;
use graphfrost_proto::wire::put_header;
use graphfrost_proto::{Message, tf};

use crate::scratch::Scratch;

const X: &str =
    "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }";

fn outcome(graph: &str) -> Result<usize, ErrorKind> {
    let folder = tempfile::tempdir().unwrap();
    let (model, out) = (folder.path().join("graph.pbtxt"), folder.path().join("frozen.pb"));
    fs::write(&model, format!("{X} {graph}")).unwrap();
    let report = freeze(model, &out, &FreezeOptions::new().outputs(["y"]));
    assert_eq!(report.is_ok(), out.exists());
    report.map(|report| report.nodes).map_err(|error| error.kind())
}

/// A graph that calls `f0`, where each of `depth` functions calls the next `width` times in a row.
fn calls(depth: usize, width: usize) -> String {
    let mut text = "node { name: 'y' op: 'f0' input: 'x' } library {".to_owned();
    for level in 0..depth {
        let ends = "input_arg { name: 'a' type: DT_FLOAT } output_arg { name: 'y' type: DT_FLOAT }";
        write!(text, "function {{ signature {{ name: 'f{level}' {ends} }}").unwrap();
        let op = if level + 1 < depth {
            format!("'f{}'", level + 1)
        } else {
            "'Neg' attr { key: 'T' value { type: DT_FLOAT } }".to_owned()
        };
        let mut last = "a".to_owned();
        for index in 0..width {
            write!(text, "node_def {{ name: 'n{index}' input: '{last}' op: {op} }}").unwrap();
            last = format!("n{index}:y:0");
        }
        write!(text, "ret {{ key: 'y' value: '{last}' }} }}").unwrap();
    }
    text + "}"
}

#[test]
fn calls_that_double_at_each_level_are_refused_before_any_is_inlined() {
    assert_eq!(outcome(&calls(3, 2)), Ok(10));
    assert_eq!(outcome(&calls(80, 2)), Err(ErrorKind::Limit));
}

#[test]
fn calls_may_nest_up_to_the_limit() {
    assert_eq!(outcome(&calls(limits::CALL_DEPTH - 1, 1)), Ok(3));
    assert_eq!(outcome(&calls(limits::CALL_DEPTH + 1, 1)), Err(ErrorKind::Limit));
}

fn ones(dims: &[u64]) -> String {
    let shape: String = dims.iter().map(|size| format!("dim {{ size: {size} }}")).collect();
    let value = format!("tensor {{ dtype: DT_FLOAT tensor_shape {{ {shape} }} float_val: 1 }}");
    format!(
        "node {{ name: 'y' op: 'Const' attr {{ key: 'dtype' value {{ type: DT_FLOAT }} }} attr {{ key: 'value' value {{ {value} }} }} }}"
    )
}

#[test]
fn a_repeated_value_is_never_expanded() {
    assert_eq!(outcome(&ones(&[limits::TENSOR_ELEMENTS])), Ok(1));
    assert_eq!(outcome(&ones(&[limits::TENSOR_ELEMENTS, 2])), Err(ErrorKind::Limit));
}

#[test]
fn a_tensor_may_not_have_too_many_dimensions() {
    assert_eq!(outcome(&ones(&[1; limits::RANK])), Ok(1));
    assert_eq!(outcome(&ones(&[1; limits::RANK + 1])), Err(ErrorKind::Limit));
}

#[test]
fn messages_may_not_nest_too_deeply() {
    let nested = "attr { key: 'f' value { func { ".repeat(limits::NESTING);
    assert_eq!(outcome(&format!("node {{ name: 'y' op: 'NoOp' {nested}")), Err(ErrorKind::Limit));
}

#[test]
fn the_manual_lists_every_limit() {
    let read = |path| fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
    let (source, manual) = (read("base/src/limits.rs"), read("docs/limits.md"));
    let names: Vec<_> = source
        .lines()
        .filter_map(|line| line.strip_prefix("pub const ")?.split(':').next())
        .collect();
    let (manual, _) = manual.split_once("## Errors").unwrap();
    assert_eq!(manual.lines().filter(|line| line.starts_with("| `")).count(), names.len());
    for name in names {
        assert!(manual.contains(&format!("| `{name}` |")), "{name} is not in docs/limits.md");
    }
}

#[test]
fn whole_lists_cannot_multiply_into_more_inputs_than_the_file_accounts_for() {
    let graph = |users: usize| {
        let float = "attr { key: 'T' value { type: DT_FLOAT } }";
        let user =
            |index| format!("node_def {{ name: 'u{index}' op: 'Use' input: 'parts:output' }}");
        format!(
            "node {{ name: 'y' op: 'Neg' input: 'x' {float} }} library {{ function {{
               signature {{ name: 'f' input_arg {{ name: 'a' type: DT_FLOAT }} }}
               node_def {{ name: 'parts' op: 'Unpack' input: 'a' {float}
                           attr {{ key: 'num' value {{ i: 100000 }} }} }}
               {} }} }}",
            (0..users).map(user).collect::<String>()
        )
    };
    assert_eq!(outcome(&graph(2)), Ok(2));
    assert_eq!(outcome(&graph(1000)), Err(ErrorKind::Limit));
}

/// The file is sparse, and none of its tensor is read.
#[test]
fn text_that_would_pass_the_limit_is_refused_at_once() {
    const CONTENT: u64 = 3 << 29;
    let dim = vec![tf::tensor_shape_proto::Dim { size: CONTENT as i64, ..Default::default() }];
    let mut tensor = tf::TensorProto {
        dtype: tf::DataType::DtUint8.into(),
        tensor_shape: Some(tf::TensorShapeProto { dim, ..Default::default() }),
        ..Default::default()
    }
    .encode_to_vec();
    // Field 4 is `tensor_content`, whose bytes are the hole at the end of the file.
    put_header(&mut tensor, 4, CONTENT);
    // The messages around the tensor, from the inside: the attribute's value, its entry, the node
    // and the graph. Each has its earlier fields, and the number of the field that holds the rest.
    let levels = [(&b""[..], 8), (b"\x0a\x05value", 2), (b"\x0a\x01y\x12\x05Const", 5), (b"", 1)];
    let head = levels.into_iter().fold(tensor, |inner, (before, number)| {
        let mut outer = before.to_vec();
        put_header(&mut outer, number, inner.len() as u64 + CONTENT);
        [outer, inner].concat()
    });
    let scratch = Scratch::empty();
    let (model, out) = (scratch.write("g.pb", &head), scratch.path("g.mlir"));
    let file = fs::File::options().write(true).open(&model).unwrap();
    file.set_len(head.len() as u64 + CONTENT).unwrap();
    let error = graphfrost::convert(model, &out, &Default::default()).unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains("as text"), "{error}");
    assert!(!out.exists());
}
