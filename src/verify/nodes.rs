//! What TensorFlow's importer asks of a graph's versions and nodes, beyond what the passes rely on.

use graphfrost_base::{Error, HashSet, Result, count, err, quoted};
use graphfrost_ir::names::{self, NodesByName};
use graphfrost_ir::verify::attributes;
use graphfrost_ir::{Attr, Function, Module, NodeId, key, op, order, signature};
use graphfrost_proto::tf::OpDef;
use graphfrost_proto::{ops, tf};

/// The faults of the graph as a whole.
pub fn check_graph(module: &Module) -> Vec<Error> {
    let mut faults =
        Vec::from_iter(module.versions.as_ref().and_then(|it| check_versions(it).err()));
    if let Some((key, owner)) = &module.stored.ref_typed_attr {
        let error =
            err!(Invalid, "attribute {} of {} holds a ref type", quoted(key), quoted(owner));
        faults.push(error.help("graphfrost convert mends that"));
    }
    let library = module.functions().filter(|&(id, _)| module.graph != Some(id));
    let clashing = library.filter(|(_, func)| ops::builtin(func.name()).is_some());
    faults.extend(
        clashing.map(|(_, func)| {
            err!(Invalid, "function {} has the name of an op", quoted(func.name()))
        }),
    );
    faults
}

fn check_versions(versions: &tf::VersionDef) -> Result<()> {
    let (release, version) = (ops::TENSORFLOW_VERSION, ops::GRAPH_VERSION);
    if versions.producer < 0 {
        return Err(err!(Invalid, "the graph's producer version is {}", versions.producer));
    }
    if versions.min_consumer > version {
        let error =
            err!(Invalid, "the graph needs a reader of version {} or later", versions.min_consumer);
        return Err(error.note(format!("TensorFlow {release} is version {version}")));
    }
    if versions.bad_consumers.contains(&version) {
        return Err(err!(
            Invalid,
            "the graph bars version {version}, which is TensorFlow {release}"
        ));
    }
    Ok(())
}

/// The first fault of each node that has any.
pub fn check_function(module: &Module, func: &Function) -> Vec<Error> {
    // Colocation in a function may name a node of its caller.
    let by_name = func.public.then(|| NodesByName::of(func));
    // Nodes of a file share their list of attributes with most others of their op.
    let mut sound_attrs = HashSet::default();
    let mut check = |node| {
        check_names(func, node)?;
        check_way_back(func, node)?;
        check_placement(func, node, by_name.as_ref())?;
        let (attrs, op) = (&func[node].attrs, func.op(node));
        let Some(def) = ops::builtin(op) else { return Ok(()) };
        if !sound_attrs.contains(&(op, attrs.as_slice().as_ptr())) {
            check_attrs(module, func, node, def)?;
            sound_attrs.insert((op, attrs.as_slice().as_ptr()));
        }
        check_refs(func, node, def)
    };
    func.nodes().filter_map(|node| Some(func.blame(node, check(node).err()?))).collect()
}

fn check_names(func: &Function, node: NodeId) -> Result<()> {
    let (name, op) = (&func[node].name, func.op(node));
    // TensorFlow's own passes start names with an underscore, which only a function may keep.
    let plain = if func.public { name } else { name.trim_start_matches('_') };
    if names::legal(plain) != plain {
        return Err(err!(
            Invalid,
            "{} has a name that TensorFlow does not allow",
            func.describe(node)
        )
        .help("a name has letters, digits and ._/-, and starts with a letter, a digit or a dot"));
    }
    // An unknown op may come from a library of the user's, but only under a name like these.
    let mut letters = op.chars();
    let is_op_name = letters.next().is_some_and(|first| first.is_ascii_uppercase() || first == '_')
        && letters.all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '>'));
    if op != op::CALL && (!is_op_name || op.starts_with("__inference_")) {
        return Err(err!(
            Invalid,
            "node {} runs {}, which is neither an op nor a function of the library",
            quoted(name),
            quoted(op)
        ));
    }
    Ok(())
}

/// The IR lets any edge out of a `NextIteration` close a cycle, but TensorFlow only one into a `Merge`.
fn check_way_back(func: &Function, node: NodeId) -> Result<()> {
    if !order::is_back_edge_source(func, node) {
        return Ok(());
    }
    let forward = |from: NodeId| {
        let is_back_edge = move |to: NodeId| {
            order::is_back_edge_source(func, from) && op::without_ref(func.op(to)) == "Merge"
        };
        func.successors(from).filter(move |&to| !is_back_edge(to))
    };
    if order::reach(forward(node), forward)[node] {
        return Err(err!(Invalid, "{} closes a cycle that has no Merge", func.describe(node)));
    }
    Ok(())
}

