//! Graphs that are large enough for two threads to read them.

use std::fs;

use graphfrost_proto::tf::attr_value::Value;
use graphfrost_proto::{Message, tf};

use crate::scratch::Scratch;
use crate::support::{CommandOutput, run};

const NODES: usize = 20_000;

/// Known and unknown ops, with inputs from just before, from far ahead and from the same place.
fn graph() -> tf::GraphDef {
    let node = |index: usize| {
        let name = |index: usize| format!("a/name/too/long/to/be/held/in/place/{}", index % NODES);
        let (op, port) = if index.is_multiple_of(2) { ("Custom", "") } else { ("Neg", ":3") };
        let mut node = tf::NodeDef {
            name: name(index),
            op: op.into(),
            input: vec![name(index + NODES - 1) + port, format!("^{}", name(index + 7_001))],
            ..Default::default()
        };
        node.attr.insert("T".into(), dtype(1));
        node.attr.insert("_own".into(), tf::AttrValue { value: Some(Value::I(index as i64 / 3)) });
        node
    };
    tf::GraphDef { node: (0..NODES).map(node).collect(), ..Default::default() }
}

fn dtype(number: i32) -> tf::AttrValue {
    tf::AttrValue { value: Some(Value::Type(number)) }
}

fn convert(graph: &tf::GraphDef) -> (CommandOutput, Option<Vec<u8>>) {
    let folder = Scratch::empty();
    let (model, out) = (folder.write("in.pb", graph.encode_to_vec()), folder.path("out.pb"));
    (run(&[&"convert", &model, &"-o", &out]), fs::read(out).ok())
}

#[test]
fn it_comes_back_byte_for_byte() {
    let graph = graph();
    assert!(convert(&graph).1 == Some(graph.encode_to_vec()));
}

#[test]
fn the_first_of_several_faults_is_named_whichever_thread_reads_it() {
    for first in [100, 6_000, 9_000] {
        let (mut odd, mut broken) = (graph(), graph());
        for index in (first..NODES).step_by(2_500) {
            odd.node[index].attr.insert("T".into(), dtype(101));
            broken.node[index].op = "$return".into();
        }
        convert(&odd).0.exits(0).says(&format!("/{first}\""));
        convert(&broken).0.exits(2).says(&format!("/{first}\""));
    }
}
