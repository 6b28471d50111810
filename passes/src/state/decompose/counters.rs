//! Ops that add to a variable: accumulators, counters and the state of random generators.

use graphfrost_ir::{Attr, DType, Function, Tensor};
use graphfrost_ops::{Attempt, Declined, Literal, NodeView, OrDecline, through_identities};

use super::Decomposition;
use super::expansion::{Op, Term};

/// The numbers of `tf.random.Algorithm`.
const PHILOX: i64 = 1;
const THREEFRY: i64 = 2;

/// A generator reserves this many counter values for each number that it draws.
const COUNTS_PER_DRAW: i64 = 256;

pub(super) fn rule(op: &NodeView) -> Option<Decomposition> {
    Some(match op.op() {
        "AssignAddVariableOp" => |op| accumulate(op, "AddV2"),
        "AssignSubVariableOp" => |op| accumulate(op, "Sub"),
        "ResourceCountUpTo" if op.int("limit").is_some() => count_up,
        _ => return None,
    })
}

pub(super) fn generator_rule(func: &Function, op: &NodeView) -> Attempt<Decomposition> {
    Ok(match (op.op(), algorithm(func, op)?) {
        ("RngSkip", PHILOX) => |op| skip_philox(op, op.input("delta")),
        ("RngReadAndSkip", PHILOX) => read_and_skip_philox,
        ("RngReadAndSkip", THREEFRY) => read_and_skip_threefry,
        (op, PHILOX) if stateless_twin(op).is_some() => draw,
        _ => return Err(Declined::NoMatch),
    })
}

/// A generator op's algorithm, if it is constant. Python casts it on the way in.
fn algorithm(func: &Function, op: &NodeView) -> Attempt<i64> {
    let name = ["alg", "algorithm"].into_iter().find(|name| op.has_operand(name)).or_no_match()?;
    let mut value = through_identities(func, op[name]);
    let maker = NodeView::of(func, func.producer(value));
    if maker.op() == "Cast" {
        value = maker["x"];
    }
    let tensor = Literal::tensor_behind(func, value).filter(|tensor| tensor.len() == 1);
    Ok(tensor.or_no_match()?.integers()?[0])
}

fn accumulate(op: Op, combine: &str) {
    let handle = op.input("resource");
    op.write(handle, op.read(handle).zip(combine, op.input("value")));
}

fn count_up(op: Op) {
    let handle = op.input("resource");
    let (old, limit) = (op.read(handle), op.view().int("limit").unwrap_or_default());
    let below = old.cast(DType::INT64).zip("Less", op.constant(Tensor::scalar(limit)));
    op.require(below, &format!("Reached limit of {limit}"));
    op.write(handle, old + op.number(1));
    op.give(old);
}

fn state(op: Op) -> Term {
    op.read(op.input("resource"))
}

/// How far the counter moves. The state is unsigned, and `int64` arithmetic wraps as it does.
fn counts<'k>(op: Op<'k>, draws: Term<'k>) -> Term<'k> {
    draws.bitcast(DType::INT64) * op.constant(Tensor::scalar(COUNTS_PER_DRAW))
}

/// Philox's state is the low and high halves of a counter, and then a key.
fn skip_philox<'k>(op: Op<'k>, draws: Term<'k>) {
    let [low, high, key] = [0, 1, 2].map(|index| state(op).row(index));
    let new_low = low + counts(op, draws);
    let carry = new_low.bitcast(DType::UINT64).zip("Less", low.bitcast(DType::UINT64));
    let new_state = op.apply("Pack", &[new_low, high + carry.cast(DType::INT64), key], &[]);
    op.write(op.input("resource"), new_state.shaped(state(op).ty().shape));
}

fn read_and_skip_philox(op: Op) {
    skip_philox(op, op.input("delta"));
    op.give(state(op));
}

/// ThreeFry's state is a counter and a key. The result is as long as Philox's state.
fn read_and_skip_threefry(op: Op) {
    let [counter, key] = [0, 1].map(|index| state(op).row(index));
    let new_state = op.apply("Pack", &[counter + counts(op, op.input("delta")), key], &[]);
    op.write(op.input("resource"), new_state.shaped(state(op).ty().shape));
    op.give(op.apply("Pack", &[counter, key, op.constant(Tensor::scalar(0i64))], &[]));
}

fn stateless_twin(op: &str) -> Option<&'static str> {
    Some(match op {
        "StatefulUniform" => "StatelessRandomUniformV2",
        "StatefulUniformInt" => "StatelessRandomUniformIntV2",
        "StatefulUniformFullInt" => "StatelessRandomUniformFullIntV2",
        "StatefulStandardNormalV2" => "StatelessRandomNormalV2",
        "StatefulTruncatedNormal" => "StatelessTruncatedNormalV2",
        _ => return None,
    })
}

/// The generators of TensorFlow 2.3 and earlier draw and skip in one op.
fn draw(op: Op) {
    let words = |indices: &[i32]| {
        state(op).rows(op.constant(Tensor::vector(indices))).bitcast(DType::UINT64)
    };
    let algorithm = op.constant(Tensor::scalar(PHILOX as i32));
    let mut operands = vec![op.input("shape"), words(&[2]), words(&[0, 1]), algorithm];
    operands.extend(["minval", "maxval"].into_iter().filter_map(|name| op.optional(name)));
    let twin = stateless_twin(op.view().op()).expect("the rule was chosen by it");
    let numbers = op.apply(twin, &operands, &op.attrs(&["dtype"]));
    skip_philox(op, op.apply("Size", &[numbers], &[("out_type", Attr::dtype(DType::INT64))]));
    op.give(numbers);
}
