//! Complex numbers, as far as models use them around Fourier transforms.
//!
//! A complex tensor is a real one with one more axis, of its two parts. No other rule knows that, so
//! a node that has one takes its rule from here, or is translated once for each part.

use graphfrost_base::Result;
use graphfrost_ir::Tensor;
use graphfrost_portable::{Binary, Builder, Unary, Value};

use super::Translation::{self, One};
use super::fourier;
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    One("Complex", |b, op| complex(b, [op["real"], op["imag"]])),
    One("Real", |b, op| Ok(b.parts(op["input"])?[0])),
    One("Imag", |b, op| Ok(b.parts(op["input"])?[1])),
    One("Angle", |b, op| b.parts(op["input"]).and_then(|[x, y]| b.binary(Binary::Atan2, y, x))),
    One("ComplexAbs", |b, op| b.magnitude(op["x"])),
    One("Conj", |b, op| conjugate(b, op["input"])),
    One("FFT IFFT", |b, op| {
        require(b.rank(op["input"]) >= 2, "it needs at least a vector")?;
        b.fourier(op["input"], b.rank(op["input"]) - 2, op.op() == "IFFT")
    }),
    One("RFFT RFFT2D", fourier::forwards),
    One("IRFFT", fourier::backwards),
];

/// The ops that treat the two parts alike and apart, so that their rule for real numbers serves each.
pub const BY_PARTS: &str = "Add AddV2 ConcatV2 ExpandDims GatherV2 Mean Neg Pack Pad Rank Reshape ReverseV2 \
    SelectV2 Shape Size Slice Split Squeeze StridedSlice Sub Sum Tile Transpose Unpack ZerosLike";

/// For the ops that have another rule for real numbers.
pub const OVERLOADS: &[Translation] = &[
    One("Const", |b, op| {
        let tensor = op.attr("value")?.to_tensor()?;
        let (dtype, dims) = (tensor.dtype().component(), [tensor.dims(), &[2]].concat());
        b.constant(Tensor::from_bytes(dtype, &dims, tensor.into_bytes()?)?)
    }),
    One("Cast", cast),
    One("Mul", |b, op| {
        let ([x, y], [u, v]) = (b.parts(op["x"])?, b.parts(op["y"])?);
        let products = [b.mul(x, u)?, b.mul(y, v)?, b.mul(x, v)?, b.mul(y, u)?];
        let sums = [b.sub(products[0], products[1])?, b.add(products[2], products[3])?];
        complex(b, sums)
    }),
    One("Exp", |b, op| {
        let [x, y] = b.parts(op["x"])?;
        let radius = b.unary(Unary::Exp, x)?;
        let mut part = |op| b.unary(op, y).and_then(|unit| b.mul(radius, unit));
        let both = [part(Unary::Cos)?, part(Unary::Sin)?];
        complex(b, both)
    }),
];

pub fn complex(b: &mut Builder, [real, imaginary]: [Value; 2]) -> Result<Value> {
    let sizes = b.common_sizes(&[b.sizes(real), b.sizes(imaginary)])?;
    let mut part = |x| b.broadcast(x, &sizes).and_then(|x| b.insert_axis(x, sizes.len()));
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
        return b.parts(x).and_then(|[real, _]| b.cast(real, to));
    }
    let x = b.cast(x, to.component())?;
    if op.dtype("SrcT")?.is_complex() {
        return Ok(x);
    }
    b.number(to.component(), 0.0).and_then(|zero| complex(b, [x, zero]))
}