fn check_placement(func: &Function, node: NodeId, by_name: Option<&NodesByName>) -> Result<()> {
    let class = func[node].attrs.strings("_class");
    let mut others = class.iter().filter_map(|entry| entry.strip_prefix("loc:@"));
    // A colocated node takes the other's device in place of its own.
    if others.clone().all(|other| other == func[node].name) && !is_device(&func[node].device) {
        let (node, device) = (func.describe(node), quoted(&func[node].device));
        return Err(err!(Invalid, "{node} is placed on {device}, which is no device name")
            .help("write it like /device:GPU:0, or leave it empty"));
    }
    match by_name.and_then(|by_name| others.find(|other| by_name.get(func, other).is_none())) {
        Some(other) => Err(err!(
            Invalid,
            "{} is colocated with {}, which is not in the graph",
            func.describe(node),
            quoted(other)
        )),
        None => Ok(()),
    }
}

/// Whether a name such as `/job:worker/task:0/device:GPU:1` or `gpu:0` can be parsed.
fn is_device(name: &str) -> bool {
    let is_number = |text: &str| text.parse::<i64>().is_ok();
    let is_index = |text: &str| text == "*" || is_number(text);
    let is_kind = |text: &str| {
        ["CPU", "GPU", "TPU", "CUSTOM", "EPU"].iter().any(|kind| text.eq_ignore_ascii_case(kind))
    };
    let mut devices = 0;
    for part in name.split('/').filter(|part| !part.is_empty()) {
        match part.split(':').collect::<Vec<_>>()[..] {
            ["", ..] | ["job", _] => {}
            ["replica" | "task", number] if is_number(number) => {}
            [kind] if is_kind(kind) => devices += 1,
            [kind, index] if is_kind(kind) && is_index(index) => devices += 1,
            ["device", _, index] if is_index(index) => devices += 1,
            _ => return false,
        }
    }
    devices <= 1
}

fn check_attrs(module: &Module, func: &Function, node: NodeId, def: &OpDef) -> Result<()> {
    let (attrs, described) = (&func[node].attrs, func.describe(node));
    attributes::check(def, attrs)
        .map_err(|error| err!(Invalid, "in {described}, {}", error.message()))?;
    let is_unbound =
        |name: &str| attrs.get(name).is_some_and(|attr| attr.as_placeholder().is_some());
    if let Some(attr) = def.attr.iter().find(|attr| func.public && is_unbound(&attr.name)) {
        return Err(err!(
            Invalid,
            "in {described}, attribute {} is a placeholder, which only a function can have",
            quoted(&attr.name)
        ));
    }
    if let Some(removed) = def.deprecation.as_ref().filter(|it| module.producer() >= it.version) {
        let error =
            err!(Invalid, "{described} has an op that was removed in version {}", removed.version);
        return Err(error.note(format!("the graph is of version {}", module.producer())));
    }
    let results = func.results(node).len();
    if let Some(shapes) =
        attrs.get(key::OUTPUT_SHAPES).and_then(Attr::as_list).map(|list| list.shape)
    {
        if shapes.len() < results {
            let (has, listed) = (count(results, "output"), count(shapes.len(), "shape"));
            return Err(err!(
                Invalid,
                "{described} has {has}, but its _output_shapes has {listed}"
            ));
        }
        if !shapes[..results].iter().all(attributes::is_shape) {
            return Err(err!(Invalid, "the _output_shapes of {described} holds no valid shape"));
        }
    }
    Ok(())
}

/// An op such as `Assign` needs a variable, and cannot take a plain tensor.
fn check_refs(func: &Function, node: NodeId, def: &OpDef) -> Result<()> {
    if !def.input_arg.iter().any(|arg| arg.is_ref) {
        return Ok(());
    }
    let wanted =
        signature::declared_types(def, &def.input_arg, &func[node].attrs).unwrap_or_default();
    for (index, (wanted, &operand)) in wanted.iter().zip(func.operands(node)).enumerate() {
        if wanted.is_ref && func.ty(operand).dtype.is_some() && !func.ty(operand).is_ref {
            let (user, source) = (func.describe(node), func.describe(func.producer(operand)));
            return Err(err!(
                Invalid,
                "input {index} of {user} must be a ref, but {source} gives a plain tensor"
            ));
        }
    }
    Ok(())
}
