//! The types of a bare graph's outputs, which only shape inference tells.

use graphfrost_base::{IndexMap, Result};
use graphfrost_diff::Comparison;
use graphfrost_ir::Module;
use graphfrost_passes::shapes;

/// Lists each output whose type has changed. That follows from a change of structure, which has its
/// own entry, so it is worked out only for a gate that lets such changes through.
pub fn compare(modules: [&Module; 2], out: &mut Comparison) -> Result<()> {
    if !out.lets_changed_structure_through() {
        return Ok(());
    }
    let (ours, theirs) = (types_of(modules[0])?, types_of(modules[1])?);
    for (name, ty) in ours {
        if let Some(other) = theirs.get(name).filter(|&other| *other != ty) {
            out.output_type_differs(name, [ty, other.clone()]);
        }
    }
    Ok(())
}

/// The types of the results of each node that nothing uses, as text.
fn types_of(module: &Module) -> Result<IndexMap<&str, String>> {
    let Some(id) = module.graph else { return Ok(IndexMap::default()) };
    let (graph, facts) = (&module[id], shapes::infer(module)?);
    let spell = |&value| {
        let dtype = graph.ty(value).dtype.map_or("?".into(), |dtype| dtype.to_string());
        format!("{dtype}{}", facts[id][value].shape)
    };
    let outputs = graph.nodes().filter(|&node| graph.is_unused(node));
    let types = |node| Vec::from_iter(graph.results(node).iter().map(spell)).join(", ");
    Ok(outputs.map(|node| (graph[node].name.as_str(), types(node))).collect())
}
