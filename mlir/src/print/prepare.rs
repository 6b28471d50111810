//! Makes a copy of a function say what MLIR needs said: a type for every value, and each node's op
//! and attributes as the `tf` dialect has them.

use graphfrost_base::{Result, err, limits};
use graphfrost_ir::calls::{Call, CallKind};
use graphfrost_ir::{
    Attr, Attrs, DType, Function, Module, Node, NodeId, Place, Port, Shape, Type, ValueId, key,
    names, op, replicate, signature,
};
use graphfrost_proto::tf::OpDef;
use graphfrost_proto::tf::attr_value::Value;

use super::attrs::{foreign, unit};
use super::type_text;
use crate::dialect::{self, FUNCTIONAL_OPS, IS_STATELESS, SHAPE_INVARIANT};
use crate::spelling::{
    self, IMPLICIT_READ, OPERAND_SEGMENTS, PORTS, QUANTIZED_TYPE, RESULT_SEGMENTS,
};

pub fn prepared(module: &Module, original: &Function) -> Result<Function> {
    let mut func = original.clone();
    for (node, name) in names::needed(original) {
        if !func[node].name.is_empty() {
            func[node].name = name;
        }
    }
    let (nodes, mut added) = (Vec::from_iter(func.nodes()), 0);
    for &node in &nodes {
        complete_ports(&mut func, node, &mut added)?;
        learn_dtypes(module, &mut func, node);
        refine_results(module, &mut func, node);
    }
    for (index, output) in original.outputs().iter().enumerate() {
        learn(&mut func, original.returned()[index], &output.ty);
    }
    for &node in &nodes {
        if op::without_ref(func.op(node)) == "NextIteration"
            && let (&[input], &[result]) = (func.operands(node), func.results(node))
        {
            func.set_type(result, func.ty(input).clone());
        }
    }
    for node in nodes {
        read_refs(&mut func, node);
        enter_dialect(module, &mut func, node);
    }
    Ok(func)
}

/// An op without a signature has only the results that are used, and perhaps only their names.
fn complete_ports(func: &mut Function, node: NodeId, added: &mut usize) -> Result<()> {
    let positions = func.results(node).iter().filter_map(|&value| func.port_index(value));
    let (known, needed) = (positions.clone().count(), positions.max().map_or(0, |last| last + 1));
    *added += needed - known;
    if *added > limits::NODE_OUTPUTS {
        let error = err!(Limit, "{} has too many outputs to list: {needed}", func.describe(node));
        return Err(func.blame(node, error));
    }
    for index in 0..if known < needed { needed as u32 } else { 0 } {
        func.result_at(node, Port::Index(index));
    }
    if func.results(node).len() > needed {
        let spelled = func.results(node).iter().map(|&value| match func.port(value) {
            Port::Index(_) => String::new(),
            Port::Named(argument, None) => argument.to_string(),
            Port::Named(argument, Some(index)) => format!("{argument}:{index}"),
        });
        let ports = Attr::strings(spelled);
        func[node].attrs.set(PORTS, ports);
    }
    Ok(())
}

/// Gives a value of unknown dtype the one that a user of it expects.
fn learn(func: &mut Function, value: ValueId, expected: &Type) {
    let mut ty = func.ty(value).clone();
    if ty.dtype.is_none() && ty.foreign_spelling().is_none() && ty.quantized().is_none() {
        (ty.dtype, ty.is_ref) = (expected.dtype, ty.is_ref || expected.is_ref);
        func.set_type(value, ty);
    }
}

fn learn_dtypes(module: &Module, func: &mut Function, node: NodeId) {
    let (operands, results) = (func.operands(node).to_vec(), func.results(node).to_vec());
    if operands.iter().chain(&results).all(|&value| func.ty(value).dtype.is_some()) {
        return;
    }
    let mut expected = Vec::new();
    if let Some(def) = module.op_def(func.op(node)) {
        let declared = signature::declared_types(def, &def.input_arg, &func[node].attrs);
        let declared = declared.filter(|types| types.len() == operands.len());
        expected.extend(operands.iter().copied().zip(declared.unwrap_or_default()));
    } else if let Some(Call { kind: CallKind::Plain, callees }) = Call::of(module, func, node) {
        let (params, returned) = signature_of(&module[callees[0].func]);
        expected.extend(operands.into_iter().zip(params).chain(results.into_iter().zip(returned)));
    }
    for (value, ty) in &expected {
        learn(func, *value, ty);
    }
}

