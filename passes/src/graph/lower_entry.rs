//! Makes a module's graph what a GraphDef can hold: nodes alone.
//!
//! Takes a graph. Each parameter becomes a `Placeholder`. Each result becomes fetchable under its
//! output's name, through an `Identity` only if its node is not already so called. Each initializer
//! joins the graph behind a `NoOp` of its name, sharing the graph's tables and variables.

use graphfrost_base::{HashMap, IndexMap, Result, err, quoted};
use graphfrost_ir::{
    Attr, BodyKind, FuncId, Function, Mapping, Module, Name, Naming, Node, NodeId, Type, ValueId,
    key, names, order, signature,
};

use crate::analysis::resources::Opened;
use crate::checkpoints::SAVE_OP;
use crate::findings::Lowered;
use crate::{Bodies, Changed, Context, Pass, edit};

pub const PASS: Pass = Pass {
    name: "lower-entry",
    tensorflow_name: None,
    summary: "Turn main's arguments and results into Placeholder and Identity nodes",
    takes: Bodies::Graphs,
    options: &[],
    apply: |module, _, context| {
        context.findings.lowered = run(module)?;
        Ok(Changed::Yes)
    },
};

/// Runs the pass, and returns the names by which a caller reaches the graph.
pub fn lower(module: &mut Module, context: &mut Context) -> Result<Lowered> {
    PASS.run(module, context)?;
    Ok(std::mem::take(&mut context.findings.lowered))
}

/// Gives the graph's named nodes the distinct names that lowering would, if it can be lowered.
pub fn take_final_names(module: &mut Module) {
    let mut lowered = module.clone();
    let (Some(id), Ok(_)) = (module.graph, run(&mut lowered)) else { return };
    let graph = &mut module[id];
    for node in Vec::from_iter(graph.nodes()) {
        if !graph[node].name.is_empty() {
            graph[node].name = lowered[id][node].name.clone();
        }
    }
}

fn run(module: &mut Module) -> Result<Lowered> {
    let id = module.graph.ok_or_else(|| {
        err!(Invalid, "the module has no function called \"main\" to be the graph")
            .help("rename the function that is to be run")
    })?;
    let initializers: Vec<_> = module
        .initializers
        .iter()
        .filter_map(|name| module.find(name))
        .filter(|&init| init != id)
        .collect();
    for &checked in initializers.iter().chain([&id]) {
        check(&module[checked], checked == id)?;
    }

    let init_ops: Vec<_> =
        initializers.into_iter().map(|init| merge_initializer(module, id, init)).collect();
    module.is_saved_model = false;
    let graph = &mut module[id];
    let inputs: Vec<_> = graph
        .params()
        .to_vec()
        .into_iter()
        .rev()
        .map(|param| (param, placeholder(graph, param)))
        .collect();
    graph.retain_params(|_| false);
    let outputs = name_outputs(graph);
    graph.retain_outputs(|_| false);
    graph.set_controls(graph.ret(), &[]);
    graph.attrs.remove(key::EXPORTED_NAMES);
    names::assign(graph);

    let tensor = |node: NodeId, port| format!("{}:{port}", graph[node].name);
    Ok(Lowered {
        inputs: inputs.into_iter().map(|(param, node)| (param, tensor(node, 0))).collect(),
        outputs: outputs.into_iter().map(|(node, port)| tensor(node, port)).collect(),
        init_ops: init_ops.into_iter().map(|node| graph[node].name.to_string()).collect(),
    })
}

fn check(func: &Function, is_graph: bool) -> Result<()> {
    let name = quoted(func.name());
    if func.kind != BodyKind::Graph {
        return Err(
            err!(Refused, "function {name} is not a graph").help("run the pass unsequence first")
        );
    }
    for (index, &param) in func.params().iter().enumerate() {
        if !is_graph || func[param].attrs.contains(key::BOUND_INPUT) {
            let error = err!(
                Refused,
                "argument {index} of {name} is bound to a global tensor or an asset, which a GraphDef cannot hold"
            );
            return Err(error.help("run optimize-global-tensors and freeze-global-tensors first"));
        }
        if func.ty(func.param(index)).dtype.is_none() {
            return Err(err!(
                Refused,
                "the dtype of {} is not known, so it cannot be an input",
                func.describe(param)
            )
            .help("cut the graph at the output of an op that is known"));
        }
    }
    Ok(())
}

fn merge_initializer(module: &mut Module, id: FuncId, init: FuncId) -> NodeId {
    let init = module.remove_function(init);
    let graph = &mut module[id];
    let opened: HashMap<_, _> =
        graph.nodes().filter_map(|node| Some((Opened::by(graph, node)?, node))).collect();
    let mut mapping = Mapping::default();
    for node in init.nodes() {
        if let Some(&shared) = Opened::by(&init, node).and_then(|resource| opened.get(&resource)) {
            mapping.nodes.insert(node, shared);
            mapping.values.insert(init.result(node, 0), graph.result(shared, 0));
        }
    }
    let needed = order::reach([init.ret()], |node| {
        init.predecessors(node).filter(|before| !mapping.nodes.contains_key(before))
    });
    edit::copy_subgraph(graph, &init, &needed, &mut mapping);
    let group = graph.add_node(
        graph.end(),
        Node::new("NoOp").named(init.name().clone(), Naming::Interface),
        &[],
        [],
    );
    for before in init.controls(init.ret()) {
        graph.add_control(group, mapping.nodes[&before]);
    }
    group
}

