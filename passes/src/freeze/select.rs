//! Cuts what some tensors need out of a model's graph, as a module of its own.

use graphfrost_base::{
    Error, HashMap, IndexMap, Result, count, did_you_mean, err, listing, quoted,
};
use graphfrost_ir::loaded::{Endpoint, Loaded, Signature};
use graphfrost_ir::names::{self, Namer};
use graphfrost_ir::{
    Attr, BodyKind, Function, Mapping, Module, Name, Naming, NodeId, Port, Shape, Tensor, Type,
    ValueId, key, op, order, signature,
};

use super::{Input, Settings, assets};
use crate::edit;

pub struct Selection {
    pub module: Module,
    pub inputs: Vec<Input>,
    pub outputs: Vec<String>,
}

/// A node and one of its ports.
type Outlet = (NodeId, u32);

/// An input or an output.
struct End {
    key: String,
    outlet: Outlet,
    /// What a signature says of it, if one lists it.
    listed: Option<Type>,
}

/// A model's graph, with its nodes by name.
pub struct Source<'a> {
    loaded: &'a Loaded,
    graph: &'a Function,
    nodes: HashMap<&'a str, NodeId>,
}

impl<'a> Source<'a> {
    pub fn of(loaded: &'a Loaded) -> Result<Self> {
        let graph = &loaded.module
            [loaded.module.graph.ok_or_else(|| err!(Invalid, "the model has no graph"))?];
        let mut nodes = HashMap::default();
        nodes.reserve(graph.nodes().count());
        nodes.extend(graph.nodes().map(|node| (graph[node].name.as_str(), node)));
        Ok(Self { loaded, graph, nodes })
    }

    /// A graph from the inputs to the outputs.
    pub fn signature(
        &self,
        signature: Option<&Signature>,
        settings: &Settings,
    ) -> Result<Selection> {
        let (listed_inputs, listed_outputs) =
            signature.map_or((&[][..], &[][..]), |found| (&found.inputs, &found.outputs));
        let outputs = self.outputs(listed_outputs, &settings.outputs)?;
        let mut inputs =
            listed_inputs.iter().map(|input| self.listed(input)).collect::<Result<Vec<_>>>()?;
        for typed in &settings.inputs {
            let input = self.typed(typed, listed_inputs)?;
            if !inputs.iter().any(|known| known.key == input.key) {
                inputs.push(input);
            }
        }

        let mut cut = Cut::new(self, signature.map_or("main", |found| &found.key));
        for (name, text) in &settings.constants {
            let input = self.typed(name, listed_inputs)?;
            cut.fix(&input, text)
                .map_err(|error| error.note(format!("in --set {}", quoted(name))))?;
        }
        inputs.retain(|input| !cut.fed.contains_key(&input.outlet));
        let mut names = self.names(&inputs, &outputs).into_iter();
        let mut inputs: Vec<_> = inputs
            .iter()
            .zip(&mut names)
            .map(|(input, name)| cut.input(input, name, true))
            .collect();
        inputs.extend(cut.copy(outputs.iter().map(|output| output.outlet), &[])?);
        if !settings.keeps_defaults {
            cut.take_defaults();
        }
        for (output, name) in outputs.iter().zip(names) {
            let value = cut.value(output.outlet);
            let returned = cut.func.push_output(name, value);
            returned.ty.is_ref = false;
            returned.attrs.set(key::INDEX_PATH, Attr::strings([&output.key]));
        }
        for (name, shape) in &settings.input_shapes {
            cut.narrow(self.typed(name, listed_inputs)?.outlet, name, shape)?;
        }
        Ok(Selection {
            module: cut.into_module()?,
            inputs,
            outputs: outputs.into_iter().map(|output| output.key).collect(),
        })
    }

