//! The formulas of an LSTM's and a GRU's step, down to the weights of each gate.

use graphfrost_ir::{DType, Tensor};

use super::counted::CountedLoop;
use crate::Size::Known;
use crate::{Binary, Cell, Graph, Op, Unary, Value};

/// A sum of products with constant matrices, and a bias. Gates are cut from it in many ways, and
/// each way ends in this form.
#[derive(Clone)]
pub struct Affine {
    /// Each value, with its matrix of `[inputs, units]`.
    terms: Vec<(Value, Tensor)>,
    bias: Vec<f32>,
}

/// Deeper sums and slices than these are no gate's.
const MOST_DEPTH: usize = 8;

impl Affine {
    /// A weight that cannot be read makes no match, and fails when the loop is written.
    fn of(graph: &Graph, value: Value, units: i64, depth: usize) -> Option<Self> {
        let (node, depth) = (graph.producer(value), depth.checked_sub(1)?);
        let width = |value: Value| graph.ty(value).sizes.last().and_then(|size| size.known());
        if let Some(tensor) = graph.tensor(value) {
            let is_row =
                tensor.len() == 1 || tensor.dims() == [units] || tensor.dims() == [1, units];
            let values =
                if is_row && graph.rank(value) <= 2 { tensor.values().ok()? } else { return None };
            let bias = values.into_iter().cycle().take(units as usize).collect();
            return Some(Self { terms: Vec::new(), bias });
        }
        if graph.rank(value) != 2 || width(value) != Some(units) {
            return None;
        }
        match (&node.op, &node.operands[..]) {
            (Op::Binary(Binary::Add), &[x, y]) => {
                Some(Self::of(graph, x, units, depth)?.plus(Self::of(graph, y, units, depth)?))
            }
            (Op::Slice { axes, steps }, &[whole, start, _]) if *axes == [1] && *steps == [1] => {
                let start = graph.number_in(start)? as i64;
                let Self { terms, bias } = Self::of(graph, whole, width(whole)?, depth)?;
                let cut = |(x, matrix): (_, Tensor)| {
                    Some((x, matrix.sliced(1, start..start + units).ok()?))
                };
                let bias = bias[start as usize..][..units as usize].to_vec();
                Some(Self { terms: terms.into_iter().map(cut).collect::<Option<_>>()?, bias })
            }
            (Op::MatMul, &[x, matrix]) => {
                let (matrix, mut terms, mut row) = (graph.tensor(matrix)?, Vec::new(), 0);
                for &part in graph.operands_of(x, &Op::Concat { axis: 1 }).unwrap_or(&[x]) {
                    terms.push((part, matrix.sliced(0, row..row + width(part)?).ok()?));
                    row += width(part)?;
                }
                Some(Self { terms, bias: vec![0.0; units as usize] })
            }
            _ => None,
        }
    }

    fn plus(mut self, other: Self) -> Self {
        self.terms.extend(other.terms);
        for (sum, term) in self.bias.iter_mut().zip(other.bias) {
            *sum += term;
        }
        self
    }
}

pub struct Gate {
    /// The sequence that the loop steps through.
    pub sequence: Value,
    /// For the input and for the state, as `[inputs, units]`.
    pub weights: [Tensor; 2],
    pub biases: [Vec<f32>; 2],
}

/// One step of a layer, from the states that a loop carries.
pub struct Step<'a> {
    pub counted: &'a CountedLoop<'a>,
    /// The state that the gates see.
    pub state: Value,
    pub units: i64,
}

impl<'a> Step<'a> {
    pub fn of(counted: &'a CountedLoop<'a>, state: Value) -> Option<Self> {
        match (counted.graph.dtype(state), &counted.graph.ty(state).sizes[..]) {
            (DType::FLOAT, &[_, Known(units @ 1..)]) => Some(Self { counted, state, units }),
            _ => None,
        }
    }

    /// The gates and the new memory, if `new` is `o · tanh(c)` with `c = f · memory + i · g`.
    pub fn lstm(&self, new: Value, memory: Value) -> Option<(Vec<Gate>, Value)> {
        let graph = self.counted.graph;
        graph.either_way(new, Binary::Mul, |output, squashed| {
            let new_memory = graph.argument_of(squashed, Unary::Tanh)?;
            graph.either_way(new_memory, Binary::Add, |kept, added| {
                let forget = beside(graph, kept, memory)?;
                graph.either_way(added, Binary::Mul, |input, candidate| {
                    let candidate = self.affine(graph.argument_of(candidate, Unary::Tanh)?)?;
                    let gates = [input, output, forget].map(|gate| self.sigmoid_gate(gate));
                    let gates = gates.into_iter().chain([self.gate(candidate, self.state)]);
                    Some((gates.collect::<Option<_>>()?, new_memory))
                })
            })
        })
    }

