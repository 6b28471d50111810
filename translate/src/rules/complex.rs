//! Complex numbers, as far as models use them around Fourier transforms.
//!
//! A complex tensor is a real one with one more axis, of its two parts. No other rule knows that, so
//! a node that has one takes its rule from here, or has none.

use graphfrost_base::Result;
use graphfrost_ir::Tensor;
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Binary, Builder, Unary, Value};

use super::Translation::{self, One};
use super::fourier;
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    One("Complex", |b, op| complex(b, [op["real"], op["imag"]])),
    One("Real", |b, op| Ok(parts(b, op["input"])?[0])),
    One("Imag", |b, op| Ok(parts(b, op["input"])?[1])),
    One("Angle", |b, op| parts(b, op["input"]).and_then(|[x, y]| b.binary(Binary::Atan2, y, x))),
    One("ComplexAbs", magnitude),
    One("Conj", |b, op| conjugate(b, op["input"])),
    One("FFT IFFT", |b, op| {
        require(b.rank(op["input"]) >= 2, "it needs at least a vector")?;
        b.fourier(op["input"], b.rank(op["input"]) - 2, op.op() == "IFFT")
    }),
    One("RFFT RFFT2D", fourier::forwards),
    One("IRFFT", fourier::backwards),
];

/// For the ops that have another rule for real numbers.
pub const OVERLOADS: &[Translation] = &[
    One("Const", |b, op| {
        let tensor = op.attr("value")?.to_tensor()?;
        let (dtype, dims) = (tensor.dtype().component(), [tensor.dims(), &[2]].concat());
        b.constant(Tensor::from_bytes(dtype, &dims, tensor.into_bytes()?)?)
    }),
    One("Cast", cast),
    One("Add AddV2", |b, op| b.sum(op["x"], op["y"])),
    One("Sub", |b, op| b.sub(op["x"], op["y"])),
    One("Neg", |b, op| b.unary(Unary::Neg, op["x"])),
    One("Mul", |b, op| {
        let ([x, y], [u, v]) = (parts(b, op["x"])?, parts(b, op["y"])?);
        let products = [b.mul(x, u)?, b.mul(y, v)?, b.mul(x, v)?, b.mul(y, u)?];
        let sums = [b.sub(products[0], products[1])?, b.sum(products[2], products[3])?];
        complex(b, sums)
    }),
    One("Exp", |b, op| {
        let [x, y] = parts(b, op["x"])?;
        let radius = b.unary(Unary::Exp, x)?;
        let mut part = |op| b.unary(op, y).and_then(|unit| b.mul(radius, unit));
        let both = [part(Unary::Cos)?, part(Unary::Sin)?];
        complex(b, both)
    }),
];

fn complex(b: &mut Builder, [real, imaginary]: [Value; 2]) -> Result<Value> {
    let sizes = b.common_sizes(&[b.sizes(real), b.sizes(imaginary)])?;
    let mut part = |x| b.broadcast(x, &sizes).and_then(|x| b.expand(x, sizes.len()));
    let parts = [part(real)?, part(imaginary)?];
    b.concat(&parts, sizes.len())
}

pub fn conjugate(b: &mut Builder, z: Value) -> Result<Value> {
    let signs = b.constant(Tensor::vector(&[1f32, -1.0])).and_then(|it| b.cast(it, b.dtype(z)))?;
    b.mul(z, signs)
}

fn cast(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (x, to) = (op["x"], op.dtype("DstT")?);
    if !to.is_complex() {
        require(to.is_float(), "it casts complex numbers to no floats")?;
        return parts(b, x).and_then(|[real, _]| b.cast(real, to));
    }
    let x = b.cast(x, to.component())?;
    if op.dtype("SrcT")?.is_complex() {
        return Ok(x);
    }
    b.number(to.component(), 0.0).and_then(|zero| complex(b, [x, zero]))
}

pub fn parts(b: &mut Builder, z: Value) -> Result<[Value; 2]> {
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
