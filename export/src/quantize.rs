//! `--quantize`: which weights are stored in fewer bits, and their views in those.

use graphfrost_base::{HashMap, Result};
use graphfrost_ir::{DType, Element, Tensor};
use graphfrost_portable::{Binary, Graph, Layout, Node, Op, Value};
use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantization {
    Float16,
    /// Symmetric, with a scale for each channel.
    Int8,
}

/// A smaller weight saves too little to be worth its error.
const LEAST_ELEMENTS: u64 = 1024;

/// The greatest level of an `int8`. Its opposite is the least, so that zero lies in the middle.
const TOP_LEVEL: f32 = 127.0;

/// How a weight is written.
#[derive(Clone)]
pub(crate) enum Stored {
    Plain,
    Half(Tensor),
    /// Each level is to be multiplied by the scale of its place along `axis`.
    Scaled {
        levels: Tensor,
        scales: Vec<f32>,
        axis: usize,
    },
}

/// The constants that are only ever used as weights. A threshold or a table's key is none.
pub(crate) struct Plan {
    quantization: Option<Quantization>,
    /// `None` for a constant that some use needs exact.
    roles: HashMap<Value, Option<Role>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// A filter, a factor or an embedding, with the axis of its channels.
    Matrix(usize),
    /// A bias or a scale, whose elements have no scale in common.
    Term,
}

impl Plan {
    pub fn of(graph: &Graph, quantization: Option<Quantization>) -> Self {
        let mut roles = HashMap::<Value, Option<Role>>::default();
        if quantization.is_none() {
            return Self { quantization, roles };
        }
        let nodes = graph.all_nodes();
        for &node in &nodes {
            for (index, &operand) in node.operands.iter().enumerate() {
                let is_large =
                    |it: &Tensor| it.dtype() == DType::FLOAT && it.len() >= LEAST_ELEMENTS;
                if graph.tensor(operand).is_some_and(is_large) {
                    let role = role(graph, node, index);
                    roles
                        .entry(operand)
                        .and_modify(|so_far| *so_far = role.and(*so_far))
                        .or_insert(role);
                }
            }
        }
        // A weight that leaves a region as it is could be put to any use.
        let inner = nodes.into_iter().flat_map(|node| &node.regions);
        for result in inner.chain([&graph.body]).flat_map(|region| &region.results) {
            roles.remove(result);
        }
        Self { quantization, roles }
    }

    /// `tensor` is `value` as it is to be written, and `moved` says where each axis of `value` went.
    /// It is read once here. A weight that the smaller dtype cannot hold stays as it is.
    pub fn store(
        &self,
        value: Value,
        tensor: &Tensor,
        moved: impl Fn(usize) -> usize,
    ) -> Result<Stored> {
        match (self.quantization, self.roles.get(&value).copied().flatten()) {
            (Some(Quantization::Float16), Some(_)) => halved(tensor),
            (Some(Quantization::Int8), Some(Role::Matrix(axis))) => scaled(tensor, moved(axis)),
            _ => Ok(Stored::Plain),
        }
    }
}

fn role(graph: &Graph, node: &Node, operand: usize) -> Option<Role> {
    let rank = graph.rank(node.operands[operand]);
    let is_first = graph.layout == Layout::ChannelsFirst;
    let axis = match (&node.op, operand) {
        (Op::Conv { .. }, 1) => {
            if is_first {
                0
            } else {
                rank - 1
            }
        }
        (Op::ConvTranspose { .. }, 1) => {
            if is_first {
                1
            } else {
                rank - 2
            }
        }
        (Op::MatMul, _) => rank - 2 + operand,
        (Op::Recurrent(_), 1 | 2) => 0,
        (&Op::Gather { axis }, 0) if rank > 1 => axis,
        (Op::Binary(Binary::Add | Binary::Mul), _) => return Some(Role::Term),
        _ => return None,
    };
    Some(Role::Matrix(axis))
}

fn floats(raw: &[u8]) -> impl Iterator<Item = f32> {
    raw.chunks_exact(size_of::<f32>()).map(f32::from_raw)
}

/// The channel of each element from the one at `start` on.
fn channels_from(start: u64, dims: &[i64], axis: usize) -> impl Iterator<Item = usize> + use<> {
    let (count, run) = (dims[axis] as u64, dims[axis + 1..].iter().product::<i64>() as u64);
    let (mut channel, mut done) = (start / run % count, start % run);
    std::iter::repeat_with(move || {
        if done == run {
            (channel, done) = (if channel + 1 == count { 0 } else { channel + 1 }, 0);
        }
        done += 1;
        channel as usize
    })
}