    /// The gates, if `new` is `z · state + (1 - z) · candidate`.
    pub fn gru(&self, new: Value) -> Option<(Cell, Vec<Gate>)> {
        let graph = self.counted.graph;
        graph.either_way(new, Binary::Add, |kept, added| {
            let update = beside(graph, kept, self.state)?;
            graph.either_way(added, Binary::Mul, |rest, candidate| {
                let [one, taken] = graph.pair_of(rest, Binary::Sub)?;
                if graph.scalar_in(one) != Some(1.0) || taken != update {
                    return None;
                }
                let sum = graph.argument_of(candidate, Unary::Tanh)?;
                let (resets_after, (reset, candidate)) = match self.reset_after(sum) {
                    Some(found) => (true, found),
                    None => (false, self.reset_before(sum)?),
                };
                Some((
                    Cell::Gru { resets_after },
                    vec![self.sigmoid_gate(update)?, reset, candidate],
                ))
            })
        })
    }

    /// The reset gate and the candidate, from `x · W + r · (state · R)` and their biases.
    fn reset_after(&self, sum: Value) -> Option<(Gate, Gate)> {
        let graph = self.counted.graph;
        graph.either_way(sum, Binary::Add, |of_input, scaled| {
            graph.either_way(scaled, Binary::Mul, |reset, of_state| {
                let (of_input, of_state) = (self.affine(of_input)?, self.affine(of_state)?);
                if !matches!(of_state.terms[..], [(only, _)] if only == self.state) {
                    return None;
                }
                let biases = [of_input.bias.clone(), of_state.bias.clone()];
                let candidate = Gate { biases, ..self.gate(of_input.plus(of_state), self.state)? };
                Some((self.sigmoid_gate(reset)?, candidate))
            })
        })
    }

    /// The reset gate and the candidate, from `x · W + (r · state) · R` and a bias.
    fn reset_before(&self, sum: Value) -> Option<(Gate, Gate)> {
        let (graph, sum) = (self.counted.graph, self.affine(sum)?);
        let (scaled, reset) =
            sum.terms.iter().find_map(|&(x, _)| Some((x, beside(graph, x, self.state)?)))?;
        Some((self.sigmoid_gate(reset)?, self.gate(sum, scaled)?))
    }

    fn affine(&self, value: Value) -> Option<Affine> {
        Affine::of(self.counted.graph, value, self.units, MOST_DEPTH)
    }

    fn sigmoid_gate(&self, value: Value) -> Option<Gate> {
        self.gate(self.affine(self.counted.graph.argument_of(value, Unary::Sigmoid)?)?, self.state)
    }

    /// `affine` must have one term of the step's input, and one of `state`.
    fn gate(&self, affine: Affine, state: Value) -> Option<Gate> {
        let [mut of_input, mut of_state]: [_; 2] = affine.terms.try_into().ok()?;
        if of_input.0 == state {
            std::mem::swap(&mut of_input, &mut of_state);
        }
        if of_state.0 != state {
            return None;
        }
        let biases = [affine.bias, vec![0.0; self.units as usize]];
        Some(Gate {
            sequence: self.sequence_of(of_input.0)?,
            weights: [of_input.1, of_state.1],
            biases,
        })
    }

    /// The sequence from outside the loop of which `item` is this round's.
    pub fn sequence_of(&self, item: Value) -> Option<Value> {
        let graph = self.counted.graph;
        let &[sequence, index] = graph.operands_of(item, &Op::Gather { axis: 0 })? else {
            return None;
        };
        let is_own_item = self.counted.is_outer(sequence) && self.counted.is_step(index);
        if is_own_item && graph.rank(sequence) == 3 { Some(sequence) } else { None }
    }
}

/// The other factor, if `product` is `factor` times something.
fn beside(graph: &Graph, product: Value, factor: Value) -> Option<Value> {
    graph.either_way(product, Binary::Mul, |x, other| if x == factor { Some(other) } else { None })
}
