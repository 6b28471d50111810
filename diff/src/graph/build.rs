//! Flattens what an interface reaches of a module into a [`Graph`].

use graphfrost_base::{HashMap, HashSet, IndexMap, Result, err, quoted};
use graphfrost_ir::names::NodesByName;
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{
    Attr, Attrs, BlockId, BodyKind, FuncId, Function, Initial, Module, Name, Naming, Node, NodeId,
    Port, Table, key, loaded, op, order,
};

use super::label::{self, DEVICE, Description, Labeller};
use super::{
    Edge, EndpointKind, Graph, LabelValue, NamedVertex, ROOT, Slot, Vertex, VertexId, VertexRole,
    VertexWeight, tables,
};
use crate::Interface;

type Vertices = Table<NodeId, VertexId>;

/// The graph of `modules[0]`, for comparison with that of `modules[1]`.
pub fn build<'m>(
    modules: [&'m Module; 2],
    interface: Interface,
    strict: bool,
) -> Result<Graph<'m>> {
    let mut builder = GraphBuilder {
        graph: Graph::default(),
        module: modules[0],
        labeller: Labeller::new(modules, strict),
        strict,
        symbols: HashMap::default(),
        unvisited: Vec::new(),
        sharers: IndexMap::default(),
    };
    builder.invent(VertexRole::Function, "module".into(), "graph".into(), Vec::new());
    match interface {
        Interface::Whole { fetched } => builder.add_whole(fetched),
        Interface::Signatures { signatures, init_ops, .. } => {
            builder.add_reached(signatures, init_ops)?
        }
    }
    while let Some((id, vertex)) = builder.unvisited.pop() {
        builder.add_function(id, vertex);
    }
    builder.tie_sharers();
    let mut graph = Graph { labels: builder.labeller.finish(), ..builder.graph };
    graph.index_edges();
    Ok(graph)
}

struct GraphBuilder<'m> {
    graph: Graph<'m>,
    module: &'m Module,
    labeller: Labeller<'m>,
    strict: bool,
    symbols: HashMap<Name, VertexId>,
    /// Functions that have a vertex, but no body yet.
    unvisited: Vec<(FuncId, VertexId)>,
    sharers: IndexMap<SharedName, Vec<VertexId>>,
}

#[derive(PartialEq, Eq, Hash)]
enum SharedName {
    Variable(VariableId),
    Other { key: Name, container: Vec<u8>, name: Vec<u8> },
}

impl<'m> GraphBuilder<'m> {
    fn add_whole(&mut self, fetched: &[String]) {
        let module = self.module;
        for (id, func) in module.functions() {
            let has_ends = !func.params().is_empty() || func.predecessors(func.ret()).len() > 0;
            if module.graph == Some(id) && func.kind == BodyKind::Graph && !has_ends {
                self.add_top_graph(id, fetched);
                continue;
            }
            let vertex = self.symbol(func.name());
            if func.public {
                let exported = func.attrs.get(key::EXPORTED_NAMES).and_then(Attr::as_strings);
                let key = exported.map_or(func.name().clone(), |names| names.join(", ").into());
                self.expose(vertex, EndpointKind::Function, key);
            }
        }
        for name in module.globals.keys().chain(module.assets.keys()) {
            self.symbol(name);
        }
        for (index, name) in (0..).zip(&module.initializers) {
            let initializer = self.symbol(name);
            self.connect(initializer, 0, ROOT, Slot::Operand(index));
        }
        self.relabel(ROOT, "graph".into(), &module.attrs, Vec::new());
    }

    fn add_top_graph(&mut self, id: FuncId, fetched: &[String]) {
        let func = &self.module[id];
        let fetched: HashSet<_> = fetched.iter().map(String::as_str).collect();
        let nodes: Vec<_> = func.nodes().collect();
        let vertices = self.add_nodes(id, &nodes, ROOT);
        for node in nodes {
            let name = &func[node].name;
            if op::is_placeholder(func.op(node)) {
                self.expose(vertices[node], EndpointKind::Input, name.clone());
            } else if func.is_unused(node) || fetched.contains(name.as_str()) {
                self.expose(vertices[node], EndpointKind::Output, name.clone());
            }
        }
    }

