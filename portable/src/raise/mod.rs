//! Finds the patterns that layers are saved as, and puts one op in the place of each.

mod activations;
mod counted;
mod gates;
mod linear;
mod matching;
mod normalization;
mod recurrent;
mod windows;

use counted::CountedLoop;
use graphfrost_base::Result;

use crate::{Builder, Graph, Value};

pub(crate) use activations::GELU_TANH;

/// Gives another value that equals the one it is given, if that is the end of its pattern.
type Pattern = fn(&mut Builder, Value) -> Result<Option<Value>>;

const PATTERNS: &[Pattern] = &[
    activations::gelu,
    activations::hard_sigmoid,
    activations::hard_swish,
    normalization::layer_norm,
    normalization::layer_norm_with_folded_mean,
    windows::dilated_conv,
    windows::padded_conv,
    windows::cropped_conv,
    linear::op_between_reshapes,
    linear::epilogue_after_reshape,
];

/// Patterns are looked for in the new graph, so that one may build on another.
pub(crate) fn patterns(graph: &Graph) -> Result<Graph> {
    graph.rewritten(None, &|rewriter, node| {
        let mut results = rewriter.replay(node)?;
        for pattern in PATTERNS {
            results[0] = pattern(&mut rewriter.b, results[0])?.unwrap_or(results[0]);
        }
        Ok(results)
    })
}

/// Makes each counted loop a recurrent layer if it is one, and else a scan.
pub(crate) fn loops(graph: &Graph) -> Result<Graph> {
    let uses = crate::Uses::of(graph);
    graph.rewritten(None, &|rewriter, node| {
        let Some(counted) = CountedLoop::of(graph, &uses, node) else {
            return rewriter.replay(node);
        };
        match recurrent::raise(rewriter, &uses, &counted)? {
            Some(results) => Ok(results),
            None => counted.as_scan(rewriter),
        }
    })
}