    /// A graph that runs the model's init ops, if it has any. Its parameters are the placeholders
    /// that those would need, which no loader feeds.
    pub fn init_op(&self) -> Result<Module> {
        let roots = self
            .loaded
            .init_ops
            .iter()
            .map(|name| Ok(self.outlet(name, false)?.0))
            .collect::<Result<Vec<_>>>()?;
        let mut cut = Cut::new(self, "init_all_tables");
        cut.copy([], &roots)?;
        cut.take_defaults();
        for root in roots.iter().filter_map(|root| cut.mapping.nodes.get(root)) {
            cut.func.add_control(cut.func.ret(), *root);
        }
        cut.into_module()
    }

    fn outputs(&self, listed: &[Endpoint], typed: &[String]) -> Result<Vec<End>> {
        if listed.is_empty() && typed.is_empty() {
            let graph = self.graph;
            let is_likely = |&node: &NodeId| {
                graph.is_unused(node)
                    && !graph.results(node).is_empty()
                    && !graph.op(node).starts_with("Assign")
            };
            let likely = listing(graph.nodes().filter(is_likely).map(|node| &graph[node].name));
            let error = err!(Usage, "the model has no signature that says what its outputs are")
                .help("name them with --outputs");
            return Err(if likely.is_empty() {
                error
            } else {
                error.note(format!("nothing uses {likely}"))
            });
        }
        if typed.is_empty() {
            listed.iter().map(|output| self.listed(output)).collect()
        } else {
            typed.iter().map(|name| self.typed(name, listed)).collect()
        }
    }

    fn listed(&self, endpoint: &Endpoint) -> Result<End> {
        let outlet = self.outlet(&endpoint.tensor, true).map_err(|error| {
            error.note(format!("the signature names it as {}", quoted(&endpoint.key)))
        })?;
        Ok(End { key: endpoint.key.clone(), outlet, listed: Some(endpoint.ty.clone()) })
    }

    /// A signature key, or else a tensor.
    fn typed(&self, name: &str, listed: &[Endpoint]) -> Result<End> {
        if let Some(endpoint) = listed.iter().find(|endpoint| endpoint.key == name) {
            return self.listed(endpoint);
        }
        let with_keys = |error: Error| {
            if listed.is_empty() {
                error
            } else {
                error.note(format!(
                    "the signature's keys are {}",
                    listing(listed.iter().map(|end| &end.key))
                ))
            }
        };
        Ok(End {
            key: name.to_owned(),
            outlet: self.outlet(name, true).map_err(with_keys)?,
            listed: None,
        })
    }

    fn outlet(&self, tensor: &str, needs_port: bool) -> Result<Outlet> {
        let (name, port) = names::split_tensor(tensor);
        let Some(&node) = self.nodes.get(name) else {
            let advice = did_you_mean(name, self.nodes.keys().copied())
                .unwrap_or_else(|| "graphfrost inspect lists the likely inputs and outputs".into());
            return Err(err!(Usage, "the graph has no node called {}", quoted(name)).help(advice));
        };
        let results = self.graph.results(node).len();
        let is_known = self.graph.op(node) == op::CALL
            || self.loaded.module.op_def(self.graph.op(node)).is_some();
        if needs_port && is_known && port as usize >= results {
            let error = err!(
                Usage,
                "there is no tensor {}: {} has {}",
                quoted(tensor),
                self.graph.describe(node),
                count(results, "output")
            );
            return Err(error.help("name a tensor, as NODE or NODE:PORT with ports counted from 0"));
        }
        Ok((node, port))
    }

    /// The name for each input's node, and then for each output's tensor. In a TensorFlow 2 model
    /// the graph's own names mean nothing to its user, so signature keys take their place.
    fn names(&self, inputs: &[End], outputs: &[End]) -> Vec<Name> {
        let ends = || inputs.iter().chain(outputs);
        let by_key = |end: &End| self.loaded.has_object_graph && end.listed.is_some();
        let mut namer = Namer::default();
        let exact: Vec<_> = ends()
            .map(|end| {
                by_key(end)
                    && names::legal(&end.key) == end.key
                    && namer.claim(&end.key.as_str().into())
            })
            .collect();
        let name =
            |(index, end): (usize, &End)| match (&self.graph[end.outlet.0].name, end.outlet.1) {
                _ if exact[index] => end.key.as_str().into(),
                _ if by_key(end) => namer.fresh(names::legal(&end.key).into()),
                (node, 0) => node.clone(),
                (node, port) if index >= inputs.len() => format!("{node}:{port}").into(),
                (node, port) => {
                    let mut wanted = format!("{node}_{port}");
                    while self.nodes.contains_key(wanted.as_str()) {
                        wanted.push('_');
                    }
                    wanted.into()
                }
            };
        ends().enumerate().map(name).collect()
    }
}

