//! The ranks that ops ask of their axes, sizes and other small operands.

use std::ops::RangeInclusive;

use super::site::{Inferred, Site, Stop};

const SCALAR: RangeInclusive<usize> = 0..=0;
const VECTOR: RangeInclusive<usize> = 1..=1;
const MATRIX: RangeInclusive<usize> = 2..=2;
const AXES: RangeInclusive<usize> = 0..=1;

/// Fails if an operand is known to have a rank that the op does not take.
pub fn check(site: &Site) -> Inferred<()> {
    let last = site.operands.len().saturating_sub(1);
    let asked: &[(usize, RangeInclusive<usize>)] = match site.op() {
        "Concat" | "Split" => &[(0, SCALAR)],
        "ConcatV2" => &[(last, SCALAR)],
        "ArgMax" | "ArgMin" | "Cumprod" | "Cumsum" | "TopKV2" => &[(1, SCALAR)],
        "GatherV2" => &[(2, SCALAR)],
        "PadV2" => &[(1, MATRIX), (2, SCALAR)],
        "OneHot" => &[(1, SCALAR), (2, SCALAR), (3, SCALAR)],
        "Range" => &[(0, SCALAR), (1, SCALAR), (2, SCALAR)],
        "SplitV" => &[(1, VECTOR), (2, SCALAR)],
        "Fill" => &[(0, VECTOR), (1, SCALAR)],
        "All" | "Any" | "EuclideanNorm" | "Max" | "Mean" | "Min" | "Prod" | "Sum" => &[(1, AXES)],
        "BroadcastTo" | "ReverseV2" | "Tile" | "Transpose" => &[(1, VECTOR)],
        "ResizeArea" | "ResizeBicubic" | "ResizeBilinear" | "ResizeNearestNeighbor" => {
            &[(1, VECTOR)]
        }
        "Slice" => &[(1, VECTOR), (2, VECTOR)],
        "StridedSlice" => &[(1, VECTOR), (2, VECTOR), (3, VECTOR)],
        "MirrorPad" | "Pad" => &[(1, MATRIX)],
        "BatchToSpaceND" | "SpaceToBatchND" => &[(1, VECTOR), (2, MATRIX)],
        _ => &[],
    };
    for (index, ranks) in asked {
        if site.shape(*index)?.rank().is_some_and(|rank| !ranks.contains(&rank)) {
            return Err(Stop::Contradiction);
        }
    }
    Ok(())
}
