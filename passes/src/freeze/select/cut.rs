//! Copies what some tensors need out of a model's graph, as a module of its own.

use graphfrost_base::{HashSet, IndexMap, Result, err, quoted};
use graphfrost_ir::{
    Attr, BodyKind, DType, Function, Mapping, Module, Name, Naming, NodeId, Port, Shape, Tensor,
    Type, ValueId, calls, key, names, op, order, signature,
};

use super::{End, Outlet, Selection, WholeModel};
use crate::analysis::resources::{Access, Resources};
use crate::edit;
use crate::freeze::{Constant, Input, assets, tables};
use crate::shapes::Facts;

/// A function being copied out of the graph.
pub(super) struct Cut<'a> {
    source: &'a WholeModel<'a>,
    func: Function,
    mapping: Mapping,
    /// What stands in for each tensor at which the graph is cut.
    fed: IndexMap<Outlet, ValueId>,
    /// The index of the signature that is being copied.
    signature: usize,
    inputs: Vec<Input>,
    /// The key of each output, and the index of its signature.
    outputs: Vec<(String, usize)>,
    warnings: Vec<String>,
}

impl<'a> Cut<'a> {
    pub fn new(source: &'a WholeModel<'a>, exported_name: &str) -> Self {
        let mut func = Function::new(&*names::legal(exported_name), BodyKind::Graph);
        func.public = true;
        func.attrs.set(key::EXPORTED_NAMES, Attr::strings([exported_name]));
        Self {
            source,
            func,
            mapping: Mapping::default(),
            fed: IndexMap::default(),
            signature: 0,
            inputs: Vec::new(),
            outputs: Vec::new(),
            warnings: Vec::new(),
        }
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
                self.source.module.producer(),
            )
        };
        let shape = if op::is_placeholder(graph.op(*node)) { declared() } else { Shape::UNKNOWN };
        dtype.map_or(Type::UNKNOWN, Type::unranked).with_shape(shape)
    }

    pub fn is_fed(&self, outlet: Outlet) -> bool {
        self.fed.contains_key(&outlet)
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

    pub fn input(&mut self, end: &End, name: Name, is_declared: bool) {
        if !self.fed.contains_key(&end.outlet) {
            let (param, old) =
                (self.func.push_param(name, self.type_of(end)), &self.source.graph[end.outlet.0]);
            (self.func[param].device, self.func[param].location) =
                (old.device.clone(), old.location.clone());
            self.func[param].attrs.set(key::INDEX_PATH, Attr::strings([&end.key]));
            self.feed(end.outlet, self.func.result(param, 0));
        }
        let (key, param) = (end.key.clone(), self.func.producer(self.fed[&end.outlet]));
        self.inputs.push(Input { key, param, signature: self.signature, is_declared });
    }

    pub fn fix(&mut self, end: &End, constant: &Constant) -> Result<()> {
        let ty = self.type_of(end);
        let dtype = ty
            .dtype
            .ok_or_else(|| err!(Usage, "the dtype of {} is not known", quoted(&end.key)))?;
        let tensor = match constant {
            Constant::String(bytes) if dtype == DType::STRING => {
                let dims =
                    if ty.shape.rank().is_none() { Some(&[][..]) } else { ty.shape.static_dims() };
                let dims = dims.ok_or_else(|| {
                    err!(Usage, "one string is given, but {} is needed", ty.shape)
                        .help("give a list")
                })?;
                Tensor::repeating_strings(dims, vec![bytes.clone()])?
            }
            Constant::String(bytes) => {
                Tensor::parse(&String::from_utf8_lossy(bytes), dtype, &ty.shape)?
            }
            Constant::Typed(text) => Tensor::parse(text, dtype, &ty.shape)?,
        };
        self.constant(end.outlet, tensor);
        Ok(())
    }

    fn constant(&mut self, outlet: Outlet, tensor: Tensor) {
        let mut model = self.source.graph[outlet.0].clone();
        model.naming = if outlet.1 == 0 { model.naming } else { Naming::Suggested };
        let node = self.func.add_node(self.func.end(), model, &[], [Type::UNKNOWN]);
        self.func.make_constant(node, tensor);
        self.feed(outlet, self.func.result(node, 0));
    }

    pub fn narrow(&mut self, outlet: Outlet, name: &str, shape: &Shape) -> Result<()> {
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
        if narrowed != *shape && shape.rank().is_some() {
            self.warnings.push(format!(
                "input {} is {narrowed}, not {shape}: a ? cannot open a size that the model fixes",
                quoted(name)
            ));
        }
        self.func.set_type(input, ty.with_shape(narrowed));
        Ok(())
    }

    /// Gives the input that stands in for a tensor the shape that the tensor has.
    pub fn take_inferred_shape(&mut self, (node, port): Outlet, facts: &Facts) {
        let Some(old) = self.source.graph.find_result(node, &Port::Index(port)) else { return };
        let input = self.fed[&(node, port)];
        self.func.set_type(input, self.func.ty(input).clone().with_shape(facts[old].shape.clone()));
    }

    /// Copies the writes to each variable or table that the copied nodes touch. A TensorFlow 2
    /// signature runs them in every call, whichever of its tensors is taken.
    pub fn keep_writes(&mut self) -> Result<()> {
        let resources = Resources::of(self.source.module)?;
        let accesses = &resources[self.source.module.graph_id()].accesses;
        loop {
            let (copied, others): (Vec<&Access>, Vec<_>) =
                accesses.iter().partition(|access| self.mapping.nodes.contains_key(&access.node));
            let touched = HashSet::<_>::from_iter(copied.iter().map(|access| &access.resource));
            let writes =
                others.iter().filter(|it| it.effect.may_write() && touched.contains(&it.resource));
            let writers = Vec::from_iter(writes.map(|access| access.node));
            if writers.is_empty() {
                return Ok(());
            }
            self.copy([], &writers)?;
            self.run(&writers);
        }
    }

    /// Makes the next signature take its own inputs, and its own copies of the `own` nodes.
    pub fn end_signature(&mut self, own: &order::NodeSet) {
        let (graph, old) = (self.source.graph, std::mem::take(&mut self.mapping));
        for node in graph.nodes() {
            let Some(&copy) = old.nodes.get(&node) else { continue };
            if !own[node] {
                self.mapping.nodes.insert(node, copy);
                let results = graph.results(node).iter();
                self.mapping
                    .values
                    .extend(results.filter_map(|it| Some((*it, *old.values.get(it)?))));
            } else if let Some(frame) = self.func[copy].attrs.str("frame_name") {
                // Each copy of a loop needs a frame of its own.
                let frame = Attr::string(format!("{frame}/{}", self.signature));
                self.func[copy].attrs.set("frame_name", frame);
            }
        }
        // The ports of one name would be gathered in one node, even from several signatures.
        for output in self.func.outputs_mut() {
            output.name = output.name.replace(":", "_").as_str().into();
        }
        self.fed.clear();
        self.signature += 1;
    }

    /// Copies what the tensors and nodes need. Any placeholder among that becomes an input.
    pub fn copy(
        &mut self,
        tensors: impl IntoIterator<Item = Outlet>,
        nodes: &[NodeId],
    ) -> Result<()> {
        let graph = self.source.graph;
        self.mark_assets();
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
        let placeholders = graph.nodes_where(|op| matches!(op, "Placeholder" | "PlaceholderV2"));
        for node in placeholders.into_iter().filter(|&node| needed[node]) {
            let name = &graph[node].name;
            let end = End { key: format!("{name}:0"), outlet: (node, 0), listed: None };
            self.input(&end, name.clone(), false);
        }
        edit::copy_subgraph(&mut self.func, graph, &needed, &mut self.mapping);
        Ok(())
    }

    fn mark_assets(&mut self) {
        let source = self.source;
        // A settled graph has its marks already.
        if source.is_settled {
            return;
        }
        for asset in &source.loaded.assets {
            // An asset's node may be one that the exporter pruned.
            if let Ok(outlet) = source.outlet(&asset.tensor, true)
                && !self.is_fed(outlet)
            {
                self.constant(outlet, assets::marker(&asset.file));
            }
        }
    }

    pub fn take_defaults(&mut self) {
        take_defaults(&mut self.func);
    }

    /// Returns a tensor that has been copied or fed.
    pub fn output(&mut self, end: &End, name: Name) {
        let (node, port) = end.outlet;
        let value = match self.fed.get(&end.outlet) {
            Some(&fed) => fed,
            None => self.func.result_at(self.mapping.nodes[&node], Port::Index(port)),
        };
        let output = self.func.push_output(name, value);
        output.ty.is_ref = false;
        output.attrs.set(key::INDEX_PATH, Attr::strings([&end.key]));
        self.outputs.push((end.key.clone(), self.signature));
    }

    /// Makes the function run nodes that have been copied.
    pub fn run(&mut self, nodes: &[NodeId]) {
        for &node in nodes.iter().filter_map(|node| self.mapping.nodes.get(node)) {
            self.func.add_control(self.func.ret(), node);
        }
    }

    pub fn into_selection(mut self) -> Result<Selection> {
        let (inputs, warnings) =
            (std::mem::take(&mut self.inputs), std::mem::take(&mut self.warnings));
        let (outputs, output_signatures) = self.outputs.drain(..).unzip();
        Ok(Selection { module: self.into_module()?, inputs, outputs, output_signatures, warnings })
    }

    pub fn into_module(self) -> Result<Module> {
        let source = self.source.module;
        let mut module = edit::module_around(self.func, source)?;
        tables::share_by_name(&mut module);
        // Nothing can feed a node of a function.
        for id in module.function_ids() {
            if !module[id].public {
                take_defaults(&mut module[id]);
            }
        }
        check_calls_resolve(&module)?;
        if !source.stored.gradients.is_empty() {
            check_takes_no_gradient(&module)?;
        }
        Ok(module)
    }
}

fn take_defaults(func: &mut Function) {
    for node in func.nodes_where(|op| op == "PlaceholderWithDefault") {
        // A generic function's attributes could not be derived again.
        let dtype = func[node].attrs.get("dtype").cloned();
        let default = func.operands(node).to_vec();
        func.make_op(node, "Identity", &default);
        if let Some(dtype) = dtype {
            func[node].attrs.set("T", dtype);
        }
    }
}

/// The verifier lets a file name functions that it lacks, but a frozen graph has to stand alone.
fn check_calls_resolve(module: &Module) -> Result<()> {
    for (_, func) in module.functions() {
        for node in func.nodes_where(|op| calls::structure(op).is_some()) {
            let mut named = func[node].attrs.iter().flat_map(|(_, attr)| attr.function_names());
            if let Some(name) = named.find(|name| module.find(name).is_none()) {
                let (caller, name) = (func.describe(node), quoted(&name));
                let error = err!(Invalid, "{caller} calls {name}, which the graph's library lacks");
                return Err(func
                    .blame(node, error)
                    .help("save the graph again, with its functions"));
            }
        }
    }
    Ok(())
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
