//! Builds a graph that calls saved functions as `tf.saved_model.load` would: on placeholders, and
//! on a node for each object that they capture.

use graphfrost_base::{HashMap, IndexMap, Result, err, limits, quoted};
use graphfrost_ir::loaded::{Endpoint, Signature};
use graphfrost_ir::names::{self, Namer, NodesByName};
use graphfrost_ir::{
    Attr, BodyKind, Builder, DType, FuncId, Function, Module, Name, Naming, Node, NodeId, Shape,
    Tensor, Type, ValueId, signature, variable,
};
use graphfrost_proto::tf;
use graphfrost_proto::tf::saved_object::Kind;

use super::pairing::{self, Trace};
use crate::diff::gradients;
use crate::diff::unfrozen::Unfrozen;
use crate::saved_objects;

/// The attribute by which a node names the object whose saved values it has.
pub const OBJECT_KEY: &str = "shared_name";

/// A graph with a signature for each trace, and the number of the object behind each [`OBJECT_KEY`].
pub fn graph_for(
    source: &Module,
    objects: &tf::SavedObjectGraph,
    traces: &[(&str, &Trace)],
) -> Result<(Unfrozen, HashMap<Name, usize>)> {
    let old = source.graph_id();
    let mut caller = CallBuilder {
        source,
        graph: &source[old],
        constants: NodesByName::of(&source[old]),
        objects,
        names: HashMap::default(),
        namer: Namer::default(),
    };
    let mut body = WrapperBody::new(source[old].name());
    body.func.public = true;
    let signatures = traces.iter().map(|(path, trace)| caller.expose(&mut body, path, trace));
    let signatures = signatures.collect::<Result<_>>()?;

    let mut module = source.clone();
    module.remove_function(old);
    module.graph = Some(module.add_function(body.func));
    caller.attach_gradients(&mut module)?;
    let numbers = caller.names.into_iter().map(|(number, name)| (name, number)).collect();
    Ok((Unfrozen { module, signatures, init_ops: Vec::new() }, numbers))
}

struct CallBuilder<'a> {
    source: &'a Module,
    /// The model's own graph, which holds the captured constants.
    graph: &'a Function,
    constants: NodesByName,
    objects: &'a tf::SavedObjectGraph,
    names: HashMap<usize, Name>,
    namer: Namer,
}

/// A function being built, and what stands for each object in it.
struct WrapperBody {
    func: Function,
    captured: HashMap<usize, ValueId>,
    /// How many resources are being made, each for the function that makes the one before.
    depth: usize,
}

impl WrapperBody {
    fn new(name: &str) -> Self {
        Self { func: Function::new(name, BodyKind::Graph), captured: HashMap::default(), depth: 0 }
    }

    fn add(&mut self, node: Node, operands: &[ValueId]) -> ValueId {
        let end = self.func.end();
        let node = Builder::new(&mut self.func, end, Node::default()).add(node, operands);
        self.func.result(node, 0)
    }
}

impl<'a> CallBuilder<'a> {
    fn node(&mut self, op: &str, name: &str) -> Node {
        Node::new(op).named(self.namer.fresh(names::legal(name).into()), Naming::Interface)
    }

    fn expose(&mut self, body: &mut WrapperBody, path: &str, trace: &Trace) -> Result<Signature> {
        let mut signature = Signature {
            key: path.to_owned(),
            method_name: trace.spelling.clone(),
            ..Signature::default()
        };
        let mut types = self.argument_types(&trace.name)?;
        // A composite argument has several parameters, and its types are in the spelling.
        if trace.arguments.len() == types.len() {
            types.clone_from(&trace.arguments);
        } else {
            signature.method_name.extend(trace.arguments.iter().map(|ty| format!(" {ty}")));
        }
        let mut arguments = Vec::new();
        for (index, ty) in types.into_iter().enumerate() {
            let node = self.node("Placeholder", &format!("{path}/argument_{index}"));
            let tensor = node.name.to_string();
            let dtype = Attr::dtype(ty.dtype.unwrap_or(DType::VARIANT));
            arguments.push(body.add(node.with_attr("dtype", dtype), &[]));
            signature.inputs.push(Endpoint { key: format!("argument {index}"), tensor, ty });
        }
        let call = self.call(body, &trace.name, arguments)?;
        let name = body.func[call].name.clone();
        for (index, &result) in body.func.results(call).iter().enumerate() {
            let (key, tensor) = (format!("result {index}"), format!("{name}:{index}"));
            signature.outputs.push(Endpoint { key, tensor, ty: body.func.ty(result).clone() });
        }
        if signature.outputs.is_empty() {
            signature.outputs.push(Endpoint {
                key: "effects".into(),
                tensor: name.into(),
                ty: Type::UNKNOWN,
            });
        }
        Ok(signature)
    }

