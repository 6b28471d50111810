//! Checks that a model's init op could run: that it needs no input, and that each table can take
//! what it is filled with.

use std::path::Path;

use graphfrost_base::{Error, HashMap, Result, err, quoted};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{Function, Module, NodeId, Tensor, ValueId, names, op, order};
use graphfrost_ops::{Literal, NodeView, Trait, having, row, through_identities};
use graphfrost_passes::freeze::text_table::Layout;

use crate::diff::Unfrozen;

/// The init op, with its calls inlined.
struct InlinedInit<'a> {
    model: &'a Loaded,
    module: &'a Module,
    graph: &'a Function,
    /// The file of each node that is fed an asset's path.
    assets: HashMap<&'a str, &'a str>,
    /// What is assigned to each variable. TensorFlow 2 passes an asset's path through one.
    assigned: HashMap<VariableId, ValueId>,
}

/// The model's graph must be sound.
pub fn check(model: &Loaded) -> Vec<Error> {
    if model.init_ops.is_empty() {
        return Vec::new();
    }
    let whole = Unfrozen {
        module: model.module.clone(),
        signatures: Vec::new(),
        init_ops: model.init_ops.clone(),
    };
    let Some(Unfrozen { module, init_ops, .. }) = whole.inlined() else { return Vec::new() };
    let graph = module.graph_body();
    let mut init = InlinedInit {
        model,
        module: &module,
        graph,
        assets: model
            .assets
            .iter()
            .map(|feed| (names::split_tensor(&feed.tensor).0, &*feed.file))
            .collect(),
        assigned: HashMap::default(),
    };
    for node in graph.nodes_where(having(Trait::Assigns)) {
        let op = NodeView::of(graph, node);
        let variable = init.variable(*op.first());
        init.assigned.extend(variable.map(|variable| (variable, op["value"])));
    }
    let by_name = names::NodesByName::of(graph);
    let run = order::ancestors(graph, init_ops.iter().filter_map(|name| by_name.get(graph, name)));
    let may_be_dead = order::descendants(graph, graph.nodes_where(op::is_v1_control_flow));
    let nodes = graph.nodes().filter(|&node| run[node] && !may_be_dead[node]);
    nodes.filter_map(|node| init.check_node(node).err()).collect()
}

impl InlinedInit<'_> {
    fn check_node(&self, node: NodeId) -> Result<()> {
        let graph = self.graph;
        // Only a SavedModel's loader runs the init op itself, and so has nothing to feed it.
        let is_loaded = self.model.tags.is_some();
        let op = NodeView::of(graph, node);
        match op.op() {
            "Placeholder" | "PlaceholderV2"
                if is_loaded && !self.assets.contains_key(graph[node].name.as_str()) =>
            {
                Err(err!(
                    Invalid,
                    "the init op needs {}, which no loader feeds",
                    graph.describe(node)
                ))
            }
            _ if !op.is(Trait::FillsTable) => Ok(()),
            _ if op.is(Trait::ReadsWholeFile) => self.check_vocabulary(node, is_loaded),
            _ if op.has_operand("keys") => self.check_entries(node),
            _ => Ok(()),
        }
    }

    fn variable(&self, handle: ValueId) -> Option<VariableId> {
        let opener = self.graph.producer(through_identities(self.graph, handle));
        variable::is_variable_op(self.graph.op(opener))
            .then(|| VariableId::opened_by(self.graph, opener))
    }

    /// The node that gives a value, seen through one variable.
    fn source(&self, value: ValueId) -> NodeId {
        let graph = self.graph;
        let value = through_identities(graph, value);
        let node = graph.producer(value);
        let handle =
            if graph.op(node) == "ReadVariableOp" { graph.operand(node, 0) } else { value };
        let assigned = self.variable(handle).and_then(|variable| self.assigned.get(&variable));
        assigned.map_or(node, |&value| graph.producer(through_identities(graph, value)))
    }

    /// The table that a node fills, if it is one that allows a key only one value.
    fn table(&self, filler: NodeId) -> Option<NodeId> {
        let table = self.source(NodeView::of(self.graph, filler)["table_handle"]);
        row(self.graph.op(table)).is(Trait::MakesStaticTable).then_some(table)
    }

    fn check_vocabulary(&self, node: NodeId, is_loaded: bool) -> Result<()> {
        let (graph, reader) = (self.graph, format!("read by {}", self.graph.describe(node)));
        let path = self.source(NodeView::of(graph, node)["filename"]);
        let Some(&file) = self.assets.get(graph[path].name.as_str()) else {
            let path =
                graph.results(path).first().and_then(|&value| Literal::tensor_behind(graph, value));
            let path = path
                .as_ref()
                .and_then(Tensor::splat_element)
                .and_then(|it| str::from_utf8(it).ok());
            return match path {
                Some(path) if is_loaded && !path.contains("://") && !Path::new(path).exists() => {
                    Err(err!(
                        NotFound,
                        "the file {} is missing, and is not one of the model's assets",
                        quoted(path)
                    )
                    .note(reader))
                }
                _ => Ok(()),
            };
        };
        // An asset that cannot be read is a fault of its own.
        let (Some(table), Ok(contents)) = (self.table(node), self.model.saved.asset(file)) else {
            return Ok(());
        };
        let entries = Layout::of(self.module, &graph[node], Some(&graph[table]))
            .and_then(|it| it.read(&contents));
        entries.map(drop).map_err(|error| error.in_file(format!("assets/{file}")).note(reader))
    }

    fn check_entries(&self, node: NodeId) -> Result<()> {
        let graph = self.graph;
        let [keys, values] = ["keys", "values"]
            .map(|name| Literal::tensor_behind(graph, NodeView::of(graph, node)[name]));
        let (Some(_), Some(keys), Some(values)) = (self.table(node), keys, values) else {
            return Ok(());
        };
        if keys.len() != values.len() {
            return Err(err!(
                Invalid,
                "{} has {keys} for keys, but {values} for values",
                graph.describe(node)
            ));
        }
        // Past what is stored, both repeat their last element.
        let (keys, values) = (elements(&keys)?, elements(&values)?);
        let mut seen = HashMap::default();
        for index in 0..keys.len().max(values.len()) {
            let [key, value] = [&keys, &values].map(|all| all.get(index).or(all.last()));
            if *seen.entry(key).or_insert(value) != value {
                return Err(err!(
                    Invalid,
                    "{} gives key {index} a second value",
                    graph.describe(node)
                ));
            }
        }
        Ok(())
    }
}

/// The bytes of each element that is stored.
fn elements(tensor: &Tensor) -> Result<Vec<Vec<u8>>> {
    let stored = tensor.leading();
    match tensor.dtype().width() {
        Some(width) => Ok(stored.bytes()?.chunks(width).map(<[u8]>::to_vec).collect()),
        None if tensor.is_opaque() => Ok(Vec::new()),
        None => Ok(stored.strings()?.into_owned()),
    }
}
