//! Notes on a table node the name under which a loader shares it, where `shared_name` does not say.
//!
//! `tf.saved_model.load` makes each of a model's tables once, and passes the handle to every
//! function. A graph can do the same only by name: an anonymous table is new on each run, and a
//! node's own name changes when its function is inlined. That loader also keeps static tables apart
//! that have one `shared_name`, as two do that read one file in different ways.

use graphfrost_base::{HashSet, IndexMap, Result};
use graphfrost_ir::{Attr, FuncId, Function, Module, Name, Node, NodeId, key};
use graphfrost_ops::{Trait, row};

use super::trace::{Activation, CallTracer, is_plain_call};

pub fn mark(module: &mut Module, graph: FuncId, has_object_graph: bool) {
    let mut names = IndexMap::<(FuncId, NodeId), Name>::default();
    let mut has_unnamed = false;
    for (id, func) in module.functions().filter(|&(id, _)| has_object_graph || id != graph) {
        for node in func.nodes().filter(|&node| is_unnamed_table(&func[node])) {
            has_unnamed = true;
            if func[node].attrs.flag("use_node_name_sharing") {
                names.insert((id, node), func[node].name.clone());
            }
        }
    }
    if has_object_graph && has_unnamed {
        // Calls that cannot be traced are refused by whatever next has to follow them.
        names.extend(object_tables(module, graph).unwrap_or_default());
    }
    if has_object_graph {
        let func = &module[graph];
        names.extend(namesakes(func).map(|node| ((graph, node), object_name(&func[node]))));
    }
    for ((id, node), name) in names {
        module[id][node].attrs.set(key::TABLE_NAME, Attr::string(&name));
    }
}

fn object_name(maker: &Node) -> Name {
    format!("object/{}", maker.name).into()
}

/// The static tables that have an earlier one's `shared_name`, and do not insist on sharing.
fn namesakes(graph: &Function) -> impl Iterator<Item = NodeId> {
    let mut seen = HashSet::default();
    graph.nodes_where(|op| op == "HashTableV2").into_iter().filter(move |&node| {
        let attrs = &graph[node].attrs;
        let name = attrs.bytes("shared_name");
        !name.is_empty() && !seen.insert(name) && !attrs.flag("use_node_name_sharing")
    })
}

fn is_unnamed_table(node: &Node) -> bool {
    row(&node.op).is(Trait::MakesTable) && node.attrs.str("shared_name").is_none_or(str::is_empty)
}

/// The unnamed tables that the graph makes for the model's objects: by a node of its own or, if the
/// model was loaded and saved again, by calling a function for each.
fn object_tables(module: &Module, graph: FuncId) -> Result<Vec<((FuncId, NodeId), Name)>> {
    let (func, mut tracer) = (&module[graph], CallTracer::new(module, graph));
    let mut makers = IndexMap::<_, Vec<NodeId>>::default();
    for maker in func.nodes_where(|op| row(op).is(Trait::MakesTable) || is_plain_call(op)) {
        let &[handle] = func.results(maker) else { continue };
        if !func.ty(handle).is_handle() {
            continue;
        }
        let (run, origin) = tracer.origin(Activation::GRAPH, handle)?;
        let (home, table) = (tracer.func_id(run), tracer.func(run).producer(origin));
        let is_maker = run != Activation::GRAPH || table == maker;
        if is_maker && is_unnamed_table(&module[home][table]) {
            makers.entry((home, table)).or_default().push(maker);
        }
    }
    let named = makers.into_iter().filter_map(|(table, makers)| match makers[..] {
        [maker] => Some((table, object_name(&func[maker]))),
        _ => None,
    });
    Ok(named.collect())
}