    fn add_reached(&mut self, signatures: &[loaded::Signature], init_ops: &[String]) -> Result<()> {
        let id = self.module.graph_id();
        let func = &self.module[id];
        let by_name = NodesByName::of(func);
        let find = |tensor: &str| {
            by_name.outlet(func, tensor).ok_or_else(|| {
                err!(
                    Invalid,
                    "a signature or init op needs {}, which the graph lacks",
                    quoted(tensor)
                )
            })
        };
        let ends = signatures.iter().flat_map(|each| each.inputs.iter().chain(&each.outputs));
        let roots = ends.map(|end| &end.tensor).chain(init_ops).map(|tensor| Ok(find(tensor)?.0));
        let reached = order::ancestors(func, roots.collect::<Result<Vec<_>>>()?);
        let nodes: Vec<_> = func.nodes().filter(|&node| reached[node]).collect();
        let vertices = self.add_nodes(id, &nodes, ROOT);

        let mut exposed = order::NodeSet::default();
        for (signature, each) in signatures.iter().enumerate() {
            let inputs = each.inputs.iter().map(|end| (EndpointKind::Input, end));
            let outputs = each.outputs.iter().map(|end| (EndpointKind::Output, end));
            for (kind, end) in inputs.chain(outputs) {
                let ((node, port), key) = (find(&end.tensor)?, Name::from(&end.key));
                let is_input = kind == EndpointKind::Input;
                let mut vertex = vertices[node];
                if !(is_input && op::is_placeholder(func.op(node)) && exposed.insert(node)) {
                    let op = if is_input { "input".into() } else { "output".into() };
                    vertex = self.invent(VertexRole::Endpoint, key.clone(), op, Vec::new());
                    self.connect(vertices[node], port, vertex, Slot::Operand(0));
                }
                let ty = Some(end.ty.clone());
                self.graph.endpoints.push(NamedVertex { vertex, kind, signature, key, ty });
            }
        }
        for name in init_ops {
            self.connect(vertices[find(name)?.0], 0, ROOT, Slot::Control);
        }
        Ok(())
    }

    fn add_function(&mut self, id: FuncId, vertex: VertexId) {
        let func = &self.module[id];
        let mut extra = named_ports(func, func.ret());
        for (index, output) in func.outputs().iter().enumerate() {
            let key = |part: &str| Name::from(format!("$result {index} {part}"));
            extra.extend(label::typed(&format!("result {index} "), &output.ty, func.public));
            extra.extend(output.attrs.iter().map(|(name, attr)| (key(name), LabelValue::of(attr))));
            let is_named = self.strict || is_called_by_names(func) && !output.name.is_empty();
            if is_named {
                extra.push((key("name"), LabelValue::text(&output.name)));
            }
        }
        self.relabel(vertex, "function".into(), &func.attrs, extra);

        let mut vertices = Vertices::default();
        let mut blocks = vec![(func.body(), vertex)];
        let mut next = 0;
        while let Some(&(block, scope)) = blocks.get(next) {
            next += 1;
            vertices[func.terminator(block)] = scope;
            for node in func.block_params(block).iter().copied().chain(func.block_nodes(block)) {
                vertices[node] = self.add_node(id, node, scope);
                for (index, &region) in func.regions(node).iter().enumerate() {
                    let inner = self.add_node(id, func.terminator(region), scope);
                    self.graph.vertices[inner as usize].name = func.name().clone();
                    self.connect(inner, 0, vertices[node], Slot::Symbol(!(index as u32)));
                    blocks.push((region, inner));
                }
            }
        }
        for (block, scope) in blocks {
            self.connect_block(func, block, scope, &vertices);
        }
    }

    fn connect_block(&mut self, func: &Function, block: BlockId, scope: VertexId, ids: &Vertices) {
        for (index, &param) in func.block_params(block).iter().enumerate() {
            self.connect(ids[param], 0, scope, Slot::Param(index as u32));
        }
        let mut last_effect = None;
        for node in func.block_nodes(block) {
            self.connect_inputs(func, node, ids);
            if func.is_unused(node) {
                self.connect(ids[node], 0, scope, Slot::Member);
            }
            // In a sequence, the order of the effects stands for the control edges.
            if func.kind == BodyKind::Sequence
                && !self.is_pure(func, node)
                && let Some(before) = last_effect.replace(ids[node])
            {
                self.connect(before, 0, ids[node], Slot::Control);
            }
        }
        self.connect_inputs(func, func.terminator(block), ids);
    }

