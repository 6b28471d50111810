//! Each portable op that the [profile](super::profile) has, as StableHLO's.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::{Binary, Comparison, Distribution, Node, Op, Unary};

use super::syntax::{Shaped, joined};
use super::writer::{Ssa, Writer};

impl Writer<'_> {
    pub fn lower(&mut self, node: &Node) -> Result<Vec<Ssa>> {
        let ty = self.ty(node.results[0]);
        // Compilers are least sure of empty tensors, and there is nothing in one to compute.
        if ty.is_empty() && node.results.len() == 1 {
            return Ok(vec![self.filled(ty, 0.0)?]);
        }
        match node.op {
            Op::Iota => return Ok(vec![self.iota(ty, 0)]),
            Op::Draw { distribution, .. } => return Ok(vec![self.draw(distribution, ty)?]),
            _ => {}
        }
        let x = self.value(node.operands[0])?;
        let result = match &node.op {
            &Op::Sizes { .. } => {
                let parts = self.values(&node.operands)?;
                let rows = Vec::from_iter(parts.iter().map(|part| self.reshape(part, &[1])));
                let sizes = self.concat(&rows, 0, Shaped::new(DType::INT64, [rows.len() as i64]));
                let sizes = self.reshape(&sizes, &ty.dims);
                self.op("convert", &[&sizes], "", ty)
            }
            Op::Iota | Op::Draw { .. } => unreachable!("they take no data"),

            &Op::Unary(op) => {
                self.elementwise(unary_name(op).expect("the profile has it"), node)?
            }
            Op::Quotient => self.elementwise("divide", node)?,
            &Op::Binary(op) => self.elementwise(binary_name(op), node)?,
            Op::Compare(comparison) => {
                let direction = match comparison {
                    Comparison::Equal => "EQ",
                    Comparison::Less => "LT",
                    Comparison::LessOrEqual => "LE",
                };
                self.elementwise(&format!("compare {direction},"), node)?
            }
            Op::Select => self.elementwise("select", node)?,
            Op::Clamp => {
                let bounds = self.values(&node.operands[1..])?;
                self.op("clamp", &[&bounds[0], &x, &bounds[1]], "", ty)
            }
            Op::Cast(DType::BOOL) => {
                let zeros = self.filled(x.ty.clone(), 0.0)?;
                self.op("compare NE,", &[&x, &zeros], "", ty)
            }
            Op::Cast(_) => self.op("convert", &[&x], "", ty),
            Op::Bitcast(_) => self.op("bitcast_convert", &[&x], "", ty),

            Op::Reshape => self.reshape(&x, &ty.dims),
            Op::Broadcast => self.broadcast(&x, &ty.dims),
            Op::Transpose { order } => {
                self.op("transpose", &[&x], &format!(", dims = [{}]", joined(order)), ty)
            }
            Op::Reverse { axes } => self.reverse(&x, axes),
            &Op::Concat { axis } => {
                self.values(&node.operands).map(|it| self.concat(&it, axis, ty))?
            }
            Op::Slice { axes, steps } => self.slice(node, axes, steps)?,
            Op::Pad => self.pad(node)?,

            &Op::Gather { axis } => self.gather(node, axis)?,
            &Op::ScatterNd(combine) => return self.scatter(node, combine),
            Op::SetRow => self.set_row(node)?,

            Op::Reduce { combine, axes, .. } => {
                let reduced = self.reduce(&x, *combine, axes)?;
                self.reshape(&reduced, &ty.dims)
            }
            Op::TopK => return self.top_k(&x, &ty.dims),

            Op::MatMul => self.matmul(node)?,
            Op::Conv { window, groups } => return self.conv(node, window, *groups),
            Op::ConvTranspose { window } => return self.conv_transpose(node, window),
            Op::MaxPool { window } | Op::AveragePool { window } => self.pool(node, window)?,
            Op::Fourier { .. } | Op::RealFourier => self.fourier(node)?,

            Op::If => return self.branch(node),
            Op::While => return self.repeat(node),

            Op::Measure { .. } | Op::NonZero | Op::Unique => unreachable!("sizes were checked"),
            Op::Param
            | Op::Constant(_)
            | Op::UnsetList
            | Op::Table
            | Op::SpaceToBatch { .. }
            | Op::BatchToSpace { .. }
            | Op::GatherNd { .. }
            | Op::Segments(_)
            | Op::Lookup
            | Op::Mean { .. }
            | Op::ArgExtreme { .. }
            | Op::CumulativeSum { .. }
            | Op::Softmax { .. }
            | Op::LayerNorm { .. }
            | Op::ResizeLinear(_)
            | Op::Magnitude
            | Op::Suppress { .. }
            | Op::Recurrent(_)
            | Op::Scan => unreachable!("the profile lacks it"),
        };
        Ok(vec![result])
    }

    fn elementwise(&mut self, op: &str, node: &Node) -> Result<Ssa> {
        let (ty, operands) = (self.ty(node.results[0]), self.values(&node.operands)?);
        let stretched =
            Vec::from_iter(operands.iter().map(|operand| self.broadcast(operand, &ty.dims)));
        Ok(self.op(op, &Vec::from_iter(&stretched), "", ty))
    }

    pub fn reshape(&mut self, x: &Ssa, dims: &[i64]) -> Ssa {
        if x.ty.dims == dims {
            return x.clone();
        }
        self.op("reshape", &[x], "", Shaped::new(x.ty.dtype, dims))
    }

    pub fn broadcast(&mut self, x: &Ssa, dims: &[i64]) -> Ssa {
        if x.ty.dims == dims {
            return x.clone();
        }
        let axes = joined(dims.len() - x.ty.dims.len()..dims.len());
        self.op(
            "broadcast_in_dim",
            &[x],
            &format!(", dims = [{axes}]"),
            Shaped::new(x.ty.dtype, dims),
        )
    }

    pub fn concat(&mut self, parts: &[Ssa], axis: usize, ty: Shaped) -> Ssa {
        self.op("concatenate", &Vec::from_iter(parts), &format!(", dim = {axis}"), ty)
    }

    pub fn reverse(&mut self, x: &Ssa, axes: &[usize]) -> Ssa {
        self.op("reverse", &[x], &format!(", dims = [{}]", joined(axes)), x.ty.clone())
    }

    pub fn iota(&mut self, ty: Shaped, axis: usize) -> Ssa {
        self.assign(&format!("stablehlo.iota dim = {axis} : {ty}"), ty.clone())
    }

    fn draw(&mut self, distribution: Distribution, ty: Shaped) -> Result<Ssa> {
        let listed = Shaped::new(DType::INT64, [ty.dims.len() as i64]);
        let dims =
            if ty.dims.is_empty() { String::new() } else { format!("[{}]", joined(&ty.dims)) };
        let shape = self.assign(&format!("stablehlo.constant dense<{dims}> : {listed}"), listed);
        let (zero, one) = (self.scalar(ty.dtype, 0.0)?, self.scalar(ty.dtype, 1.0)?);
        let name = match distribution {
            Distribution::Uniform => "UNIFORM",
            Distribution::Normal => "NORMAL",
        };
        Ok(self.op("rng", &[&zero, &one, &shape], &format!(", distribution = {name}"), ty))
    }

    fn branch(&mut self, node: &Node) -> Result<Vec<Ssa>> {
        let (condition, types) =
            (self.value(node.operands[0])?, node.results.iter().map(|&it| self.ty(it)));
        self.generic("if", &[&condition], "", types.collect(), |writer| {
            node.regions.iter().try_for_each(|region| {
                writer.region(&[], |writer, _| {
                    writer.nodes(region)?;
                    writer.values(&region.results)
                })
            })
        })
    }

    /// The condition is carried first.
    fn repeat(&mut self, node: &Node) -> Result<Vec<Ssa>> {
        let (first, body) = (self.values(&node.operands)?, &node.regions[0]);
        let types = Vec::from_iter(first.iter().map(|value| value.ty.clone()));
        let last = self.generic("while", &Vec::from_iter(&first), "", types.clone(), |writer| {
            writer.region(&types, |_, carried| Ok(carried[..1].to_vec()))?;
            writer.region(&types, |writer, carried| {
                for (&param, ssa) in body.params.iter().zip(&carried[1..]) {
                    writer.bind(param, ssa.clone());
                }
                writer.nodes(body)?;
                writer.values(&body.results)
            })
        })?;
        Ok(last[1..].to_vec())
    }
}

