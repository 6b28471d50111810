//! Which ops hand on a ref variable's buffer. `oracle/views.py` asks TensorFlow the same.

use graphfrost::{ErrorKind, OptOptions, opt};

use crate::scratch::Scratch;

/// Whether a write between `op` of a 4 by `width` variable and its use is refused.
fn shares(width: usize, op: &str, constants: &[&[i32]], attrs: &str) -> bool {
    const T: &str = "attr { key: 'T' value { type: DT_FLOAT } }";
    const DTYPE: &str = "attr { key: 'dtype' value { type: DT_FLOAT } }";
    let mut graph = format!(
        "node {{ name: 'x' op: 'Placeholder' {DTYPE} }}
         node {{ name: 'v' op: 'VariableV2' {DTYPE}
                 attr {{ key: 'shape' value {{ shape {{ dim {{ size: 4 }} dim {{ size: {width} }} }} }} }} }}
         node {{ name: 'write' op: 'Assign' input: ['v', 'x', '^old'] {T} }}
         node {{ name: 'y' op: 'Neg' input: ['old', '^write'] {T} }}"
    );
    let mut inputs = vec!["v".to_owned()];
    for (index, values) in constants.iter().enumerate() {
        let len = values.len();
        graph += &format!(
            "node {{ name: 'c{index}' op: 'Const' attr {{ key: 'dtype' value {{ type: DT_INT32 }} }}
               attr {{ key: 'value' value {{ tensor {{
                 dtype: DT_INT32 tensor_shape {{ dim {{ size: {len} }} }} int_val: {values:?} }} }} }} }}"
        );
        inputs.insert(if op == "Split" { 0 } else { inputs.len() }, format!("c{index}"));
    }
    graph += &format!("node {{ name: 'old' op: '{op}' input: {inputs:?} {T} {attrs} }}");
    let folder = Scratch::empty();
    let outcome =
        opt(folder.write("graph.pbtxt", graph), "convert-ref-variables", &OptOptions::new());
    outcome.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Refused, "{error}")).is_err()
}

#[test]
fn a_slice_shares_whole_rows_that_are_aligned() {
    assert!(shares(3, "Slice", &[&[0, 0], &[-1, 3]], ""));
    assert!(shares(16, "Slice", &[&[1, 0], &[2, -1]], ""));
    assert!(!shares(3, "Slice", &[&[1, 0], &[2, -1]], ""));
    assert!(!shares(16, "Slice", &[&[0, 0], &[4, 8]], ""));
    assert!(shares(16, "StridedSlice", &[&[1], &[3], &[1]], ""));
    assert!(!shares(16, "StridedSlice", &[&[0], &[4], &[2]], ""));
}

#[test]
fn a_split_shares_only_along_the_first_axis() {
    const INT32_SIZES: &str = "attr { key: 'Tlen' value { type: DT_INT32 } }";
    let two = "attr { key: 'num_split' value { i: 2 } }";
    assert!(shares(16, "Split", &[&[0]], two));
    assert!(shares(16, "SplitV", &[&[1, 3], &[-2]], &format!("{two} {INT32_SIZES}")));
    assert!(!shares(16, "Split", &[&[1]], two));
    assert!(shares(16, "Unpack", &[], "attr { key: 'num' value { i: 4 } }"));
}

#[test]
fn an_op_that_moves_no_element_shares() {
    assert!(shares(1, "Transpose", &[&[1, 0]], ""));
    assert!(!shares(2, "Transpose", &[&[1, 0]], ""));
    assert!(shares(1, "Sum", &[&[1]], ""));
    assert!(!shares(2, "Sum", &[&[1]], ""));
    assert!(shares(2, "Tile", &[&[1, 1]], ""));
    assert!(!shares(2, "Tile", &[&[1, 2]], ""));
}