/// The greatest magnitude in each channel, which is infinite if it holds a NaN.
fn magnitudes(tensor: &Tensor, axis: usize) -> Result<Vec<f32>> {
    let mut most = vec![0f32; tensor.dims()[axis] as usize];
    let mut channels = channels_from(0, tensor.dims(), axis);
    tensor.for_each_chunk(|raw| {
        for (element, channel) in floats(raw).zip(&mut channels) {
            most[channel] =
                most[channel].max(if element.is_nan() { f32::INFINITY } else { element.abs() });
        }
        Ok(())
    })?;
    Ok(most)
}

fn halved(tensor: &Tensor) -> Result<Stored> {
    let most = magnitudes(&tensor.reshaped(&[1, tensor.len() as i64])?, 0)?[0];
    // Below the normal numbers, a weight would lose most of its digits.
    if most != 0.0 && !(f16::MIN_POSITIVE.to_f32()..=f16::MAX.to_f32()).contains(&most) {
        return Ok(Stored::Plain);
    }
    let halves = tensor.converted(DType::HALF, |_, raw, halves| {
        for (element, half) in floats(raw).zip(halves.chunks_exact_mut(2)) {
            half.copy_from_slice(&f16::from_f32(element).to_le_bytes());
        }
    });
    halves.map(Stored::Half)
}

fn scaled(tensor: &Tensor, axis: usize) -> Result<Stored> {
    let most = magnitudes(tensor, axis)?;
    // With few elements in a channel, its scale takes what they save.
    if most.iter().any(|most| most.is_infinite()) || tensor.len() < 4 * most.len() as u64 {
        return Ok(Stored::Plain);
    }
    let scales =
        Vec::from_iter(most.into_iter().map(|most| (most / TOP_LEVEL).max(f32::MIN_POSITIVE)));
    let (dims, divisors) = (tensor.dims().to_vec(), scales.clone());
    let levels = tensor.converted(DType::INT8, move |start, raw, levels| {
        for ((element, channel), level) in
            floats(raw).zip(channels_from(start, &dims, axis)).zip(levels)
        {
            *level = (element / divisors[channel]).round() as i8 as u8;
        }
    })?;
    Ok(Stored::Scaled { levels, scales, axis })
}

#[cfg(test)]
mod tests {
    use graphfrost_portable::{Builder, Input};

    use super::*;

    fn rows_of(first: f32, second: f32) -> Tensor {
        let values = [first, first / 2.0, 0.0, -first, second, 0.0, 0.0, -second];
        Tensor::from_values(&[2, 4], &values).unwrap()
    }

    #[test]
    fn each_channel_has_its_own_scale() {
        let Stored::Scaled { levels, scales, .. } = scaled(&rows_of(254.0, 1e-6), 0).unwrap()
        else {
            panic!("it was left as it is");
        };
        assert_eq!(levels.values::<i8>().unwrap(), [127, 64, 0, -127, 127, 0, 0, -127]);
        assert_eq!(scales, [2.0, 1e-6 / 127.0]);
    }

    #[test]
    fn a_weight_that_is_an_output_too_stays_exact() {
        for is_output in [false, true] {
            let (mut b, ones) =
                (Builder::default(), Tensor::from_values(&[32, 32], &[1f32; 1024]).unwrap());
            let x = b.input(Input { name: "x".into(), state: None }, DType::FLOAT, &[1, 32]);
            let weight = b.constant(ones.clone()).unwrap();
            let mut outputs = vec![("y".to_owned(), b.matmul(x, weight).unwrap())];
            if is_output {
                outputs.push(("weight".to_owned(), weight));
            }
            let plan = Plan::of(&b.finish(outputs), Some(Quantization::Int8));
            let stored = plan.store(weight, &ones, |axis| axis).unwrap();
            assert_eq!(matches!(stored, Stored::Plain), is_output);
        }
    }

    #[test]
    fn a_weight_that_the_smaller_dtype_cannot_hold_stays() {
        assert!(matches!(scaled(&rows_of(1.0, f32::NAN), 0), Ok(Stored::Plain)));
        assert!(matches!(halved(&rows_of(1.0, 1e5)), Ok(Stored::Plain)));
        assert!(matches!(halved(&rows_of(1e-7, 1e-8)), Ok(Stored::Plain)));
        assert!(matches!(halved(&rows_of(1.0, 1e-8)), Ok(Stored::Half(_))));
    }
}
