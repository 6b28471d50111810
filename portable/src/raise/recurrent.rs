//! The loop of an LSTM or a GRU as one op.
//!
//! A mask makes a step leave the states as they are. The op knows only a length for each sequence,
//! so the steps that count are gathered to the front, and the states are gathered back.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Tensor};

use super::counted::{Carried, CountedLoop, Role};
use super::gates::{Gate, Step};
use crate::Size::Known;
use crate::rewrite::Rewriter;
use crate::{Builder, Cell, Graph, Op, Size, Span, Uses, Value};

struct Layer {
    cell: Cell,
    gates: Vec<Gate>,
    state: Carried,
    /// The state after a step, before any mask.
    new: Value,
    /// An LSTM's other state.
    memory: Option<Carried>,
    /// A step's flags, and the sequence of all of them.
    mask: Option<[Value; 2]>,
}

/// What a value of the body is, from step to step.
#[derive(Clone, Copy)]
enum Trace {
    /// The new state, or in a masked step what it was before. It starts as this value.
    Held(Value),
    /// The new state, or in a masked step this value from outside the loop.
    Otherwise(Value),
}

/// The loop's results, unless it does anything that the layer does not.
pub fn raise(
    rewriter: &mut Rewriter,
    uses: &Uses,
    counted: &CountedLoop,
) -> Result<Option<Vec<Value>>> {
    let Some(layer) = counted.carried.iter().find_map(|&state| Layer::of(counted, state)) else {
        return Ok(None);
    };
    let mut traces = Vec::new();
    for carried in &counted.carried {
        let is_memory = layer.memory.is_some_and(|memory| memory.param == carried.param);
        let trace = match carried.role {
            Role::Rows(row) => layer.trace(counted, row),
            Role::Other if !is_memory => layer.trace(counted, carried.next),
            _ => None,
        };
        let is_known = is_memory || carried.role == Role::Counter;
        if trace.is_none() && !is_known && uses.is_used(carried.last) {
            return Ok(None);
        }
        traces.push(trace);
    }
    let count = counted.count(rewriter)?;
    let run = layer.build(rewriter, count)?;
    let mut results = Vec::new();
    for (&carried, trace) in counted.carried.iter().zip(traces) {
        let first = rewriter.value(carried.first)?;
        let rows = trace.map(|trace| run.rows(rewriter, trace)).transpose()?;
        let is_memory = layer.memory.is_some_and(|memory| memory.param == carried.param);
        results.push(match (carried.role, rows, run.memory) {
            (Role::Counter, ..) => counted.counted(rewriter, carried, count)?,
            (Role::Rows(_), Some(rows), _) => counted.filled(rewriter, carried, rows)?,
            (_, Some(rows), _) => last_of(&mut rewriter.b, first, rows)?,
            (_, None, Some(memory)) if is_memory => memory,
            _ => first,
        });
    }
    Ok(Some(results))
}

/// The last row, or `first` if there is none.
fn last_of(b: &mut Builder, first: Value, rows: Value) -> Result<Value> {
    let (all, count) = (with_first(b, first, rows)?, b.size_value(b.sizes(rows)[0]));
    let last = b.gather(all, count, 0)?;
    if b.rank(first) == b.rank(last) { Ok(last) } else { b.insert_axis(last, 0) }
}

/// `rows` with `first` as one more row before them.
fn with_first(b: &mut Builder, first: Value, rows: Value) -> Result<Value> {
    let first = b.broadcast(first, &[&[Known(1)], &b.sizes(rows)[1..]].concat())?;
    b.concat(&[first, rows], 0)
}

/// Whether `row` is `item` with an axis of length 1 before its own.
fn is_row(graph: &Graph, row: Value, item: Value) -> bool {
    graph.ty(row).sizes.split_first() == Some((&Known(1), &graph.ty(item).sizes[..]))
}

