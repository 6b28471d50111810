//! Removing regions: those of control flow become functions, and those of devices are spliced in.

use graphfrost_base::{Result, err};
use graphfrost_ir::{
    Attr, BlockId, BodyKind, FuncId, Function, Mapping, Module, Name, NodeId, Place, ValueId, key,
    names, op, signature,
};

use crate::analysis::regions::{self, Regions, captures};

/// Refuses whatever [`remove_regions`] cannot do.
pub(super) fn check(func: &Function) -> Result<()> {
    for node in func.nodes().filter(|&node| !func.regions(node).is_empty()) {
        let refuse = |why: String| {
            func.blame(node, err!(Refused, "a graph cannot hold {}: {why}", func.describe(node)))
        };
        match regions::kind(func, node) {
            None => return Err(refuse("nothing is known of how it runs its regions".into())),
            Some(Regions::Once) => {}
            Some(_) => {
                let yields = func.regions(node).iter().map(|&region| func.terminator(region));
                let crossing = yields.chain([node]).flat_map(|node| func.operands(node));
                for &value in captures(func, node).iter().chain(crossing) {
                    let source = || func.describe(func.producer(value));
                    if func.ty(value).is_ref {
                        return Err(refuse(format!("a function cannot take the ref {}", source()))
                            .help("run convert-ref-variables first"));
                    } else if func.ty(value).dtype.is_none() {
                        return Err(refuse(format!("the dtype of {} is unknown", source())));
                    }
                }
            }
        }
    }
    Ok(())
}

pub(super) fn remove_regions(module: &mut Module, id: FuncId) {
    // Inner nodes come first, so that no region is copied with regions in it.
    for node in module[id].nodes().collect::<Vec<_>>().into_iter().rev() {
        let func = &mut module[id];
        match regions::kind(func, node) {
            Some(Regions::Once) => splice(func, node),
            Some(kind) => outline(module, id, node, kind),
            None if func.op(node) == op::FUNC_CALL => {
                let callee = func[node].attrs.remove("callee");
                func[node].op = op::CALL.into();
                if let Some(callee) = callee {
                    func[node].attrs.set(key::CALLEE, callee);
                }
            }
            None => {}
        }
    }
}

fn splice(func: &mut Function, node: NodeId) {
    let (region, device) = (func.regions(node)[0], func[node].device.clone());
    for inner in func.block_nodes(region).collect::<Vec<_>>() {
        func.move_node(inner, Place::Before(node));
        if func[inner].device.is_empty() {
            func[inner].device = device.clone();
        }
    }
    let yielded = func.operands(func.terminator(region)).to_vec();
    func.replace_node_keeping_order(node, &yielded);
}

fn outline(module: &mut Module, id: FuncId, node: NodeId, kind: Regions) {
    let func = &module[id];
    let captured: Vec<_> = captures(func, node).into_iter().collect();
    let (op, keys): (_, &[_]) = match func.op(node) {
        "IfRegion" => ("If", &["then_branch", "else_branch"]),
        "WhileRegion" => ("While", &["cond", "body"]),
        _ => ("Case", &[]),
    };
    let scope = if func[node].name.is_empty() { func.name() } else { &func[node].name };
    let scope = scope.as_str().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let mut callees = Vec::new();
    for (index, &region) in func.regions(node).iter().enumerate() {
        let role = keys.get(index).map_or(format!("branch_{index}"), |&key| key.to_owned());
        let mut callee = copy_region(func, region, &captured, &format!("{scope}_{role}"));
        match (kind, index) {
            (Regions::Loop, 0) => callee.retain_outputs(|index| index == 0),
            (Regions::Loop, _) => {
                for index in func.block_params(region).len()..callee.params().len() {
                    callee.push_output("", callee.param(index));
                }
            }
            _ => {}
        }
        callees.push(callee);
    }
    let mut names: Vec<Name> = Vec::new();
    for callee in callees {
        let callee = module.add_function(callee);
        names.push(module[callee].name().clone());
    }

    let func = &mut module[id];
    let mut call = func[node].clone();
    let is_stateless = call.attrs.remove("is_stateless").and_then(|attr| attr.as_bool());
    call.op = if is_stateless == Some(true) { format!("Stateless{op}").into() } else { op.into() };
    call.attrs.retain(|key| !key.ends_with("_func_name") && key != "shape_invariant");
    if keys.is_empty() {
        call.attrs.set("branches", Attr::funcs(names.iter().map(Name::as_str)));
    }
    for (key, name) in keys.iter().zip(&names) {
        call.attrs.set(key, Attr::func(name));
    }
    let operands = [func.operands(node), &captured].concat();
    let carried = if kind == Regions::Loop { captured.as_slice() } else { &[] };
    let results: Vec<_> =
        func.results(node).iter().chain(carried).map(|&value| func.ty(value).clone()).collect();
    call.attrs.set("output_shapes", Attr::shapes(results.iter().map(|ty| &ty.shape)));
    let call = func.add_node(Place::Before(node), call, &operands, results);
    signature::derive_attrs(func, call);
    func.replace_node(node, call);
}

/// A function that takes a region's parameters and then `captured`.
fn copy_region(func: &Function, region: BlockId, captured: &[ValueId], name: &str) -> Function {
    let mut callee = Function::new(&*names::legal(name), BodyKind::Sequence);
    let mut mapping = Mapping::default();
    let own = func.block_params(region).iter().map(|&param| func.result(param, 0));
    for value in own.chain(captured.iter().copied()) {
        let param = callee.push_param("", func.ty(value).clone());
        mapping.values.insert(value, callee.result(param, 0));
    }
    let nodes: Vec<_> = func.block_nodes(region).collect();
    callee.copy_nodes(func, &nodes, callee.end(), &mut mapping);
    for value in func.operands(func.terminator(region)) {
        callee.push_output("", mapping.values[value]);
    }
    callee
}