    /// The types of the parameters that come before the captured objects.
    fn argument_types(&self, name: &str) -> Result<Vec<Type>> {
        let (func, saved) = (
            saved_objects::function(self.source, name)?,
            pairing::saved_trace(self.objects, name)?,
        );
        let Some(count) = func.params().len().checked_sub(saved.bound_inputs.len()) else {
            return Err(err!(
                Invalid,
                "the saved function {} captures more than it takes",
                quoted(name)
            ));
        };
        Ok((0..count).map(|index| bare(func.ty(func.param(index)))).collect())
    }

    fn call(
        &mut self,
        body: &mut WrapperBody,
        name: &str,
        mut operands: Vec<ValueId>,
    ) -> Result<NodeId> {
        for &number in &pairing::saved_trace(self.objects, name)?.bound_inputs {
            operands.push(self.capture(body, number as usize)?);
        }
        let results = saved_objects::function(self.source, name)?
            .outputs()
            .iter()
            .map(|output| bare(&output.ty));
        let node = self
            .node("StatefulPartitionedCall", "StatefulPartitionedCall")
            .with_attr("f", Attr::func(name));
        let node = body.func.add_node(body.func.end(), node, &operands, results);
        signature::derive_attrs(&mut body.func, node);
        Ok(node)
    }

    fn capture(&mut self, body: &mut WrapperBody, number: usize) -> Result<ValueId> {
        if let Some(&value) = body.captured.get(&number) {
            return Ok(value);
        }
        let object = saved_objects::object(self.objects, number as i64)?;
        let value = match &object.kind {
            Some(Kind::Variable(saved)) => {
                let shape = saved.shape.as_ref().and_then(Shape::from_proto).unwrap_or_default();
                let dtype = Type::from_proto(saved.dtype).dtype.unwrap_or(DType::VARIANT);
                let node = self.holder(variable::HANDLE_OP, &saved.name, number);
                body.add(
                    node.with_attr("dtype", Attr::dtype(dtype))
                        .with_attr("shape", Attr::shape(&shape)),
                    &[],
                )
            }
            Some(Kind::Asset(_)) => {
                let node = self.holder("Placeholder", "asset", number);
                body.add(node.with_attr("dtype", Attr::dtype(DType::STRING)), &[])
            }
            Some(Kind::Resource(_)) => {
                let handle = self.create(body, object)?;
                body.add(self.holder("Identity", "resource", number), &[handle])
            }
            Some(Kind::Constant(saved)) => {
                let found = self.constants.get(self.graph, &saved.operation);
                let missing = || {
                    err!(Invalid, "the captured constant {} is missing", quoted(&saved.operation))
                };
                let value = found
                    .and_then(|node| self.graph[node].attrs.get("value"))
                    .ok_or_else(missing)?;
                self.constant(body, &saved.operation, value.to_tensor()?)
            }
            // Only a gradient captures one: it is a tensor of the function that is differentiated.
            Some(Kind::CapturedTensor(saved)) => {
                let ty = saved_objects::function(self.source, &saved.concrete_function)
                    .ok()
                    .and_then(|func| {
                        let (name, _) = names::split_tensor(&saved.name);
                        let node = func
                            .params()
                            .iter()
                            .copied()
                            .chain(func.nodes())
                            .find(|&node| func[node].name == name)?;
                        func.ty(*func.results(node).first()?).dtype
                    });
                let node = self
                    .node("Placeholder", "captured")
                    .with_attr("_tensor", Attr::string(&saved.name));
                body.add(node.with_attr("dtype", Attr::dtype(ty.unwrap_or(DType::VARIANT))), &[])
            }
            _ => {
                return Err(err!(
                    Unsupported,
                    "a saved function captures object {number}, which is no tensor"
                ));
            }
        };
        body.captured.insert(number, value);
        Ok(value)
    }

