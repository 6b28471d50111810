//! Fourier transforms.

use std::f64::consts::TAU;

use graphfrost_base::Result;
use graphfrost_ir::{DType, Tensor};

use crate::Size::Known;
use crate::{Builder, Span, Unary, Value};

/// The matrix of a transform of this length takes 16 MiB.
const MOST_LEN: i64 = 1024;

/// A product with the transform's matrix, which has a row and a column for each part of each number.
pub fn fourier(b: &mut Builder, z: Value, is_inverse: bool) -> Result<Option<Value>> {
    let sizes = b.sizes(z);
    let (Known(len @ 1..=MOST_LEN), DType::FLOAT) = (sizes[1], b.dtype(z)) else { return Ok(None) };
    let (turn, scale) = if is_inverse { (TAU, 1.0 / len as f64) } else { (-TAU, 1.0) };
    let roots = Vec::from_iter((0..len).map(|power| (turn * power as f64 / len as f64).sin_cos()));
    let mut matrix = Vec::new();
    for row in 0..2 * len {
        for column in 0..len {
            let (sin, cos) = roots[(row / 2 * column % len) as usize];
            let parts = if row % 2 == 0 { [cos, sin] } else { [-sin, cos] };
            matrix.extend(parts.map(|part| (part * scale) as f32));
        }
    }
    let matrix = b.constant(Tensor::from_values(&[2 * len; 2], &matrix)?)?;
    let spectra = b.reshape(z, &[sizes[0], Known(2 * len)]).and_then(|it| b.matmul(it, matrix))?;
    b.reshape(spectra, &sizes).map(Some)
}

pub fn real_fourier(b: &mut Builder, x: Value) -> Result<Value> {
    let terms = b.real_fourier(x).map(|spectra| b.sizes(spectra)[1])?;
    let z = b.insert_axis(x, 2).and_then(|real| b.pad_axis(real, 2, [Known(0), Known(1)], 0.0))?;
    b.fourier(z, 1, false).and_then(|spectra| b.slice(spectra, &[Span::new(1, 0, terms)]))
}

/// The larger part is taken out of the root, so that its square cannot overflow or vanish.
pub fn magnitude(b: &mut Builder, z: Value) -> Result<Value> {
    let [x, y] = b.unary(Unary::Abs, z).and_then(|lengths| b.parts(lengths))?;
    let (larger, smaller) = (b.max(x, y)?, b.min(x, y)?);
    let (is_diagonal, ratio) = (b.equal(larger, smaller)?, b.div(smaller, larger)?);
    let ratio = b.select(is_diagonal, 1.0, ratio)?;
    let square = b.mul(ratio, ratio).and_then(|square| b.add(square, 1.0))?;
    b.unary(Unary::Sqrt, square).and_then(|factor| b.mul(larger, factor))
}