/// A function being copied out of the graph.
struct Cut<'a> {
    source: &'a Source<'a>,
    func: Function,
    mapping: Mapping,
    /// What stands in for each tensor at which the graph is cut.
    fed: IndexMap<Outlet, ValueId>,
}

impl<'a> Cut<'a> {
    fn new(source: &'a Source<'a>, exported_name: &str) -> Self {
        let mut func = Function::new(&*names::legal(exported_name), BodyKind::Graph);
        func.public = true;
        func.attrs.set(key::EXPORTED_NAMES, Attr::strings([exported_name]));
        Self { source, func, mapping: Mapping::default(), fed: IndexMap::default() }
    }

    /// Only a placeholder's shape is believed: signatures and `_output_shapes` can be wrong.
    fn type_of(&self, End { outlet: (node, port), listed, .. }: &End) -> Type {
        let graph = self.source.graph;
        let dtype = graph
            .find_result(*node, &Port::Index(*port))
            .and_then(|value| graph.ty(value).dtype)
            .or_else(|| listed.as_ref()?.dtype);
        let declared = || {
            signature::placeholder_shape(
                graph.op(*node),
                &graph[*node].attrs,
                self.source.loaded.module.producer(),
            )
        };
        let shape = if op::is_placeholder(graph.op(*node)) { declared() } else { Shape::UNKNOWN };
        dtype.map_or(Type::UNKNOWN, Type::unranked).with_shape(shape)
    }

    fn feed(&mut self, (node, port): Outlet, value: ValueId) {
        let graph = self.source.graph;
        self.fed.insert((node, port), value);
        self.mapping
            .values
            .extend(graph.find_result(node, &Port::Index(port)).map(|old| (old, value)));
        // As in TensorFlow, any other node still runs for those that wait for it.
        if op::is_placeholder(graph.op(node)) {
            self.mapping.nodes.insert(node, self.func.producer(value));
        }
    }

    fn input(&mut self, end: &End, name: Name, is_declared: bool) -> Input {
        if !self.fed.contains_key(&end.outlet) {
            let (param, old) =
                (self.func.push_param(name, self.type_of(end)), &self.source.graph[end.outlet.0]);
            (self.func[param].device, self.func[param].location) =
                (old.device.clone(), old.location.clone());
            self.func[param].attrs.set(key::INDEX_PATH, Attr::strings([&end.key]));
            self.feed(end.outlet, self.func.result(param, 0));
        }
        Input {
            key: end.key.clone(),
            param: self.func.producer(self.fed[&end.outlet]),
            is_declared,
        }
    }

    fn fix(&mut self, end: &End, text: &str) -> Result<()> {
        let ty = self.type_of(end);
        let dtype = ty
            .dtype
            .ok_or_else(|| err!(Usage, "the dtype of {} is not known", quoted(&end.key)))?;
        self.constant(end.outlet, Tensor::parse(text, dtype, &ty.shape)?);
        Ok(())
    }

    fn constant(&mut self, outlet: Outlet, tensor: Tensor) {
        let mut model = self.source.graph[outlet.0].clone();
        model.naming = if outlet.1 == 0 { model.naming } else { Naming::Suggested };
        let node = self.func.add_node(self.func.end(), model, &[], [Type::UNKNOWN]);
        self.func.make_constant(node, tensor);
        self.feed(outlet, self.func.result(node, 0));
    }

