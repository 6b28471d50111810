//! The fused optimizer updates. A sparse one is its dense twin, applied to the rows it names.

use graphfrost_base::HashSet;
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{Function, ValueId};
use graphfrost_ops::{
    Attempt, Declined, Literal, NodeView, OrDecline, decline_unless, through_identities,
};

use super::Decomposition;
use super::expansion::{Op, Term};

pub(super) fn rule(func: &Function, op: &NodeView) -> Attempt<Decomposition> {
    let name = op.op().strip_prefix("ResourceApply");
    let name = name.or(op.op().strip_prefix("ResourceSparseApply")).or_no_match()?;
    // The kernels update a repeated row, or a variable that is its own slot, step by step.
    let (mut handles, mut variables) = (HashSet::default(), HashSet::default());
    let is_first_handle = |&value: &ValueId| {
        let source = through_identities(func, value);
        let opener =
            Some(func.producer(source)).filter(|&it| variable::is_variable_op(func.op(it)));
        handles.insert(source)
            && opener.is_none_or(|it| variables.insert(VariableId::opened_by(func, it)))
    };
    let mut given = op.operands().iter().filter(|&&value| func.ty(value).is_handle());
    decline_unless(given.all(is_first_handle), "it is given one variable twice")?;
    if op.has_operand("indices") {
        check_distinct(func, op["indices"])?;
    }
    Ok(match name {
        "GradientDescent" => gradient_descent,
        "ProximalGradientDescent" => proximal_gradient_descent,
        "Momentum" => momentum,
        "KerasMomentum" => keras_momentum,
        "Adagrad" | "AdagradV2" => adagrad,
        "ProximalAdagrad" => proximal_adagrad,
        "AdagradDA" => adagrad_dual_averaging,
        "Adadelta" => adadelta,
        "Adam" | "AdamWithAmsgrad" => adam,
        "AdaMax" => adamax,
        "RMSProp" | "CenteredRMSProp" => rms_prop,
        "Ftrl" | "FtrlV2" => ftrl,
        "AddSign" | "PowerSign" => sign,
        _ => return Err(Declined::NoMatch),
    })
}

/// TensorFlow's optimizers pass their indices through `Unique`.
fn check_distinct(func: &Function, indices: ValueId) -> Attempt<()> {
    const MAY_REPEAT: &str = "an index may repeat";
    let source = through_identities(func, indices);
    if func.op(func.producer(source)) == "Unique" && func.port_index(source) == Some(0) {
        return Ok(());
    }
    let listed = Literal::tensor_behind(func, source).or_decline(MAY_REPEAT)?.integers()?;
    decline_unless(listed.iter().collect::<HashSet<_>>().len() == listed.len(), MAY_REPEAT)
}

/// The part of a variable that the op updates.
fn get<'k>(op: Op<'k>, name: &str) -> Term<'k> {
    let whole = op.read(op.input(name));
    op.optional("indices").map_or(whole, |indices| whole.rows(indices))
}

/// Replaces that part, and returns the new one.
fn set<'k>(op: Op<'k>, name: &str, part: Term<'k>) -> Term<'k> {
    let handle = op.input(name);
    let scatter = |indices| op.read(handle).scatter("TensorScatterUpdate", indices, part);
    op.write(handle, op.optional("indices").map_or(part, scatter));
    part
}

fn descend<'k>(op: Op<'k>, step: Term<'k>) {
    set(op, "var", get(op, "var") - step);
}

/// Moves a running average towards `sample`, keeping `decay` of the old value.
fn average<'k>(op: Op<'k>, name: &str, decay: &str, sample: Term<'k>) -> Term<'k> {
    let old = get(op, name);
    set(op, name, old + (sample - old) * op.input(decay).complement())
}

/// `value` moved towards zero by `amount`, but not past it.
fn shrink<'k>(op: Op<'k>, value: Term<'k>, amount: Term<'k>) -> Term<'k> {
    value.map("Sign") * (value.map("Abs") - amount).max(op.number(0))
}

fn l1(op: Op) -> Term {
    op.input("l1").max(op.number(0))
}

fn proximal_step<'k>(op: Op<'k>, rate: Term<'k>, grad: Term<'k>) {
    let shrunk = shrink(op, get(op, "var") - rate * grad, rate * l1(op));
    set(op, "var", shrunk / (op.number(1) + rate * op.input("l2")));
}

fn gradient_descent(op: Op) {
    descend(op, op.input("alpha") * op.input("delta"));
}

fn proximal_gradient_descent(op: Op) {
    proximal_step(op, op.input("alpha"), op.optional("delta").unwrap_or_else(|| op.input("grad")));
}

fn momentum(op: Op) {
    let [rate, grad, momentum] = ["lr", "grad", "momentum"].map(|name| op.input(name));
    let accum = set(op, "accum", get(op, "accum") * momentum + grad);
    if op.flag("use_nesterov") {
        descend(op, grad * rate + accum * momentum * rate);
    } else {
        descend(op, accum * rate);
    }
}

