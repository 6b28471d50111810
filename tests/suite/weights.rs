//! Folded weights, which are made from those on disk as the output is written.

use std::fs;

use graphfrost_ir::Tensor;
use graphfrost_proto::tf::attr_value::Value;
use graphfrost_proto::{Message, tf};

use crate::scratch::Scratch;
use crate::support::command;

/// More than one tile, and more elements than are ever folded in memory.
const DIMS: [usize; 2] = [1100, 1030];

fn node(name: &str, op: &str, inputs: &[&str], attrs: Vec<(&str, Value)>) -> tf::NodeDef {
    let attr = |(key, value): (&str, Value)| (key.into(), tf::AttrValue { value: Some(value) });
    tf::NodeDef {
        name: name.into(),
        op: op.into(),
        input: inputs.iter().map(|&input| input.into()).collect(),
        attr: attrs.into_iter().map(attr).collect(),
        ..Default::default()
    }
}

fn constant(name: &str, tensor: &Tensor) -> tf::NodeDef {
    let mut encoded = Vec::new();
    tensor.encode(&mut encoded).unwrap();
    let value = Value::Tensor(tf::TensorProto::decode(&*encoded).unwrap());
    node(
        name,
        "Const",
        &[],
        vec![("dtype", Value::Type(tensor.dtype().to_proto())), ("value", value)],
    )
}

#[test]
fn a_large_weight_is_transposed_into_a_file_and_into_a_pipe() {
    let [rows, columns] = DIMS;
    let values = Vec::from_iter(0..(rows * columns) as i32);
    let int32 = |key| vec![(key, Value::Type(tf::DataType::DtInt32.into()))];
    let node = vec![
        node("x", "Placeholder", &[], int32("dtype")),
        constant("w", &Tensor::from_values(&DIMS.map(|size| size as i64), &values).unwrap()),
        constant("order", &Tensor::vector(&[1, 0])),
        node("turned", "Transpose", &["w", "order"], int32("T")),
        node("y", "MatMul", &["x", "turned"], int32("T")),
    ];
    let folder = Scratch::empty();
    let model = folder.write("in.pb", tf::GraphDef { node, ..Default::default() }.encode_to_vec());
    let freeze = |out: &std::path::Path| {
        let flags = ["--outputs", "y", "--optimize", "-o"];
        command().arg("freeze").arg(&model).args(flags).arg(out).output().unwrap()
    };
    assert!(freeze(&folder.path("out.pb")).status.success());
    let written = fs::read(folder.path("out.pb")).unwrap();
    assert!(freeze("-".as_ref()).stdout == written);

    let graph = tf::GraphDef::decode(&*written).unwrap();
    let turned = graph.node.iter().find(|node| node.name == "turned").unwrap();
    let Some(Value::Tensor(tensor)) = &turned.attr["value"].value else { panic!("not folded") };
    let expected = (0..rows * columns).map(|at| values[at % rows * columns + at / rows]);
    assert!(tensor.tensor_content == Vec::from_iter(expected.flat_map(i32::to_le_bytes)));
}