    fn narrow(&mut self, outlet: Outlet, name: &str, shape: &Shape) -> Result<()> {
        let input = self
            .fed
            .get(&outlet)
            .copied()
            .filter(|&value| self.func.is_param(self.func.producer(value)));
        let input = input.ok_or_else(|| {
            err!(Usage, "--input-shape names {}, which is not an input", quoted(name))
                .help("list it in --inputs too")
        })?;
        let ty = self.func.ty(input).clone();
        let narrowed = ty.shape.refine(shape).ok_or_else(|| {
            err!(
                Usage,
                "the shape {shape} contradicts the model, where input {} is {}",
                quoted(name),
                ty.shape
            )
            .help("--input-shape can only fill in what the model leaves unknown")
        })?;
        self.func.set_type(input, ty.with_shape(narrowed));
        Ok(())
    }

    /// Copies what the tensors and nodes need. Returns the other inputs that it came upon.
    fn copy(
        &mut self,
        tensors: impl IntoIterator<Item = Outlet>,
        nodes: &[NodeId],
    ) -> Result<Vec<Input>> {
        let (graph, loaded) = (self.source.graph, self.source.loaded);
        for asset in &loaded.assets {
            // An asset's node may be one that the exporter pruned.
            if let Some(outlet) = self
                .source
                .outlet(&asset.tensor, true)
                .ok()
                .filter(|outlet| !self.fed.contains_key(outlet))
            {
                self.constant(outlet, assets::marker(&asset.file));
            }
        }
        let roots = tensors
            .into_iter()
            .filter(|outlet| !self.fed.contains_key(outlet))
            .map(|(node, _)| node)
            .chain(nodes.iter().copied());
        let needed = order::reach(roots, |node| {
            let operands = graph
                .operands(node)
                .iter()
                .filter(|operand| !self.mapping.values.contains_key(operand));
            operands
                .map(|&operand| graph.producer(operand))
                .chain(graph.controls(node))
                .filter(|before| !self.mapping.nodes.contains_key(before))
        });
        let mut found = Vec::new();
        for node in graph.nodes().filter(|&node| {
            needed[node] && matches!(graph.op(node), "Placeholder" | "PlaceholderV2")
        }) {
            let name = &graph[node].name;
            found.push(self.input(
                &End { key: format!("{name}:0"), outlet: (node, 0), listed: None },
                name.clone(),
                false,
            ));
        }
        edit::copy_subgraph(&mut self.func, graph, &needed, &mut self.mapping);
        Ok(found)
    }

    fn take_defaults(&mut self) {
        for node in self.func.nodes_where(|op| op == "PlaceholderWithDefault") {
            let default = self.func.operands(node).to_vec();
            self.func.make_op(node, "Identity", &default);
        }
    }

    fn value(&mut self, (node, port): Outlet) -> ValueId {
        self.fed
            .get(&(node, port))
            .copied()
            .unwrap_or_else(|| self.func.result_at(self.mapping.nodes[&node], Port::Index(port)))
    }

    fn into_module(self) -> Result<Module> {
        let source = &self.source.loaded.module;
        let module = module_around(self.func, source)?;
        if !source.stored.gradients.is_empty() {
            check_takes_no_gradient(&module)?;
        }
        Ok(module)
    }
}

/// A library's custom gradients go by the names and signatures of functions, which passes change.
fn check_takes_no_gradient(module: &Module) -> Result<()> {
    for (_, func) in module.functions() {
        if let Some(&node) = func.nodes_where(|op| op == "SymbolicGradient").first() {
            let error = err!(
                Refused,
                "{} may rely on a custom gradient, which freezing cannot keep",
                func.describe(node)
            );
            return Err(func
                .blame(node, error)
                .help("choose outputs that take no gradient, or build them with tf.function"));
        }
    }
    Ok(())
}

/// A SavedModel module whose graph is `func`, with the functions of `source` that it calls.
pub fn module_around(func: Function, source: &Module) -> Result<Module> {
    let mut module = Module::default();
    (module.versions, module.declared_ops, module.is_saved_model) =
        (source.versions.clone(), source.declared_ops.clone(), true);
    module.graph = Some(edit::adopt(&mut module, source, func)?);
    Ok(module)
}