    fn is_pure(&self, func: &Function, node: NodeId) -> bool {
        let touches_state = |&value| func.ty(value).is_ref || func.ty(value).is_handle();
        self.module.op_def(func.op(node)).is_some_and(|def| !def.is_stateful)
            && !func.operands(node).iter().any(touches_state)
    }

    fn add_nodes(&mut self, id: FuncId, nodes: &[NodeId], scope: VertexId) -> Vertices {
        let mut vertices = Vertices::default();
        self.graph.vertices.reserve(nodes.len());
        for &node in nodes {
            vertices[node] = self.add_node(id, node, scope);
        }
        let func = &self.module[id];
        for &node in nodes {
            self.connect_inputs(func, node, &vertices);
        }
        for (node, weight) in tables::contents(func, nodes) {
            // A constant from outside a region is none of these vertices.
            if vertices[node] != ROOT {
                let (attrs, extra) = (tables::sizeless(&func[node].attrs), self.extra(func, node));
                self.relabel(vertices[node], func[node].op.clone(), &attrs, extra);
                self.graph.weights.insert(vertices[node], vec![weight]);
            }
        }
        vertices
    }

    fn add_node(&mut self, id: FuncId, at: NodeId, scope: VertexId) -> VertexId {
        let func = &self.module[id];
        let node = &func[at];
        let description = self.labeller.describe(&node.op, &node.attrs, self.extra(func, at));
        let (name, label) = (node.name.clone(), description.label);
        let vertex =
            self.push(Vertex { role: VertexRole::Node, name, label, scope, node: Some(node) });
        if variable::is_variable_op(&node.op) {
            let variable = SharedName::Variable(VariableId::opened_by(func, at));
            self.sharers.entry(variable).or_default().push(vertex);
        }
        self.graph.places.push((vertex, id, at));
        self.adopt(vertex, &description, &node.attrs, Some(node));
        vertex
    }

    /// What is compared of a node beside its attributes.
    fn extra(&self, func: &Function, node: NodeId) -> Vec<(Name, LabelValue)> {
        let mut extra = named_ports(func, node);
        if self.strict && !func[node].device.is_empty() {
            extra.push((DEVICE.into(), LabelValue::text(&func[node].device)));
        }
        if func.is_param(node) && is_called_by_names(func) && func[node].naming == Naming::Interface
        {
            extra.push(("$name".into(), LabelValue::text(&func[node].name)));
        }
        // The types of any other node follow from its attributes.
        if func.is_param(node) || func.kind == BodyKind::Sequence {
            for (index, &result) in func.results(node).iter().enumerate() {
                let whose = if index == 0 { String::new() } else { format!("result {index} ") };
                extra.extend(label::typed(
                    &whose,
                    func.ty(result),
                    func.public && func.is_param(node),
                ));
            }
        }
        extra
    }

    fn relabel(
        &mut self,
        vertex: VertexId,
        op: Name,
        attrs: &Attrs,
        extra: Vec<(Name, LabelValue)>,
    ) {
        let description = self.labeller.take_apart(&op, attrs, extra);
        self.graph.vertices[vertex as usize].label = description.label;
        self.adopt(vertex, &description, attrs, None);
    }

    /// Gives a vertex the weights, symbols and shared names of its attributes.
    fn adopt(&mut self, vertex: VertexId, found: &Description, attrs: &Attrs, node: Option<&Node>) {
        if !found.weights.is_empty() {
            self.graph.weights.insert(vertex, found.weights.clone());
        }
        self.refer(vertex, &found.symbols);
        if node.is_some_and(|node| variable::is_variable_op(&node.op)) {
            return;
        }
        let text = |key: &str| attrs.bytes(key).to_vec();
        for key in &found.shared {
            let name = match (text(key), node) {
                (name, _) if !name.is_empty() => name,
                (_, Some(node)) if attrs.flag("use_node_name_sharing") => {
                    node.name.bytes().collect()
                }
                _ => continue,
            };
            let shared = SharedName::Other { key: key.clone(), container: text("container"), name };
            self.sharers.entry(shared).or_default().push(vertex);
        }
    }

    fn refer(&mut self, vertex: VertexId, symbols: &[impl AsRef<str>]) {
        for (index, name) in symbols.iter().enumerate() {
            let symbol = self.symbol(name.as_ref());
            self.connect(symbol, 0, vertex, Slot::Symbol(index as u32));
        }
    }

