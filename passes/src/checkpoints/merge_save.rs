//! Moves the ops of `tf_quant__save` into `main`, where a `SaverDef` can name them.
//!
//! Both must be graphs. `main` gains an argument for the checkpoint's prefix unless it has one, and
//! fetches `tf_quant__save_op`: an `Identity` of the prefix that waits for all that the save function
//! fetched. The save function goes. Without one, nothing changes. Refuses a module without `main`.

use graphfrost_base::{Error, Result, err, quoted};
use graphfrost_ir::{BodyKind, Builder, FuncId, Mapping, Module, Naming, Node, calls};

use super::{FILE_PREFIX, SAVE_FUNCTION, SAVE_OP, add_prefix, find_prefix, prefix_type};
use crate::{Bodies, Changed, Pass};

pub const PASS: Pass = Pass {
    name: "merge-save-function",
    tensorflow_name: Some("quant-merge-save-function-ops-to-main"),
    summary: "Move the ops of the save function into main",
    takes: Bodies::Graphs,
    options: &[],
    apply: |module, _, _| run(module),
};

fn run(module: &mut Module) -> Result<Changed> {
    let main = module.find("main").ok_or_else(|| no_main(module))?;
    let Some(save) = module.find(SAVE_FUNCTION) else { return Ok(Changed::No) };
    check(module, main, save)?;

    let save = module.remove_function(save);
    let func = &mut module[main];
    let name = format!("{FILE_PREFIX}{}", if func.has_entry_names() { ":0" } else { "" });
    let param = find_prefix(func).unwrap_or_else(|| add_prefix(func, &name));
    let (prefix, end) = (func.result(param, 0), func.end());
    let mut mapping = Mapping::default();
    mapping.values.insert(save.param(0), prefix);
    func.copy_nodes(&save, &Vec::from_iter(save.nodes()), end, &mut mapping);
    // The names in `main` came first, and callers may fetch by them.
    for node in save.nodes() {
        func[mapping.nodes[&node]].naming = Naming::Suggested;
    }

    let done = Builder::new(func, end, Node::default()).identity(prefix);
    let done = func.producer(done);
    (func[done].name, func[done].naming) = (SAVE_OP.into(), Naming::Interface);
    for &fetched in save.predecessors(save.ret()).filter_map(|node| mapping.nodes.get(&node)) {
        func.add_control(done, fetched);
    }
    func.add_control(func.ret(), done);
    Ok(Changed::Yes)
}

fn no_main(module: &Module) -> Error {
    let error = err!(Refused, "Main function op not found: no function is called \"main\"")
        .help("rename the function that is to be the graph");
    match module.functions().next() {
        Some((_, first)) => first.blame(first.ret(), error),
        None => error,
    }
}

fn check(module: &Module, main: FuncId, save: FuncId) -> Result<()> {
    let name = quoted(SAVE_FUNCTION);
    for func in [&module[main], &module[save]] {
        if func.kind != BodyKind::Graph {
            let error = err!(Refused, "function {} is not a graph", quoted(func.name()));
            return Err(func.blame(func.ret(), error).help("run the pass unsequence first"));
        }
    }
    for (_, func) in module.functions() {
        for (node, call) in calls::calls_in(module, func) {
            if call.callees.iter().any(|callee| callee.func == save) {
                let error = err!(Refused, "function {name} is called, and so cannot be removed");
                return Err(func.blame(node, error).help("run the pass inline first"));
            }
        }
    }
    let (main, save) = (&module[main], &module[save]);
    if let Some(param) = find_prefix(main)
        && main.ty(main.result(param, 0)).dtype != prefix_type().dtype
    {
        return Err(main.blame(param, err!(Invalid, "the argument {FILE_PREFIX} must be a string")));
    }
    let problem = if save.params().len() != 1 || save.ty(save.param(0)).dtype != prefix_type().dtype
    {
        "must take one string, the checkpoint's prefix"
    } else if save.predecessors(save.ret()).all(|node| save.is_param(node)) {
        "fetches no op, and so saves nothing"
    } else {
        return Ok(());
    };
    Err(save.blame(save.ret(), err!(Invalid, "function {name} {problem}")))
}
