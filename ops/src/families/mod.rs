//! The rows, a file for each family of ops. A file has its ops' shape rules and kernels too.

mod control;
mod elementwise;
mod examples;
mod images;
mod indexing;
mod joining;
mod lists;
mod making;
mod normalization;
mod outside;
mod pipelines;
mod products;
mod quantization;
mod random;
mod reductions;
mod shapes;
mod slicing;
#[cfg(test)]
mod sweep;
mod tables;
#[cfg(test)]
mod tests;
mod variables;

use graphfrost_ir::Shape;

use crate::Row;
use crate::geometry::{self, Dims};
use crate::infer::{Fact, Inference, Inferred, OrStop};

pub use examples::{ParsedTensor, parsed_tensors};

/// Each family's title and rows.
pub const ALL: &[(&str, &[Row])] = &[
    ("Identities and control flow", control::ROWS),
    ("Element by element", elementwise::ROWS),
    ("Parsing examples", examples::ROWS),
    ("Windows over images", images::ROWS),
    ("Indexing", indexing::ROWS),
    ("Joining and splitting", joining::ROWS),
    ("Lists", lists::ROWS),
    ("Making tensors", making::ROWS),
    ("Normalisation", normalization::ROWS),
    ("Files, the network and code", outside::ROWS),
    ("Input pipelines", pipelines::ROWS),
    ("Products", products::ROWS),
    ("Quantisation", quantization::ROWS),
    ("Random numbers", random::ROWS),
    ("Reductions", reductions::ROWS),
    ("Shapes", shapes::ROWS),
    ("Slicing and rearranging", slicing::ROWS),
    ("Tables", tables::ROWS),
    ("Variables", variables::ROWS),
];

const NO_SUCH_AXIS: &str = "an axis is out of range";

/// The shape rule of an op whose result has the shape of its first operand.
fn unchanged(op: &Inference) -> Inferred<Dims> {
    Ok(op.first().dims()?.to_vec())
}

/// The shape rule of an op that broadcasts all its operands.
fn broadcast(op: &Inference) -> Inferred<Dims> {
    let mut dims = Dims::new();
    for operand in op.operands() {
        dims = geometry::broadcast(&dims, operand.dims()?).or_clash("they do not broadcast")?;
    }
    Ok(dims)
}

/// The shape of operands that must all have the same one.
fn common_shape(operands: &[&Fact]) -> Inferred<Shape> {
    let common = operands.iter().try_fold(Shape::UNKNOWN, |each, part| each.refine(&part.shape));
    common.or_clash("their shapes must be equal")
}