fn signature_of(func: &Function) -> (Vec<Type>, Vec<Type>) {
    let params = (0..func.params().len()).map(|index| func.ty(func.param(index)).clone());
    (params.collect(), func.returned().iter().map(|&value| func.ty(value).clone()).collect())
}

/// Adds to a result's type what the dialect expects to find there and not in an attribute.
fn refine_results(module: &Module, func: &mut Function, node: NodeId) {
    let (attrs, Some(&last)) = (&func[node].attrs, func.results(node).last()) else { return };
    let ty = func.ty(last).clone();
    let shape = match op::without_ref(func.op(node)) {
        "TensorListReserve" | "EmptyTensorList" if ty.subtypes().is_empty() => {
            let elements = attrs.dtype("element_dtype").map_or(Type::UNKNOWN, Type::unranked);
            return func.set_type(last, ty.with_subtypes(vec![elements]));
        }
        _ if ty.shape.rank().is_some()
            || func[node].location.as_ref().is_some_and(|at| at.text.is_some()) =>
        {
            return;
        }
        "Const" => attrs.get("value").and_then(Attr::tensor_shape).unwrap_or_default(),
        "Placeholder" => signature::placeholder_shape("Placeholder", attrs, module.producer()),
        "LoopCond" => Shape::scalar(),
        "Merge" if ty.dtype == Some(DType::INT32) => Shape::scalar(),
        _ => return,
    };
    func.set_type(last, ty.with_shape(shape));
}

/// In a graph any op reads a ref that it is given. In the dialect some need that spelled out.
fn read_refs(func: &mut Function, node: NodeId) {
    for (index, value) in func.operands(node).to_vec().into_iter().enumerate() {
        if func.ty(value).is_ref && dialect::refuses_refs(func.op(node)) {
            let read = Node::new("Identity").with_attr(IMPLICIT_READ, unit());
            let ty = func.ty(value).clone().with_ref(false);
            let read = func.add_node(Place::Before(node), read, &[value], [ty]);
            func.set_operand(node, index, func.result(read, 0));
        }
    }
}

fn enter_dialect(module: &Module, func: &mut Function, node: NodeId) {
    if func.op(node) == op::FUNC_CALL && !matches_callee(module, func, node) {
        // `func.call` wants the very types of its callee, and the dialect's own call does not.
        let callee = func[node].attrs.get("callee").cloned();
        func[node] = func[node].recast(op::CALL);
        if let Some(callee) = callee {
            func[node].attrs.set(key::CALLEE, callee);
        }
    }
    let op = func[node].op.clone();
    if op == replicate::OP {
        crate::replicate::spell(&mut func[node].attrs);
    } else if let ("tfl.quantize", &[result]) = (op.as_str(), func.results(node))
        && !func[node].attrs.contains(QUANTIZED_TYPE)
    {
        let ty = foreign(type_text(func.ty(result)));
        func[node].attrs.set(QUANTIZED_TYPE, ty);
    }
    let plain = op.strip_prefix("Stateless").filter(|plain| FUNCTIONAL_OPS.contains(plain));
    if let Some(def) = module.op_def(&op) {
        spell_empty_lists(def, &mut func[node].attrs);
        if let Some(required) = dialect::required_attrs(plain.unwrap_or(&op)) {
            fit_definition(func, node, def, &Vec::from_iter(required));
        }
    }
    let shapes = |func: &Function| {
        Attr::shapes(func.results(node).iter().map(|&value| &func.ty(value).shape))
    };
    if plain.unwrap_or(&op) == "While"
        && func[node].attrs.get("output_shapes") == Some(&shapes(func))
    {
        func[node].attrs.remove("output_shapes");
        func[node].attrs.set(SHAPE_INVARIANT, unit());
    }
    let node = &mut func[node];
    if FUNCTIONAL_OPS.contains(&plain.unwrap_or(&op)) {
        node.op = plain.unwrap_or(&op).into();
        node.attrs.set(IS_STATELESS, Attr::bool(plain.is_some()));
    } else if let Some(callee) = node.attrs.remove(key::CALLEE) {
        node.op = "LegacyCall".into();
        node.attrs.set("f", callee);
    }
    if !node.device.is_empty() {
        node.attrs.set("device", Attr::string(&node.device));
    }
    spread_function_attrs(&mut node.attrs);
}

