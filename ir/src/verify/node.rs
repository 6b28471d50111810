//! The invariants of single nodes.

use graphfrost_base::{Result, count, err, quoted};
use graphfrost_proto::tf::OpDef;

use crate::calls::{self, Call, CallKind};
use crate::{DType, Function, Module, NodeId, signature, variable};

pub(super) fn check(module: &Module, func: &Function, node: NodeId) -> Result<()> {
    if let Some(def) = module.op_def(func.op(node)) {
        check_counts(func, node, def)?;
        check_operand_dtypes(func, node, def)?;
    }
    match func.op(node) {
        "Const" => check_constant(func, node),
        variable::HANDLE_OP => check_handle(func, node),
        "AssignVariableOp" | "AssignAddVariableOp" | "AssignSubVariableOp" => {
            check_assignment(func, node)
        }
        op if calls::structure(op).is_some() => check_call(module, func, node),
        _ => Ok(()),
    }
}

fn check_counts(func: &Function, node: NodeId, def: &OpDef) -> Result<()> {
    let (attrs, operands) = (&func[node].attrs, func.operands(node));
    let mismatch = |has, noun, expected: String| {
        err!(Invalid, "{} has {}, but {expected}", func.describe(node), count(has, noun))
    };
    for (args, values, noun) in
        [(&def.input_arg, operands, "input"), (&def.output_arg, func.results(node), "output")]
    {
        let singles = args.iter().filter(|arg| signature::length_attr(arg).is_none()).count();
        let declared = || {
            signature::declared_ranges(def, args, attrs)
                .map(|ranges| ranges.last().map_or(0, |last| last.end))
        };
        let least = || {
            let is_needed = |key: &str| def.attr.iter().any(|it| it.name == key && it.minimum > 0);
            singles + args.iter().filter(|arg| is_needed(&arg.number_attr)).count()
        };
        // A named port may stand for a whole list, and the results of a generic node are made on use.
        let countable = || values.iter().all(|&value| func.port_index(value).is_some());
        let expected = if singles == args.len() {
            Some(singles)
        } else if countable() {
            declared()
        } else {
            None
        };
        match expected {
            Some(expected) if expected != values.len() => {
                return Err(mismatch(values.len(), noun, format!("needs {expected}")));
            }
            _ if noun == "input" && singles < args.len() && values.len() < least() => {
                return Err(mismatch(values.len(), noun, format!("needs at least {}", least())));
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_operand_dtypes(func: &Function, node: NodeId, def: &OpDef) -> Result<()> {
    let (args, attrs, operands) = (&def.input_arg, &func[node].attrs, func.operands(node));
    let check = |(index, expected): (usize, Option<DType>)| {
        let (Some(found), Some(expected)) = (func.ty(operands[index]).dtype, expected) else {
            return Ok(());
        };
        if found == expected {
            return Ok(());
        }
        let (user, source) = (func.describe(node), func.describe(func.producer(operands[index])));
        Err(err!(Invalid, "input {index} of {user} must be {expected}, but {source} gives {found}"))
    };
    if args.iter().all(|arg| signature::length_attr(arg).is_none()) {
        let expected = args.iter().map(|arg| signature::declared_dtype(def, arg, attrs));
        return expected.enumerate().try_for_each(check);
    }
    let declared = signature::declared_types(def, args, attrs);
    let declared = declared.filter(|types| types.len() == operands.len()).unwrap_or_default();
    declared.iter().map(|ty| ty.dtype).enumerate().try_for_each(check)
}

fn check_constant(func: &Function, node: NodeId) -> Result<()> {
    let value = func[node]
        .attrs
        .get("value")
        .ok_or_else(|| err!(Invalid, "{} has no value", func.describe(node)))?;
    // A generic function's caller supplies the value, and other dialects have tensors of their own.
    if value.as_placeholder().is_some() || matches!(value, crate::Attr::Foreign(_)) {
        return Ok(());
    }
    let tensor =
        value.to_tensor().map_err(|error| error.note(format!("in {}", func.describe(node))))?;
    match func.ty(func.result(node, 0)).dtype {
        Some(dtype) if dtype != tensor.dtype() => {
            Err(err!(Invalid, "{} is {dtype}, but holds {}", func.describe(node), tensor.dtype()))
        }
        _ => Ok(()),
    }
}

fn check_handle(func: &Function, node: NodeId) -> Result<()> {
    match func.ty(func.result(node, 0)).subtypes().len() {
        1 => Ok(()),
        found => Err(err!(
            Invalid,
            "{} must have exactly one subtype in its result type, and has {found}",
            func.describe(node)
        )
        .help("write the type as tensor<!tf_type.resource<tensor<...>>>")),
    }
}

fn check_assignment(func: &Function, node: NodeId) -> Result<()> {
    let stored = func.ty(func.operand(node, 0)).subtype().and_then(|stored| stored.dtype);
    match (stored, func.ty(func.operand(node, 1)).dtype) {
        (Some(stored), Some(given)) if stored != given => {
            Err(err!(Invalid, "{} gives {given} to a variable of {stored}", func.describe(node))
                .note("TensorFlow would fail with \"Trying to assign variable with wrong dtype\""))
        }
        _ => Ok(()),
    }
}

fn check_call(module: &Module, func: &Function, node: NodeId) -> Result<()> {
    let Some(call) = Call::of(module, func, node).filter(|call| call.kind != CallKind::Opaque)
    else {
        return Ok(());
    };
    for callee in &call.callees {
        let target = &module[callee.func];
        // A generic function's lists may stand for any number of tensors.
        if target.params().iter().any(|&param| target.ty(target.result(param, 0)).dtype.is_none()) {
            continue;
        }
        let results = if callee.returns { func.results(node).len() } else { 1 };
        let sides = [
            ("argument", callee.operands.len(), target.params().len()),
            ("result", results, target.returned().len()),
        ];
        if let Some((noun, here, there)) = sides.into_iter().find(|(_, here, there)| here != there)
        {
            let (caller, name) = (func.describe(node), quoted(target.name()));
            return Err(err!(
                Invalid,
                "{noun} count mismatch: {caller} has {here}, and function {name} has {there}"
            ));
        }
    }
    Ok(())
}
