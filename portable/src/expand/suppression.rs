//! Non-maximum suppression, as a loop that keeps one more box of every class in each round.

use graphfrost_base::Result;
use graphfrost_ir::DType;

use crate::Size::Known;
use crate::{Builder, Combine, Span, Unary, Value};

const DROPPED: f64 = f64::NEG_INFINITY;

pub fn suppress(b: &mut Builder, operands: &[Value], softness: f32) -> Result<Value> {
    let &[boxes, scores, most, overlap, least] = operands else { unreachable!("the op has five") };
    let sizes = b.sizes(scores);
    let (corners, numbers) =
        (b.insert_axis(boxes, 1).and_then(|it| ordered(b, it))?, b.iota(sizes[2]));
    let above_least = |b: &mut Builder, scores| {
        b.less(least, scores).and_then(|is_above| b.select(is_above, scores, DROPPED))
    };
    let goes_on = |b: &mut Builder, round, open| {
        let is_open = b.less(DROPPED, open).and_then(|flags| b.cast(flags, DType::FLOAT))?;
        let count = b.reduce(Combine::Sum, is_open, &[0, 1, 2], false)?;
        let tests = [b.less(round, most)?, b.less(0.0, count)?];
        b.and(tests[0], tests[1])
    };
    let (first, open) = (b.size_value(Known(0)), above_least(b, scores)?);
    let (starts, kept) = (goes_on(b, first, open)?, b.filled(b.dtype(scores), DROPPED, &sizes)?);
    let last = b.repeat_while(starts, &[first, open, kept], |b, carried| {
        let &[round, open, kept] = carried else { unreachable!("three are carried") };
        let best = b.arg_extreme(open, 2, true);
        let best = b.insert_axis(best, 2)?;
        let is_best = b.equal(best, numbers)?;
        let kept = b.max(kept, open).and_then(|raised| b.select(is_best, raised, kept))?;

        let best_box = b.gather_nd(boxes, best, 1).and_then(|it| b.insert_axis(it, 2))?;
        let shares = ordered(b, best_box).and_then(|best_box| overlaps(b, best_box, corners))?;
        let open = if softness > 0.0 {
            let exponent =
                b.mul(shares, shares).and_then(|it| b.mul(it, -0.5 / f64::from(softness)))?;
            let fallen = b.unary(Unary::Exp, exponent).and_then(|weight| b.mul(open, weight))?;
            above_least(b, fallen)?
        } else {
            b.less(overlap, shares).and_then(|is_covered| b.select(is_covered, DROPPED, open))?
        };
        let (round, open) = (b.add(round, 1.0)?, b.select(is_best, DROPPED, open)?);
        Ok(vec![goes_on(b, round, open)?, round, open, kept])
    })?;
    Ok(last[2])
}

/// The lower corner of each box and then the upper, of whichever two opposite ones are given.
fn ordered(b: &mut Builder, boxes: Value) -> Result<[Value; 2]> {
    let mut corner = |start: i64| b.slice(boxes, &[Span::new(3, start, 2)]);
    let (first, second) = (corner(0)?, corner(2)?);
    Ok([b.min(first, second)?, b.max(first, second)?])
}

/// The share of their union that two boxes have in common. An empty box overlaps none.
fn overlaps(b: &mut Builder, x: [Value; 2], y: [Value; 2]) -> Result<Value> {
    let common = [b.max(x[0], y[0])?, b.min(x[1], y[1])?];
    let mut area = |[lower, upper]: [Value; 2]| {
        let sides = b.sub(upper, lower).and_then(|sides| b.max(sides, 0.0))?;
        b.reduce(Combine::Product, sides, &[3], false)
    };
    let (x, y, common) = (area(x)?, area(y)?, area(common)?);
    let union = b.add(x, y).and_then(|both| b.sub(both, common))?;
    let (share, is_met) = (b.div(common, union)?, b.less(0.0, common)?);
    b.select(is_met, share, 0.0)
}
