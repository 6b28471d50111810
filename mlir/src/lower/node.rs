//! One op as a node: its name, and the attributes that a `NodeDef` has where MLIR has types.

use std::collections::BTreeMap;
use std::sync::Arc;

use graphfrost_base::{IndexMap, Result, err, escaped, quoted};
use graphfrost_ir::{
    Attr, Attrs, Frame, Function, Location, Name, Node, NodeId, Place, Port, Type, ValueId, key,
    op, replicate, signature,
};
use graphfrost_proto::ops;
use graphfrost_proto::tf::OpDef;
use graphfrost_proto::tf::attr_value::Value as Proto;
use graphfrost_proto::tf::op_def::ArgDef;

use super::Lowering;
use crate::dialect::{self, FUNCTIONAL_OPS, IS_STATELESS, SHAPE_INVARIANT};
use crate::spelling::{self, GLOBAL, OPERAND_SEGMENTS, PORTS, QUANTIZED_TYPE, RESULT_SEGMENTS};
use crate::syntax::{Attribute, Dict, Loc, MlirOp, ParsedAttr, Ty, attr_value};

impl<'s> Lowering<'_, 's> {
    /// Adds `op`, without its regions.
    pub(super) fn add_node(
        &self,
        func: &mut Function,
        place: Place,
        op: &mut MlirOp<'s>,
        operands: &[ValueId],
    ) -> Result<NodeId> {
        let mut node = self.node(op)?;
        let ports = node.attrs.remove(PORTS).and_then(|ports| ports.as_strings());
        let id = func.add_node(place, node, operands, []);
        for (index, ty) in op.result_types.iter().enumerate() {
            let named = ports.as_ref().and_then(|ports| port(ports.get(index)?));
            let value = func.result_at(id, named.unwrap_or(Port::Index(index as u32)));
            func.set_type(value, ty.clone());
            if func.results(id).get(index) != Some(&value) {
                return Err(self.parser.blame(op.at, err!(Invalid, "{PORTS} is not in order")));
            }
        }
        if let Some(def) = ops::builtin(func.op(id)) {
            derive(func, id, def);
        }
        Ok(id)
    }

    pub(super) fn node(&self, op: &mut MlirOp<'s>) -> Result<Node> {
        let mut node = self.located(&op.position, &op.loc)?;
        let own = op.name.strip_prefix("tf.").filter(|own| !own.contains(['.', '$']));
        let structured = match op.name.as_str() {
            replicate::OP => crate::replicate::read(&mut op.attrs)?,
            _ => Vec::new(),
        };
        if op.name == "tfl.quantize" {
            op.attrs.0.retain(|(key, attribute)| !repeats_result(key, attribute, &op.result_types));
        }
        let attrs = self.attrs(std::mem::take(&mut op.attrs), |key| (key, own.is_some()));
        node.attrs = attrs.map_err(|error| self.parser.blame(op.at, error))?;
        if !structured.is_empty() {
            let others = node.attrs.iter().map(|(key, attr)| (key.to_string(), attr.clone()));
            node.attrs = BTreeMap::from_iter(others.chain(structured)).into_iter().collect();
        }
        node.op = own.unwrap_or(&op.name).into();
        let fail = |error| Err(self.parser.blame(op.at, error));
        if own.is_some() {
            leave_dialect(&mut node)?;
        } else if !op.name.contains('.') || op.name.starts_with('$') {
            return fail(err!(Invalid, "the op {} names no dialect", quoted(&op.name)));
        } else if !op.properties.is_empty() {
            node.attrs.set(key::PROPERTIES, Attr::strings(&op.properties));
        }
        if op.name.starts_with("ml_program.")
            && let Some(global) = node.attrs.func(GLOBAL).filter(|&it| !self.symbols.contains(it))
        {
            return fail(err!(Invalid, "undefined global {}", quoted(global)));
        }
        let callee = match node.op.as_str() {
            op::CALL => node.attrs.func(key::CALLEE),
            op::FUNC_CALL => node.attrs.func("callee"),
            _ => return Ok(node),
        };
        match callee {
            Some(callee) if self.symbols.contains(callee) => Ok(node),
            Some(callee) => {
                fail(err!(Invalid, "call to the undefined function {}", quoted(callee)))
            }
            None => fail(err!(Invalid, "{} names no function", escaped(&op.name))),
        }
    }

    /// A node with nothing but a name and a location.
    pub(super) fn located(&self, position: &Frame, loc: &Loc<'s>) -> Result<Node> {
        let origin = self.parser.resolve(loc)?;
        let location = Location { text: Some(position.clone()), stack: origin.stack.to_vec() };
        let name = node_name(origin.name.as_deref().unwrap_or_default());
        Ok(Node { name, location: Some(Arc::new(location)), ..Node::default() })
    }

    /// Sorted attributes. `rename` gives each key's new name, and whether it is TensorFlow's own:
    /// others are kept as spelled unless they would be printed just so.
    pub(super) fn attrs(
        &self,
        dict: Dict,
        rename: impl Fn(String) -> (String, bool),
    ) -> Result<Attrs> {
        let mut attrs = IndexMap::default();
        for (key, attribute) in dict.0 {
            if key.strip_prefix("tf.").unwrap_or(&key).starts_with('$') {
                let error = err!(Unsupported, "the attribute name {} is reserved", quoted(&key));
                return Err(error.help("rename it so that it does not start with '$'"));
            }
            let (key, is_own) = rename(key);
            let held = if is_own || attribute.is_exact() { attribute.to_attr()? } else { None };
            attrs.insert(key, held.map_or_else(|| self.foreign(&attribute), Ok)?);
        }
        attrs.sort_keys();
        Ok(attrs.into_iter().collect())
    }

    fn foreign(&self, attribute: &Attribute) -> Result<Attr> {
        Ok(match &attribute.value {
            ParsedAttr::Type(Ty::Tensor(ty)) if ty.quantized().is_some() => {
                Attr::Foreign(crate::print::type_text(ty).into())
            }
            ParsedAttr::Unit => Attr::Foreign("unit".into()),
            ParsedAttr::Integers(sizes) if attribute.span.is_empty() => {
                spelling::segment_sizes(sizes)
            }
            _ => Attr::Foreign(self.parser.spelling(attribute.span.clone())?.into()),
        })
    }
}