    /// A node that [names](OBJECT_KEY) an object, by the same name in every function.
    fn holder(&mut self, op: &str, wanted: &str, number: usize) -> Node {
        let name = self
            .names
            .entry(number)
            .or_insert_with(|| self.namer.fresh(names::legal(wanted).into()));
        Node::new(op)
            .named(name.clone(), Naming::Interface)
            .with_attr(OBJECT_KEY, Attr::string(name.as_str()))
    }

    fn constant(&mut self, body: &mut WrapperBody, name: &str, tensor: Tensor) -> ValueId {
        let node = self.node("Const", name).with_attr("dtype", Attr::dtype(tensor.dtype()));
        body.add(node.with_attr("value", Attr::Tensor(tensor)), &[])
    }

    /// The handle of a resource, from the function that it was saved with.
    fn create(&mut self, body: &mut WrapperBody, resource: &tf::SavedObject) -> Result<ValueId> {
        let maker = saved_objects::object(self.objects, saved_objects::maker(resource)?)?;
        let unmade = || err!(Invalid, "the function that makes a saved resource gives none");
        let name = saved_objects::trace_names(maker).first().ok_or_else(unmade)?;
        if body.depth == limits::NESTING {
            return Err(err!(
                Limit,
                "saved resources are made from one another too deeply, or in a cycle"
            ));
        }
        body.depth += 1;
        let call = self.call(body, name, Vec::new())?;
        body.depth -= 1;
        body.func.results(call).first().copied().ok_or_else(unmade)
    }

    /// Points each node that has a `tf.custom_gradient` at a function that calls the gradient on
    /// what it captures.
    fn attach_gradients(&mut self, module: &mut Module) -> Result<()> {
        let mut wrappers = IndexMap::default();
        for def in gradients::listed(module).registered_gradients {
            if !def.registered_op_type.is_empty() {
                let wrapper = self.gradient(module, &def.gradient_func)?;
                wrappers.insert(def.registered_op_type, module[wrapper].name().clone());
            }
        }
        if wrappers.is_empty() {
            return Ok(());
        }
        for id in module.function_ids() {
            for node in Vec::from_iter(module[id].nodes()) {
                let registered = module[id][node].attrs.str("_gradient_op_type");
                if let Some(wrapper) = registered.and_then(|name| wrappers.get(name)) {
                    module[id][node].attrs.set(gradients::KEY, Attr::func(wrapper));
                }
            }
        }
        Ok(())
    }

    fn gradient(&mut self, module: &mut Module, name: &str) -> Result<FuncId> {
        if !self.objects.concrete_functions.contains_key(name) {
            return Ok(module
                .find(saved_objects::function(self.source, name)?.name())
                .expect("it has the source's functions"));
        }
        let mut body = WrapperBody::new("gradient");
        let types = self.argument_types(name)?.into_iter().enumerate();
        let params: Vec<_> = types
            .map(|(index, ty)| body.func.push_param(format!("argument_{index}"), ty))
            .collect();
        let arguments = params.into_iter().map(|param| body.func.result(param, 0)).collect();
        let call = self.call(&mut body, name, arguments)?;
        for (index, result) in body.func.results(call).to_vec().into_iter().enumerate() {
            body.func.push_output(format!("result_{index}"), result);
        }
        Ok(module.add_function(body.func))
    }
}

/// Only the dtype: a file may or may not record what else was inferred.
fn bare(ty: &Type) -> Type {
    ty.dtype.map_or(Type::UNKNOWN, Type::unranked)
}