fn keras_momentum(op: Op) {
    let (step, momentum) = (op.input("grad") * op.input("lr"), op.input("momentum"));
    let accum = set(op, "accum", get(op, "accum") * momentum - step);
    let change = if op.flag("use_nesterov") { accum * momentum - step } else { accum };
    set(op, "var", get(op, "var") + change);
}

fn adagrad(op: Op) {
    let (grad, mut accum) = (op.input("grad"), get(op, "accum"));
    if op.flag("update_slots") {
        accum = set(op, "accum", accum + grad.square());
    }
    let root = accum.sqrt();
    descend(op, grad * op.input("lr") / op.optional("epsilon").map_or(root, |small| root + small));
}

fn proximal_adagrad(op: Op) {
    let grad = op.input("grad");
    let accum = set(op, "accum", get(op, "accum") + grad.square());
    proximal_step(op, op.input("lr") / accum.sqrt(), grad);
}

fn adagrad_dual_averaging(op: Op) {
    let (grad, rate) = (op.input("grad"), op.input("lr"));
    let add = |name, more| set(op, name, get(op, name) + more);
    let sum = add("gradient_accumulator", grad);
    let squares = add("gradient_squared_accumulator", grad.square());
    let steps = op.input("global_step").cast(op.dtype);
    let scale = op.input("l2") * steps * rate + squares.sqrt();
    set(op, "var", -rate * shrink(op, sum, steps * l1(op)) / scale);
}

fn adadelta(op: Op) {
    let (grad, small) = (op.input("grad"), op.input("epsilon"));
    let accum = average(op, "accum", "rho", grad.square());
    let update = (get(op, "accum_update") + small).sqrt() / (accum + small).sqrt() * grad;
    average(op, "accum_update", "rho", update.square());
    descend(op, update * op.input("lr"));
}

fn adam(op: Op) {
    let (grad, beta1) = (op.input("grad"), op.input("beta1"));
    let rate = op.input("lr") * op.input("beta2_power").complement().sqrt()
        / op.input("beta1_power").complement();
    let mut mean = average(op, "m", "beta1", grad);
    let mut variance = average(op, "v", "beta2", grad.square());
    if op.optional("vhat").is_some() {
        variance = set(op, "vhat", get(op, "vhat").max(variance));
    }
    if op.flag("use_nesterov") {
        mean = grad * beta1.complement() + beta1 * mean;
    }
    descend(op, mean * rate / (variance.sqrt() + op.input("epsilon")));
}

fn adamax(op: Op) {
    let grad = op.input("grad");
    let mean = average(op, "m", "beta1", grad);
    let peak = set(op, "v", (op.input("beta2") * get(op, "v")).max(grad.map("Abs")));
    let rate = op.input("lr") / op.input("beta1_power").complement();
    descend(op, rate * (mean / (peak + op.input("epsilon"))));
}

fn rms_prop(op: Op) {
    let grad = op.input("grad");
    let mut variance = average(op, "ms", "rho", grad.square());
    if op.optional("mg").is_some() {
        variance = variance - average(op, "mg", "rho", grad).square();
    }
    let step = grad * op.input("lr") / (variance + op.input("epsilon")).sqrt();
    descend(op, set(op, "mom", get(op, "mom") * op.input("momentum") + step));
}

fn ftrl(op: Op) {
    let [grad, rate, l1, l2] = ["grad", "lr", "l1", "l2"].map(|name| op.input(name));
    let (var, accum, two) = (get(op, "var"), get(op, "accum"), op.number(2));
    let shrunk = op.optional("l2_shrinkage").map_or(grad, |amount| grad + two * amount * var);
    let power = -op.input("lr_power");
    let new_root = set(op, "accum", accum + grad.square()).zip("Pow", power);
    let drift = (new_root - accum.zip("Pow", power)) * var;
    let (change, bound, quadratic) = if op.flag("multiply_linear_by_lr") {
        (shrunk * rate - drift, l1 * rate, new_root + two * l2 * rate)
    } else {
        (shrunk - drift / rate, l1, new_root / rate + two * l2)
    };
    let linear = set(op, "linear", get(op, "linear") + change);
    // Within the bound the kernel gives zero, even where the divisor is zero too.
    let excess = linear.zip("Minimum", bound).max(-bound) - linear;
    set(op, "var", excess.zip("Xdivy", quadratic));
}

fn sign(op: Op) {
    let grad = op.input("grad");
    let agreement = grad.map("Sign") * average(op, "m", "beta", grad).map("Sign");
    let agreement = op.input("sign_decay") * agreement;
    let scale = match op.optional("logbase") {
        Some(logbase) => (logbase * agreement).map("Exp"),
        None => op.input("alpha") + agreement,
    };
    descend(op, op.input("lr") * scale * grad);
}