/// Whether this is a `qtype` that says nothing new. The printer adds it again, so passes need not.
fn repeats_result(key: &str, attribute: &Attribute, results: &[Type]) -> bool {
    match (key, &attribute.value, results) {
        (QUANTIZED_TYPE, ParsedAttr::Type(Ty::Tensor(ty)), [result]) => ty == result,
        _ => false,
    }
}

/// A location's name without its `@function`, and with a dot for each character that no node has.
fn node_name(location: &str) -> Name {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '/' | '-' | '>');
    location.split('@').next().unwrap_or_default().replace(|c| !is_legal(c), ".").into()
}

/// `argument:index` or `argument`; `None` for a port that has only its position.
fn port(text: &str) -> Option<Port> {
    let (name, index) =
        text.split_once(':').map_or((text, None), |(name, index)| (name, index.parse().ok()));
    (!name.is_empty()).then(|| Port::Named(name.into(), index))
}

/// Undoes the `tf` dialect's own ways of saying what a `NodeDef` says.
fn leave_dialect(node: &mut Node) -> Result<()> {
    let attrs = &mut node.attrs;
    if let Some(device) = attrs.str("device").map(Name::from) {
        node.device = device;
        attrs.remove("device");
    }
    // Until 2020 a node's name was an attribute.
    let has_own_name =
        || ops::builtin(&node.op).is_none_or(|def| def.attr.iter().any(|attr| attr.name == "name"));
    if let Some(name) = attrs.str("name")
        && !has_own_name()
    {
        node.name = node_name(name);
        attrs.remove("name");
    }
    gather_function_attrs(attrs)?;
    if node.op == "LegacyCall" {
        node.op = op::CALL.into();
        if let Some(callee) = attrs.remove("f") {
            attrs.set(key::CALLEE, callee);
        }
        if attrs.bool("_disable_call_shape_inference") == Some(false) {
            attrs.remove("_disable_call_shape_inference");
        }
    } else if FUNCTIONAL_OPS.contains(&node.op.as_str())
        && attrs.remove(IS_STATELESS).and_then(|flag| flag.as_bool()) == Some(true)
    {
        node.op = format!("Stateless{}", node.op).into();
    }
    Ok(())
}

