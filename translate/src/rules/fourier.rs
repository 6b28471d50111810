//! Fourier transforms, and the few ops that make and take apart their complex numbers.
//!
//! A complex tensor is a real one with one more axis, of its two parts. No other rule knows that, so
//! no other op may be given one.

use graphfrost_base::Result;
use graphfrost_ir::Tensor;
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Size, Span, Unary, Value};

use super::Translation::{self, One};
use super::activations::atan2;
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    One("Complex", |b, op| {
        let sizes = b.sum(op["real"], op["imag"]).map(|both| b.sizes(both))?;
        let mut part = |x| b.broadcast(x, &sizes).and_then(|x| b.expand(x, sizes.len()));
        let parts = [part(op["real"])?, part(op["imag"])?];
        b.concat(&parts, sizes.len())
    }),
    One("Real", |b, op| Ok(parts(b, op["input"])?[0])),
    One("Imag", |b, op| Ok(parts(b, op["input"])?[1])),
    One("Angle", |b, op| parts(b, op["input"]).and_then(|[x, y]| atan2(b, y, x))),
    One("ComplexAbs", magnitude),
    One("RFFT RFFT2D", forwards),
    One("IRFFT", backwards),
];

fn parts(b: &mut Builder, z: Value) -> Result<[Value; 2]> {
    let last = b.rank(z) - 1;
    let mut part = |index| {
        let index = b.size_value(Known(index));
        b.gather(z, index, last)
    };
    Ok([part(0)?, part(1)?])
}

/// The larger part is taken out of the root, so that its square cannot overflow or vanish.
fn magnitude(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let [x, y] = b.unary(Unary::Abs, op["x"]).and_then(|lengths| parts(b, lengths))?;
    let (larger, smaller) = (b.max(x, y)?, b.min(x, y)?);
    let (is_diagonal, ratio) = (b.equal(larger, smaller)?, b.div(smaller, larger)?);
    let ratio = b.select(is_diagonal, 1.0, ratio)?;
    let square = b.mul(ratio, ratio).and_then(|square| b.sum(square, 1.0))?;
    b.unary(Unary::Sqrt, square).and_then(|factor| b.mul(larger, factor))
}

/// Cuts an axis to `len`, or adds zeros.
fn with_len(b: &mut Builder, x: Value, axis: usize, len: Size) -> Result<Value> {
    let (mut margins, lacking) = (vec![[Known(0); 2]; b.rank(x)], b.minus(len, b.sizes(x)[axis]));
    margins[axis][1] = b.larger(lacking, 0);
    b.pad_with(x, &margins, 0.0).and_then(|padded| b.slice(padded, &[Span::new(axis, 0, len)]))
}

fn half_spectrum(b: &mut Builder, len: Size) -> Size {
    let half = b.over(len, 2);
    b.plus(half, 1)
}

fn forwards(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (lens, rank) = (b.elements(op["fft_length"])?, b.rank(op["input"]));
    require((1..=rank).contains(&lens.len()), "it has more lengths than axes")?;
    let mut z = b.expand(op["input"], rank).and_then(|x| with_len(b, x, rank, Known(2)))?;
    for (axis, &len) in (0..rank).rev().zip(lens.iter().rev()) {
        z = with_len(b, z, axis, len).and_then(|z| b.fourier(z, axis, false))?;
        if axis == rank - 1 {
            let kept = half_spectrum(b, len);
            z = b.slice(z, &[Span::new(axis, 0, kept)])?;
        }
    }
    Ok(z)
}

/// The second half of a real signal's spectrum is the conjugate of the first, backwards.
fn backwards(b: &mut Builder, op: &TfNode) -> Result<Value> {
    require(b.rank(op["input"]) >= 2, "it needs at least a vector")?;
    let (len, axis) = (op.size(b, "fft_length")?, b.rank(op["input"]) - 2);
    let kept = half_spectrum(b, len);
    let (first, mirrored) = (with_len(b, op["input"], axis, kept)?, b.minus(len, kept));
    let signs =
        b.constant(Tensor::vector(&[1f32, -1.0])).and_then(|it| b.cast(it, b.dtype(first)))?;
    let second =
        b.slice(first, &[Span::new(axis, 1, mirrored)]).and_then(|it| b.reverse(it, &[axis]))?;
    let spectrum = b.mul(second, signs).and_then(|second| b.concat(&[first, second], axis))?;
    let signal = b.fourier(spectrum, axis, true)?;
    Ok(parts(b, signal)?[0])
}