fn matches_callee(module: &Module, func: &Function, node: NodeId) -> bool {
    let types =
        |values: &[ValueId]| Vec::from_iter(values.iter().map(|&value| func.ty(value).clone()));
    let callee = func[node].attrs.func("callee").and_then(|name| module.find(name));
    callee.is_none_or(|id| {
        signature_of(&module[id]) == (types(func.operands(node)), types(func.results(node)))
    })
}

/// A value with nothing set would be printed as a flag.
fn spell_empty_lists(def: &OpDef, attrs: &mut Attrs) {
    for attr in def.attr.iter().filter(|attr| attr.r#type.starts_with("list")) {
        if attrs.get(&attr.name).and_then(Attr::encoded) == Some(&[]) {
            attrs.set(&attr.name, Attr::ints([]));
        }
    }
}

/// Adds the attributes that the dialect requires, and drops those that the types give back.
fn fit_definition(func: &mut Function, node: NodeId, def: &OpDef, required: &[&str]) {
    let mut attrs = func[node].attrs.clone();
    let sizes = |args, attrs: &Attrs, total| {
        let ranges = signature::actual_ranges(def, args, attrs, total)?;
        Some(spelling::segment_sizes(&Vec::from_iter(
            ranges.iter().map(|range| range.len() as i64),
        )))
    };
    for &key in required {
        let value = match key {
            OPERAND_SEGMENTS => sizes(&def.input_arg, &attrs, func.operands(node).len()),
            RESULT_SEGMENTS => sizes(&def.output_arg, &attrs, func.results(node).len()),
            _ => signature::attr_or_default(Some(def), &attrs, key),
        };
        if let Some(value) = value {
            attrs.set(key, value);
        }
    }
    func[node].attrs.retain(|key| !signature::is_derived(def, key));
    signature::derive_attrs(func, node);
    let derived = &func[node].attrs;
    let results = Vec::from_iter(func.results(node).iter().map(|&value| func.ty(value)));
    let told = dialect::told_by_results(def, &results);
    let is_implied = |key: &str, attr: &Attr| {
        let comes_back = if signature::is_derived(def, key) {
            derived.contains(key) && attr.as_placeholder().is_none()
        } else {
            told.iter().any(|(found, value)| *found == key && value == attr)
        };
        comes_back && !required.contains(&key)
    };
    let kept = attrs.iter().filter(|(key, attr)| !is_implied(key, attr));
    func[node].attrs = kept.map(|(key, attr)| (key.clone(), attr.clone())).collect();
}

/// The dialect's calls take bare symbols, so an attribute `T` given to `f` is written `f.T`.
fn spread_function_attrs(attrs: &mut Attrs) {
    if !attrs.iter().any(|(_, attr)| attr.as_func().is_some()) {
        return;
    }
    let mut spread = Vec::new();
    for (key, attr) in attrs.iter() {
        match attr.as_func().and_then(|_| attr.to_proto()) {
            Some(Value::Func(function)) => {
                spread.push((key.to_string(), Attr::func(&function.name)));
                let inner = function.attr.iter();
                spread.extend(inner.map(|(inner, value)| (format!("{key}.{inner}"), value.into())));
            }
            _ => spread.push((key.to_string(), attr.clone())),
        }
    }
    *attrs = spread.into_iter().collect();
}
