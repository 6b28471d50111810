//! Fourier transforms of real signals. Their spectra are [complex](super::complex).

use graphfrost_base::Result;
use graphfrost_portable::{Builder, Size, Span, Value};

use super::complex::conjugate;
use crate::node::{TfNode, require};

/// Cuts an axis to `len`, or adds zeros.
fn with_len(b: &mut Builder, x: Value, axis: usize, len: Size) -> Result<Value> {
    b.pad_to(x, axis, len, 0.0).and_then(|padded| b.slice(padded, &[Span::new(axis, 0, len)]))
}

fn half_spectrum(b: &mut Builder, len: Size) -> Size {
    let half = b.over(len, 2);
    b.plus(half, 1)
}

pub fn forwards(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (lens, rank) = (b.elements(op["fft_length"])?, b.rank(op["input"]));
    require((1..=rank).contains(&lens.len()), "it has more lengths than axes")?;
    let signals = with_len(b, op["input"], rank - 1, lens[lens.len() - 1])?;
    let mut z = b.real_fourier(signals)?;
    for (axis, &len) in (0..rank).rev().zip(lens.iter().rev()).skip(1) {
        z = with_len(b, z, axis, len).and_then(|z| b.fourier(z, axis, false))?;
    }
    Ok(z)
}

/// The second half of a real signal's spectrum is the conjugate of the first, backwards.
pub fn backwards(b: &mut Builder, op: &TfNode) -> Result<Value> {
    require(b.rank(op["input"]) >= 2, "it needs at least a vector")?;
    let (len, axis) = (op.size(b, "fft_length")?, b.rank(op["input"]) - 2);
    let kept = half_spectrum(b, len);
    let (first, mirrored) = (with_len(b, op["input"], axis, kept)?, b.minus(len, kept));

    let second =
        b.slice(first, &[Span::new(axis, 1, mirrored)]).and_then(|it| b.reverse(it, &[axis]))?;
    let spectrum = conjugate(b, second).and_then(|second| b.concat(&[first, second], axis))?;
    let signal = b.fourier(spectrum, axis, true)?;
    Ok(b.parts(signal)?[0])
}