/// Moves each `f.T` into the function-valued attribute `f`.
fn gather_function_attrs(attrs: &mut Attrs) -> Result<()> {
    if !attrs.iter().any(|(key, _)| key.contains('.')) {
        return Ok(());
    }
    let (mut functions, mut gathered) = (IndexMap::default(), IndexMap::default());
    // Sorted, so `f` comes before `f.T`.
    for (key, attr) in attrs.iter() {
        if let Some((owner, inner)) = key.split_once('.')
            && let Some(Proto::Func(function)) = functions.get_mut(owner)
            && let Some(value) = attr_value(attr)?
        {
            function.attr.insert(inner.to_owned(), value);
        } else {
            gathered.insert(key.clone(), attr.clone());
            let function = attr.as_func().and_then(|_| attr.to_proto());
            functions.extend(function.map(|function| (key.as_str(), function)));
        }
    }
    gathered
        .extend(functions.into_iter().map(|(key, value)| (key.into(), Attr::from_proto(value))));
    *attrs = gathered.into_iter().collect();
    Ok(())
}

/// Sets the attributes that the dialect leaves to the types. A generic function's `$T` stays.
fn derive(func: &mut Function, id: NodeId, def: &OpDef) {
    let mut attrs = std::mem::take(&mut func[id].attrs);
    let generic: Vec<_> = def
        .attr
        .iter()
        .filter_map(|attr| Some((&attr.name, attrs.get(&attr.name)?.clone())))
        .filter(|(_, attr)| attr.as_placeholder().is_some())
        .collect();
    let types = |values: &[ValueId]| Vec::from_iter(values.iter().map(|&value| func.ty(value)));
    let results = types(func.results(id));
    if let Some(sizes) = take_segments(&mut attrs, [OPERAND_SEGMENTS, "operand_segment_sizes"]) {
        size_lists(&def.input_arg, &sizes, &types(func.operands(id)), &mut attrs);
    }
    if let Some(sizes) = take_segments(&mut attrs, [RESULT_SEGMENTS, "result_segment_sizes"]) {
        size_lists(&def.output_arg, &sizes, &results, &mut attrs);
    }
    describe_results(def, &results, &mut attrs);
    func[id].attrs = attrs;
    signature::derive_attrs(func, id);
    for (key, placeholder) in generic {
        func[id].attrs.set(key, placeholder);
    }
}

fn take_segments(attrs: &mut Attrs, keys: [&str; 2]) -> Option<Vec<i64>> {
    let sizes = keys.into_iter().find_map(|key| attrs.remove(key))?;
    sizes
        .as_ints()
        .or_else(|| sizes.to_tensor().ok().filter(|sizes| sizes.len() < 256)?.integers().ok())
}

/// Sets the attributes that give the lists among `args` their lengths.
fn size_lists(args: &[ArgDef], sizes: &[i64], mut types: &[&Type], attrs: &mut Attrs) {
    for (arg, &size) in args.iter().zip(sizes) {
        let Some((list, rest)) = types.split_at_checked(size as usize) else { return };
        types = rest;
        if !arg.number_attr.is_empty() {
            attrs.set(&arg.number_attr, Attr::int(size));
        } else if !arg.type_list_attr.is_empty()
            && let Some(dtypes) = list.iter().map(|ty| ty.dtype).collect::<Option<Vec<_>>>()
        {
            attrs.set(&arg.type_list_attr, Attr::dtypes(dtypes));
        }
    }
}

fn describe_results(def: &OpDef, results: &[&Type], attrs: &mut Attrs) {
    if attrs.remove(SHAPE_INVARIANT).is_some() {
        attrs.set("output_shapes", Attr::shapes(results.iter().map(|ty| &ty.shape)));
    }
    for (key, value) in dialect::told_by_results(def, results) {
        if !attrs.contains(key) {
            attrs.set(key, value);
        }
    }
}