/// The flags and the new value, if a state's next value is a choice between that and itself.
fn unmasked(graph: &Graph, state: Carried) -> (Option<Value>, Value) {
    match graph.operands_of(state.next, &Op::Select) {
        Some(&[flags, new, old]) if old == state.param => (Some(flags), new),
        _ => (None, state.next),
    }
}

impl Layer {
    fn of(counted: &CountedLoop, state: Carried) -> Option<Self> {
        let (graph, step) = (counted.graph, Step::of(counted, state.param)?);
        let (flags, new) = unmasked(graph, state);
        let lstm = counted.carried.iter().find_map(|&memory| {
            let (gates, new_memory) = step.lstm(new, memory.param)?;
            let is_alike = graph.ty(memory.param).sizes.get(1..) == Some(&[Known(step.units)]);
            let is_carried = is_alike && unmasked(graph, memory) == (flags, new_memory);
            if is_carried { Some((Cell::Lstm, gates, Some(memory))) } else { None }
        });
        let (cell, gates, memory) = match lstm {
            Some(lstm) => lstm,
            None => step.gru(new).map(|(cell, gates)| (cell, gates, None))?,
        };
        let mask = match flags {
            Some(flags) => Some([flags, step.sequence_of(flags)?]),
            None => None,
        };
        // A flag must stand for a whole state.
        let is_plain = gates.iter().all(|gate| gate.sequence == gates[0].sequence)
            && mask.is_none_or(|[_, all]| graph.ty(all).sizes[2] == Known(1));
        if is_plain { Some(Self { cell, gates, state, new, memory, mask }) } else { None }
    }

    fn trace(&self, counted: &CountedLoop, value: Value) -> Option<Trace> {
        let graph = counted.graph;

        let value = match graph.operands_of(value, &Op::Reshape) {
            Some(&[item, _]) if is_row(graph, value, item) => item,
            _ => value,
        };
        let Some([own_flags, _]) = self.mask else {
            return if value == self.new { Some(Trace::Held(self.state.first)) } else { None };
        };
        let &[flags, new, old] = graph.operands_of(value, &Op::Select)? else { return None };
        if flags != own_flags || new != self.new || graph.rank(value) != 2 {
            return None;
        }
        match counted.carried.iter().find(|it| it.param == old && it.next == value) {
            Some(held) => Some(Trace::Held(held.first)),
            None if counted.is_outer(old) => Some(Trace::Otherwise(old)),
            None => match graph.operands_of(old, &Op::Broadcast) {
                Some(&[source, _]) if counted.is_outer(source) => Some(Trace::Otherwise(source)),
                _ => None,
            },
        }
    }

