//! The ops that parse serialized `tf.Example`s. They name their results alike, as in
//! `context_sparse_values`, and so one rule serves them all.

use graphfrost_ir::{Node, Shape, signature};
use graphfrost_proto::ops;

use crate::Row;
use crate::Trait::ParsesExamples;
use crate::infer::{Fact, Inference, Inferred, OrStop};

pub const ROWS: &[Row] = &[Row::of(
    "ParseExample ParseExampleV2 ParseSequenceExample ParseSequenceExampleV2 ParseSingleExample \
     ParseSingleSequenceExample",
)
.with(&[ParsesExamples])
.facts(shapes)];

/// What one result of a parser holds.
pub struct ParsedTensor {
    /// Its group of features, as in `dense` or `context_sparse`. `GROUP_keys` has their keys.
    pub group: &'static str,
    /// The index of its feature in that group.
    pub feature: usize,
    /// As in `values` or `indices`.
    pub part: &'static str,
}

/// Describes each of the `count` results of a node that [`ParsesExamples`].
pub fn parsed_tensors(node: &Node, count: usize) -> Option<Vec<ParsedTensor>> {
    let def = ops::builtin(&node.op)?;
    let ranges = signature::actual_ranges(def, &def.output_arg, &node.attrs, count)?;
    let mut tensors = Vec::new();
    for (arg, range) in def.output_arg.iter().zip(ranges) {
        let (group, part) = arg.name.rsplit_once('_')?;
        let group = group.trim_end_matches("_row").trim_end_matches("_outer");
        let group = group.trim_end_matches("_inner");
        tensors.extend((0..range.len()).map(|feature| ParsedTensor { group, feature, part }));
    }
    Some(tensors)
}

fn shapes(op: &Inference) -> Inferred<Vec<Fact>> {
    let batch = match op.op() {
        "ParseSingleExample" | "ParseSingleSequenceExample" => Vec::new(),
        "ParseExample" | "ParseSequenceExample" => vec![-1],
        _ => op["serialized"].dims()?.to_vec(),
    };
    let shape = |ParsedTensor { group, feature, part }| {
        let steps: &[i64] = if group.starts_with("feature_list") { &[-1] } else { &[] };
        let sparse_rank = (batch.len() + steps.len() + 1) as i64;
        let dims = match part {
            "values" if group.ends_with("dense") => {
                let declared = op.attrs().get(&format!("{group}_shapes"))?.as_shapes()?;
                [&batch, steps, declared.get(feature)?.dims()?].concat()
            }
            "lengths" => batch.clone(),
            "indices" => vec![-1, sparse_rank],
            "shapes" => vec![sparse_rank],
            _ => vec![-1],
        };
        Some(Shape::of(dims))
    };
    let tensors = parsed_tensors(op.node(), op.results.count).known()?;
    Ok(tensors.into_iter().map(|it| Fact::shaped(shape(it).unwrap_or_default())).collect())
}