fn placeholder(graph: &mut Function, param: NodeId) -> NodeId {
    let (value, old) = (graph.result(param, 0), graph[param].clone());
    let ty = graph.ty(value).clone();
    let name = match names::split_tensor(&old.name) {
        ("", _) => old.attrs.str(key::RESOURCE_NAME).unwrap_or("input").to_owned(),
        (name, 0) => name.to_owned(),
        (name, port) => format!("{name}_{port}"),
    };
    let mut node = old
        .recast("Placeholder")
        .named(&*names::legal(&name), Naming::Interface)
        .with_attr("shape", Attr::shape(&ty.shape));
    // TensorFlow ignores attributes that start with an underscore, so these can tell of the variable.
    for (from, to) in [
        (key::RESOURCE_NAME, "_resource_name"),
        (key::CONTAINER, "_container"),
        (key::ALIASING_OUTPUT, "_aliasing_output"),
    ] {
        if let Some(attr) = old.attrs.get(from) {
            node.attrs.set(to, attr.clone());
        }
    }
    if ty.is_handle()
        && let Some(Type { dtype: Some(dtype), shape, .. }) = ty.subtype()
    {
        node = node
            .with_attr("_handle_dtypes", Attr::dtypes([*dtype]))
            .with_attr("_handle_shapes", Attr::shapes([shape]));
    }
    let node = graph.add_node(graph.start(), node, &[], [ty.with_ref(false)]);
    signature::derive_attrs(graph, node);
    graph.replace_all_uses(value, graph.result(node, 0));
    graph.redirect_control_users(param, &[node]);
    node
}

/// An output's index, the port that its name asks for, and its value.
type Fetch = (usize, usize, ValueId);

/// The node and port to fetch for each result.
fn name_outputs(graph: &mut Function) -> Vec<(NodeId, usize)> {
    // A session runs only what a fetch needs, so the outputs must wait for what else has to run.
    let needed =
        order::ancestors(graph, graph.returned().iter().map(|&value| graph.producer(value)));
    let must_run = graph.controls(graph.ret()).filter(|&node| !needed[node]);
    let must_run: Vec<_> = must_run.filter(|&node| graph[node].name != SAVE_OP).collect();

    let mut by_name = IndexMap::<(Name, usize), Vec<Fetch>>::default();
    for (index, (output, &value)) in graph.outputs().iter().zip(graph.returned()).enumerate() {
        let (name, port) = names::split_tensor(&output.name);
        // Outputs that cannot be ports of one node each get a node of their own.
        let clashes = |ports: &Vec<Fetch>| {
            ports.iter().any(|&(_, taken, other)| taken == port as usize && other != value)
        };
        let is_apart = name.is_empty() || by_name.get(&(Name::from(name), 0)).is_some_and(clashes);
        let group = (
            if name.is_empty() { "output" } else { name }.into(),
            if is_apart { index + 1 } else { 0 },
        );
        by_name.entry(group).or_default().push((index, port as usize, value));
    }
    let mut fetches = vec![(graph.ret(), 0); graph.outputs().len()];
    for ((name, _), ports) in by_name {
        let stands_alone = graph.outputs()[ports[0].0].attrs.flag(key::STANDS_ALONE);
        let must_run = if stands_alone { &[] } else { must_run.as_slice() };
        let existing = must_run.is_empty().then(|| claim(graph, &name, &ports)).flatten();
        let (node, by_port) =
            existing.map_or_else(|| collect(graph, &name, &ports), |node| (node, true));
        graph[node] = graph[node].clone().named(&*names::legal(&name), Naming::Interface);
        for &before in must_run {
            graph.add_control(node, before);
        }
        for (position, &(index, port, _)) in ports.iter().enumerate() {
            fetches[index] = (node, if by_port { port } else { position });
        }
    }
    fetches
}

/// The node that already gives these values at these ports, if it has the name or may take it.
fn claim(graph: &Function, name: &str, ports: &[Fetch]) -> Option<NodeId> {
    let node = graph.producer(ports[0].2);
    let gives_all = ports.iter().all(|&(_, port, value)| {
        graph.producer(value) == node && graph.port_index(value) == Some(port)
    });
    let is_spare = graph[node].naming >= Naming::Suggested && graph.op(node) == "Identity";
    (gives_all && (graph[node].name == name || is_spare)).then_some(node)
}

/// A new node that gives the values: at their ports, unless those are too sparse to fill.
fn collect(graph: &mut Function, name: &str, ports: &[Fetch]) -> (NodeId, bool) {
    const MOST_PORTS: usize = 1024;
    let last = ports.iter().map(|&(_, port, _)| port).max().unwrap_or(0);
    let mut values: Vec<_> = ports.iter().map(|&(.., value)| value).collect();
    if last < MOST_PORTS {
        values = vec![values[0]; last + 1];
        for &(_, port, value) in ports {
            values[port] = value;
        }
    }
    let types: Vec<_> =
        values.iter().map(|&value| graph.ty(value).clone().with_ref(false)).collect();
    let node =
        Node::new(if last == 0 { "Identity" } else { "IdentityN" }).named(name, Naming::Interface);
    let node = graph.add_node(graph.end(), node, &values, types);
    signature::derive_attrs(graph, node);
    (node, last < MOST_PORTS)
}
