//! Ops that pass values on, steer them, or check them.

use graphfrost_ir::{DType, Tensor, signature};

use super::unchanged;
use crate::Trait::{ChangesInPlace, CopiesBuffer, MakesNewBuffer, OnlyChecks, Steers};
use crate::eval::Operation;
use crate::eval::number::{Number, Numbers};
use crate::infer::{Fact, Inference, Inferred, OrStop, SCALAR, require};
use crate::{Attempt, Passing, Row, decline_unless};

const fn steering(names: &'static str, passing: Passing) -> Row {
    Row::of(names).passes(passing).with(&[Steers])
}

pub const ROWS: &[Row] = &[
    Row::of("Identity PreventGradient StopGradient").passes(Passing::First).kernel(identity),
    Row::of("RefIdentity").passes(Passing::First),
    Row::of("IdentityN").passes(Passing::Each),
    Row::of("Snapshot").passes(Passing::First).with(&[CopiesBuffer]).kernel(snapshot),
    steering("Enter Exit NextIteration RefEnter RefExit RefNextIteration _SwitchN", Passing::First),
    steering("Switch RefSwitch", Passing::First).ranks(&[("pred", SCALAR)]),
    steering("Merge RefMerge", Passing::Any),
    // Its value is its operand's, but a `Switch` on it is a loop's exit, and must never be folded.
    Row::of("LoopCond").facts(|op| Ok(vec![op["input"].clone()])),
    Row::of("Placeholder PlaceholderV2").facts(placeholder),
    Row::of("PlaceholderWithDefault").lends_first().facts(placeholder),
    Row::of("Assert").with(&[OnlyChecks]),
    Row::of("CheckNumerics CheckNumericsV2")
        .with(&[OnlyChecks])
        .lends_first()
        .shape(unchanged)
        .kernel(check_numerics),
    Row::of("Print").with(&[OnlyChecks]).lends_first(),
    Row::of("EnsureShape").lends_first().shape(|op| {
        let shape = op["input"].shape.refine(&op.shape("shape").known()?);
        Ok(shape.or_clash("it asks for another shape")?.dims().known()?.to_vec())
    }),
    Row::of("DebugGradientIdentity GuaranteeConst").lends_first(),
    Row::of("DeepCopy Empty").with(&[MakesNewBuffer]),
    Row::of("InplaceAdd InplaceSub InplaceUpdate _ParallelConcatUpdate")
        .with(&[ChangesInPlace])
        .lends_first(),
];

fn identity(op: &Operation) -> Attempt<Tensor> {
    Ok(op["input"].clone())
}

fn snapshot(op: &Operation) -> Attempt<Tensor> {
    decline_unless(op["input"].dtype() != DType::STRING, "TensorFlow has no such kernel")?;
    identity(op)
}

fn check_numerics(op: &Operation) -> Attempt<Tensor> {
    let (input, numbers) = (&op["tensor"], Numbers::of(&op["tensor"])?);
    let is_finite = |position| matches!(numbers.get(position), Number::Float(x) if x.is_finite());
    decline_unless((0..input.len() as usize).all(is_finite), "the check would fail")?;
    Ok(input.clone())
}

fn placeholder(op: &Inference) -> Inferred<Vec<Fact>> {
    let shape = signature::placeholder_shape(op.op(), op.attrs(), op.producer);
    let fits = op.operands().iter().all(|default| default.shape.is_compatible_with(&shape));
    require(fits, "its default has another shape than it declares")?;
    Ok(vec![Fact::shaped(shape)])
}