    /// The vertex of a function, global or asset, made when it is first asked for.
    fn symbol(&mut self, name: &str) -> VertexId {
        if let Some(&vertex) = self.symbols.get(name) {
            return vertex;
        }
        let (module, name) = (self.module, Name::from(name));
        let vertex = if let Some(id) = module.find(&name) {
            let vertex = self.invent(VertexRole::Function, name.clone(), Name::new(), Vec::new());
            self.unvisited.push((id, vertex));
            vertex
        } else if let Some(global) = module.globals.get(&name) {
            let extra = vec![
                ("$type".into(), LabelValue::Type(global.ty.clone())),
                ("$mutable".into(), LabelValue::text(global.is_mutable)),
                ("$exported names".into(), LabelValue::text(global.exported_names.join(", "))),
            ];
            self.invent(VertexRole::Node, name.clone(), "global tensor".into(), extra)
        } else {
            let file =
                module.assets.get(&name).map(|file| ("$file".into(), LabelValue::text(file)));
            self.invent(VertexRole::Node, name.clone(), "asset".into(), file.into_iter().collect())
        };
        self.symbols.insert(name.clone(), vertex);
        match module.globals.get(&name).and_then(|global| global.value.clone()) {
            Some(Initial::Tensor(tensor)) => {
                let weight = VertexWeight { tensor, key: "value".into(), saved_as: Some(name) };
                self.graph.weights.insert(vertex, vec![weight]);
            }
            Some(Initial::Computed(function)) => self.refer(vertex, &[function]),
            None => {}
        }
        vertex
    }

    /// A name that only one vertex has says nothing, and gets no vertex.
    fn tie_sharers(&mut self) {
        for (shared, sharers) in std::mem::take(&mut self.sharers) {
            if sharers.len() > 1 {
                let (op, name) = match shared {
                    SharedName::Variable(variable) => ("variable".into(), variable.name),
                    SharedName::Other { key, name, .. } => {
                        (key, String::from_utf8_lossy(&name).into())
                    }
                };
                let vertex = self.invent(VertexRole::Shared, name, op, Vec::new());
                for sharer in sharers {
                    self.connect(vertex, 0, sharer, Slot::Shared);
                }
            }
        }
    }

    fn connect_inputs(&mut self, func: &Function, node: NodeId, ids: &Vertices) {
        for (index, &value) in func.operands(node).iter().enumerate() {
            let port = func.port_index(value).unwrap_or(0) as u32;
            self.connect(ids[func.producer(value)], port, ids[node], Slot::Operand(index as u32));
        }
        for before in func.controls(node) {
            self.connect(ids[before], 0, ids[node], Slot::Control);
        }
    }

    fn connect(&mut self, from: VertexId, port: u32, to: VertexId, slot: Slot) {
        self.graph.edges.push(Edge { to, slot, from, port });
    }

    fn expose(&mut self, vertex: VertexId, kind: EndpointKind, key: Name) {
        self.graph.endpoints.push(NamedVertex { vertex, kind, signature: 0, key, ty: None });
    }

    /// Adds a vertex that is no node of the module.
    fn invent(
        &mut self,
        role: VertexRole,
        name: Name,
        op: Name,
        extra: Vec<(Name, LabelValue)>,
    ) -> VertexId {
        let label = self.labeller.take_apart(&op, &Attrs::default(), extra).label;
        self.push(Vertex { role, name, label, scope: ROOT, node: None })
    }

    fn push(&mut self, vertex: Vertex<'m>) -> VertexId {
        self.graph.vertices.push(vertex);
        self.graph.vertices.len() as VertexId - 1
    }
}

/// An edge holds only a port's index, so a port that has none is a part of its user's label.
fn named_ports(func: &Function, node: NodeId) -> Vec<(Name, LabelValue)> {
    let named = |(index, &operand)| {
        let Port::Named(name, position) = func.port(operand) else { return None };
        let position = position.map_or(String::new(), |position| format!(":{position}"));
        let port = LabelValue::text(format_args!("{name}{position}"));
        Some((format!("$port of input {index}").into(), port))
    };
    func.operands(node).iter().enumerate().filter_map(named).collect()
}

/// Whether callers know its arguments and results by their names, as `tf.entry_function` gives them.
fn is_called_by_names(func: &Function) -> bool {
    func.public && !func.is_exported()
}