pub fn unary_name(op: Unary) -> Option<&'static str> {
    use Unary::*;
    Some(match op {
        Abs => "abs",
        Ceil => "ceil",
        Cos => "cosine",
        Exp => "exponential",
        Expm1 => "exponential_minus_one",
        Floor => "floor",
        Log => "log",
        Log1p => "log_plus_one",
        Neg => "negate",
        Not => "not",
        Round => "round_nearest_even",
        Rsqrt => "rsqrt",
        Sigmoid => "logistic",
        Sign => "sign",
        Sin => "sine",
        Sqrt => "sqrt",
        Tanh => "tanh",
        Acos | Acosh | Asin | Asinh | Atan | Atanh | Cosh | Elu | Erf | Erfc | Gelu | GeluTanh
        | HardSigmoid | HardSwish | IsInf | IsNan | LeakyRelu(_) | Reciprocal | Relu | Selu
        | Sinh | Softplus | Tan => return None,
    })
}

pub fn binary_name(op: Binary) -> &'static str {
    match op {
        Binary::Add => "add",
        Binary::Sub => "subtract",
        Binary::Mul => "multiply",
        Binary::Div => "divide",
        Binary::Remainder => "remainder",
        Binary::Pow => "power",
        Binary::Atan2 => "atan2",
        Binary::Max => "maximum",
        Binary::Min => "minimum",
        Binary::And => "and",
        Binary::Or => "or",
        Binary::Xor => "xor",
        Binary::Modulo => unreachable!("the profile lacks it"),
    }
}