    fn build(&self, rewriter: &mut Rewriter, count: Size) -> Result<Run> {
        let states = [self.state].into_iter().chain(self.memory).map(|state| state.first);
        let mut states = rewriter.all(&Vec::from_iter(states))?;
        let mut steps_of = |sequence| {
            let sequence = rewriter.value(sequence)?;
            rewriter.b.slice(sequence, &[Span::new(0, 0, count)])
        };
        let mut x = steps_of(self.gates[0].sequence)?;
        let mut flags = self.mask.map(|[_, all]| steps_of(all)).transpose()?;
        let b = &mut rewriter.b;
        let mut batch = Known(1);
        for &part in states.iter().chain([&x]).chain(&flags) {
            batch = b.stretched(batch, b.sizes(part)[b.rank(part) - 2])?;
        }
        for part in states.iter_mut().chain([&mut x]).chain(&mut flags) {
            let mut sizes = b.sizes(*part);
            sizes[b.rank(*part) - 2] = batch;
            *part = b.broadcast(*part, &sizes)?;
        }
        let sizes = [&[count], &b.sizes(states[0])[..]].concat();
        let (mut lens, mut mask) = (b.size_tensor(DType::INT32, true, &[count])?, None);
        if let Some(flags) = flags {
            let ones = b.cast(flags, DType::INT32).and_then(|it| b.reshape(it, &sizes[..2]))?;
            // Of equal elements the earlier comes first, so the steps that count keep their order.
            let order = b.transpose(ones, &[1, 0]).and_then(|it| b.top_k(it, count))?[1];
            x = b.transpose(order, &[1, 0]).and_then(|order| steps_at(b, x, order))?;
            let so_far = b.cumulative_sum(ones, 0, false, false);
            lens = b
                .filled(DType::INT32, 0.0, &sizes[1..2])
                .and_then(|none| last_of(b, none, so_far))?;
            mask = Some([flags, so_far]);
        }
        // A runtime may crash on no steps or no batch. So there is one more step, which no length
        // reaches, and an empty batch gets a row.
        let (lens, lacking) = (b.broadcast(lens, &sizes[1..2])?, b.minus(1, batch));
        let spare = [Known(0), b.larger(lacking, 0)];
        let x = b.pad_with(x, &[[Known(0), Known(1)], spare, [Known(0); 2]], 0.0)?;
        let mut operands = vec![x];
        for side in 0..2 {
            let turned = self.gates.iter().map(|gate| gate.weights[side].transposed(&[1, 0]));
            operands.push(b.constant(Tensor::joined(turned.collect::<Result<_>>()?)?)?);
        }
        let biases = (0..2).flat_map(|side| self.gates.iter().flat_map(move |it| &it.biases[side]));
        operands.push(b.constant(Tensor::vector(&Vec::from_iter(biases.copied())))?);
        for &part in [lens].iter().chain(&states) {
            operands.push(b.pad_axis(part, 0, spare, 0.0)?);
        }

        let longer = [&b.sizes(x)[..2], &sizes[2..]].concat();
        let types = [&longer[..], &longer[1..]]
            .map(|it| (DType::FLOAT, it.iter().copied().map(Some).collect()));
        let results =
            b.add_with_results(Op::Recurrent(self.cell), &operands, types[..states.len()].to_vec());
        let mut memory = None;
        if let (Some(&first), Some(&last)) = (states.get(1), results.get(1)) {
            let has_run = b.less(0.0, lens).and_then(|flags| b.insert_axis(flags, 1))?;
            let last = b.slice(last, &[Span::new(0, 0, batch)])?;
            memory = Some(b.select(has_run, last, first)?);
        }
        Ok(Run {
            states: b.slice(results[0], &[Span::new(0, 0, count), Span::new(1, 0, batch)])?,
            memory,
            mask,
        })
    }
}

/// What the op has given, in the new graph.
struct Run {
    /// The state after each step that counts.
    states: Value,
    memory: Option<Value>,
    /// Each step's flags, and how many steps have counted by then.
    mask: Option<[Value; 2]>,
}

impl Run {
    fn rows(&self, rewriter: &mut Rewriter, trace: Trace) -> Result<Value> {
        let Some([flags, so_far]) = self.mask else { return Ok(self.states) };
        let (Trace::Held(other) | Trace::Otherwise(other)) = trace;
        let (other, b) = (rewriter.value(other)?, &mut rewriter.b);
        let held = with_first(b, other, self.states).and_then(|all| steps_at(b, all, so_far))?;
        match trace {
            Trace::Held(_) => Ok(held),
            Trace::Otherwise(_) => b.select(flags, held, other),
        }
    }
}

/// Of `[time, batch, units]`, the step that `steps` names for each time and each of the batch.
fn steps_at(b: &mut Builder, x: Value, steps: Value) -> Result<Value> {
    let sizes = b.sizes(x);
    let (listed, own) = ([b.times(sizes[0], sizes[1]), sizes[2]], b.iota(sizes[1]));
    let starts = b.cast(steps, DType::INT64).and_then(|steps| b.mul(steps, sizes[1]))?;
    let (rows, places) = (b.reshape(x, &listed)?, b.add(starts, own)?);
    b.gather(rows, places, 0)
}
