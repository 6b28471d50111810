//! The shapes of matrix and tensor products.

use graphfrost_base::HashMap;

use super::geometry::{self, Dims};
use super::site::{Inferred, OrStop, Site};

pub fn matrix(site: &Site) -> Inferred<Dims> {
    let is_plain = site.op() == "MatMul";
    let side = |index: usize, flags: [&str; 2]| {
        let mut batch = if is_plain { site.ranked(index, 2)? } else { site.dims(index)?.to_vec() };
        let (columns, rows) = (batch.pop().valid()?, batch.pop().valid()?);
        let is_transposed = flags.iter().any(|flag| site.attrs().flag(flag));
        Ok(if is_transposed { (batch, columns, rows) } else { (batch, rows, columns) })
    };
    let (left, rows, inner) = side(0, ["transpose_a", "adj_x"])?;
    let (right, other_inner, columns) = side(1, ["transpose_b", "adj_y"])?;
    geometry::unify(inner, other_inner).valid()?;
    Ok([geometry::broadcast(&left, &right).valid()?, vec![rows, columns]].concat())
}

pub fn einsum(site: &Site) -> Inferred<Dims> {
    let (inputs, output) =
        site.attrs().str("equation").and_then(|text| text.split_once("->")).known()?;
    let (mut sizes, mut batch) = (HashMap::<u8, i64>::default(), Dims::new());
    for (index, labels) in inputs.split(',').enumerate() {
        let (before, after) = labels.split_once("...").unwrap_or((labels, ""));
        let dims = site.dims(index)?;
        let unlabelled = dims.len().checked_sub(before.len() + after.len()).valid()?;
        let (head, rest) = dims.split_at(before.len());
        let (middle, tail) = rest.split_at(unlabelled);
        batch = geometry::broadcast(&batch, middle).valid()?;
        for (label, &size) in before.bytes().chain(after.bytes()).zip(head.iter().chain(tail)) {
            let known = sizes.entry(label).or_insert(size);
            *known = geometry::unify(*known, size).valid()?;
        }
    }
    let (before, after) = output.split_once("...").unwrap_or((output, ""));
    let sized = |labels: &str| {
        labels.bytes().map(|label| sizes.get(&label).copied()).collect::<Option<Dims>>()
    };
    (batch.is_empty() || output.contains("...")).then_some(()).known()?;
    Ok([sized(before).known()?, batch, sized(after).known()?].concat())
}
