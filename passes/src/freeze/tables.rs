//! Lookup tables, and other resources that are not variables: which the graph needs filled, and
//! what the checkpoint puts in them.

use graphfrost_base::{Error, HashSet, IndexMap, Result, err, quoted};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::{
    Builder, Function, Mapping, Module, Name, NodeId, Tensor, key, order, variable,
};
use graphfrost_ops::{Literal, NodeView, Trait, having, row};

use crate::analysis::resources::{Opened, Resource, Resources, Site};
use crate::edit;

pub type Openers = IndexMap<Opened, Site>;

/// The resources of `serving` that an initializer has to set up.
pub fn needed_by(serving: &Module, may_run_init_op: bool) -> Result<Openers> {
    let self_filled =
        if may_run_init_op { self_filled_tables(serving)? } else { HashSet::default() };
    let mut needed = openers(serving);
    needed
        .retain(|opened, _| !variable::is_variable_op(&opened.op) && !self_filled.contains(opened));
    Ok(needed)
}

/// Makes `init` fill each table that it or `serving` needs as a restore would, before all else.
pub fn restore(
    init: &mut Module,
    serving: &Module,
    needed: &Openers,
    loaded: &Loaded,
) -> Result<()> {
    let (before, id) = (init.clone(), init.graph_id());
    let resources = Resources::of(&before)?;
    let mut users = IndexMap::<Opened, Vec<NodeId>>::default();
    for access in &resources[id].accesses {
        if let Resource::Other(site) = access.resource
            && let Some(opened) = Opened::by(&before[site.func], site.node)
        {
            users.entry(opened).or_default().push(access.node);
        }
    }
    let graph = &mut init[id];
    let mut fill = |opened: &Opened, graph: &mut Function, table: NodeId, contents| {
        let import = add_import(graph, table, contents);
        for node in users.swap_remove(opened).into_iter().flatten().chain([graph.ret()]) {
            graph.add_control(node, import);
        }
    };
    for (opened, &Site { func, node }) in needed {
        if let Some(contents) = loaded.saved.table(&serving[func][node])? {
            let table = copy_table(graph, &serving[func], node)?;
            fill(opened, graph, table, contents);
        }
    }
    let own = needed_by(&before, false)?;
    for (opened, &Site { func, node }) in own.iter().filter(|(it, _)| !needed.contains_key(*it)) {
        if let Some(contents) = loaded.saved.table(&before[func][node])? {
            // Without a `shared_name`, a copy of the node would be another table.
            let table = if func == id { node } else { copy_table(graph, &before[func], node)? };
            fill(opened, graph, table, contents);
        }
    }
    for import in graph.nodes_where(having(Trait::ImportsTable)) {
        hide_bucket_shape(graph, import);
    }
    Ok(())
}

/// The names of the `needed` tables that `init` fills, and an error for each other static table,
/// in which any lookup would fail.
pub fn filled(
    init: &Module,
    serving: &Module,
    needed: &Openers,
) -> Result<(Vec<Name>, Vec<Error>)> {
    let (by_init, mut names, mut unfilled) = (openers(init), Vec::new(), Vec::new());
    let by_itself = self_filled_tables(serving)?;
    for (opened, site) in needed.iter().filter(|(opened, _)| row(&opened.op).is(Trait::MakesTable))
    {
        let (func, name) = (&serving[site.func], &serving[site.func][site.node].name);
        if by_init.contains_key(opened) {
            names.push(name.clone());
        } else if row(&opened.op).is(Trait::MakesStaticTable) && !by_itself.contains(opened) {
            let error = err!(Refused, "no init op of the model fills the table {}", quoted(name));
            unfilled.push(func.blame(site.node, error).help(
                "save the graph with tf.tables_initializer() in it, or name the node that fills \
                 the table with freeze_graph --initializer_nodes",
            ));
        }
    }
    Ok((names, unfilled))
}

/// Gives each table the `shared_name` that the loader noted for it, and an op that takes one.
pub fn share_by_name(module: &mut Module) {
    for id in module.function_ids() {
        for node in module[id].nodes_where(having(Trait::MakesTable)) {
            let node = &mut module[id][node];
            if let Some(name) = node.attrs.remove(key::TABLE_NAME) {
                node.attrs.set("shared_name", name);
                if let Some(named) = node.op.strip_prefix("Anonymous") {
                    node.op = format!("{named}V2").into();
                }
            }
        }
    }
}

/// Adds to `graph` a copy of `source`'s node `table`.
fn copy_table(graph: &mut Function, source: &Function, table: NodeId) -> Result<NodeId> {
    let needed = order::reach([table], |node| {
        source.operands(node).iter().map(|&operand| source.producer(operand))
    });
    if source.params().iter().any(|&param| needed[param]) {
        let error = err!(
            Refused,
            "{} depends on an input, so no init op can fill it",
            source.describe(table)
        );
        return Err(source
            .blame(table, error)
            .help("create the table outside the function that uses it"));
    }
    let mut mapping = Mapping::default();
    edit::copy_subgraph(graph, source, &needed, &mut mapping);
    Ok(mapping.nodes[&table])
}

fn add_import(graph: &mut Function, table: NodeId, (keys, values): (Tensor, Tensor)) -> NodeId {
    let (handle, model) = (graph.result(table, 0), graph[table].clone());
    let op = if graph.ty(handle).is_ref { "LookupTableImport" } else { "LookupTableImportV2" };
    let mut builder = Builder::new(graph, graph.end(), model);
    let [keys, values] = [keys, values].map(|tensor| builder.constant(tensor));
    builder.node(op, &[handle, keys, values], &[])
}

/// The static tables that a graph fills itself, as when an init op is among its outputs.
fn self_filled_tables(module: &Module) -> Result<HashSet<Opened>> {
    let is_static =
        |op: &str| row(op).is(Trait::MakesStaticTable) && !row(op).is(Trait::MakesNewResource);
    if !module.has_op(is_static) {
        return Ok(HashSet::default());
    }
    let resources = Resources::of(module)?;
    let writes = resources[module.graph_id()].accesses.iter().filter(|access| {
        row(module[access.origin.func].op(access.origin.node)).is(Trait::FillsTable)
    });
    let filled = writes.filter_map(|access| match &access.resource {
        Resource::Other(site) => Opened::by(&module[site.func], site.node),
        _ => None,
    });
    Ok(filled.filter(|opened| is_static(&opened.op)).collect())
}

/// A dense table is restored from its buckets, a matrix. The kernel needs that, but the op's shape
/// function allows only a vector of keys, so the graph loads only if their shape is unknown.
fn hide_bucket_shape(graph: &mut Function, import: NodeId) {
    let mut keys = NodeView::of(graph, import)["keys"];
    if Literal::tensor_behind(graph, keys).is_some_and(|keys| keys.dims().len() != 1) {
        // In a graph that was frozen before, this is what has become of the node that hid them.
        let earlier = graph.producer(keys);
        if graph.op(earlier) == "Identity" && graph.controls(earlier).len() == 0 {
            keys = graph.operand(earlier, 0);
        }
        edit::hide_shape(graph, import, NodeView::of(graph, import).position("keys"), keys);
    }
}

/// Each resource that a module opens and that outlasts a run, with the first node that opens it.
pub fn openers(module: &Module) -> Openers {
    let mut openers = IndexMap::default();
    for (id, func) in module.functions() {
        for (opened, node) in func.nodes().filter_map(|node| Some((Opened::by(func, node)?, node)))
        {
            if !row(&opened.op).is(Trait::MakesNewResource) {
                openers.entry(opened).or_insert(Site { func: id, node });
            }
        }
    }
    openers
}
