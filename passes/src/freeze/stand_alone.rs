//! What a graph may need from the process that saved it, and no file holds: Python functions, and
//! input pipelines that other code starts or feeds.

use graphfrost_base::{Error, HashSet, Result, err};
use graphfrost_ir::Module;
use graphfrost_ir::variable::VariableId;
use graphfrost_ops::{Trait, row};

use crate::analysis::resources::{Opened, Resource, Resources, Site};

/// An error for each node that would fail, or wait for ever, in a process that has only this module.
pub fn unmet_needs(module: &Module) -> Result<Vec<Error>> {
    let (mut needs, mut by_name, mut has_pipelines) = (Vec::new(), Vec::new(), false);
    for (id, func) in module.functions() {
        for node in func.nodes() {
            let (row, site) = (row(func.op(node)), Site { func: id, node });
            if row.is(Trait::CallsPython) {
                needs.push(needs_python(module, site));
            } else if !row.filled_by.is_empty() {
                by_name.push(site);
            } else if row.is(Trait::StartsEmpty) {
                has_pipelines = true;
            }
        }
    }
    let mut starved = starved_by_name(module, by_name);
    if has_pipelines {
        starved.extend(starved_by_handle(module)?);
    }
    needs.extend(starved.into_iter().map(|site| needs_filling(module, site)));
    Ok(needs)
}

/// Those of the `takers` whose filler the module lacks.
fn starved_by_name(module: &Module, mut takers: Vec<Site>) -> Vec<Site> {
    if takers.is_empty() {
        return takers;
    }
    let mut present = HashSet::default();
    for (_, func) in module.functions() {
        for node in func.nodes() {
            present.insert((func.op(node), None));
            present.insert((func.op(node), func[node].attrs.str("shared_name")));
        }
    }
    takers.retain(|site| {
        let node = &module[site.func][site.node];
        let name = node.attrs.str("shared_name");
        !row(&node.op).filled_by.split(' ').any(|filler| present.contains(&(filler, name)))
    });
    takers
}

/// The ops that take from an iterator, a queue or a barrier that no op fills.
fn starved_by_handle(module: &Module) -> Result<Vec<Site>> {
    let resources = Resources::of(module)?;
    let arguments = resources.arguments(module);
    let (mut filled, mut takers) = (HashSet::<Opened>::default(), Vec::new());
    for (id, func) in module.functions() {
        for access in resources[id].accesses.iter().filter(|access| access.origin.func == id) {
            let user = row(func.op(access.node));
            if !user.is(Trait::FillsPipeline) && !user.is(Trait::DrainsPipeline) {
                continue;
            }
            for resource in arguments.resolve(module, id, &access.resource) {
                let Resource::Other(maker) = resource else { continue };
                let home = &module[maker.func];
                if !row(home.op(maker.node)).is(Trait::StartsEmpty) {
                    continue;
                }
                // An op with a second result, such as a deleter, has no name to be opened by.
                let source = Opened::by(home, maker.node).unwrap_or_else(|| Opened {
                    op: home[maker.node].op.clone(),
                    id: VariableId::new(home.name(), home[maker.node].name.clone()),
                });
                if user.is(Trait::FillsPipeline) {
                    filled.insert(source);
                } else {
                    takers.push((access.origin, source));
                }
            }
        }
    }
    takers.retain(|(_, source)| !filled.contains(source));
    Ok(takers.into_iter().map(|(site, _)| site).collect())
}

fn needs_python(module: &Module, Site { func, node }: Site) -> Error {
    let func = &module[func];
    let error = err!(
        Refused,
        "the graph cannot run alone: {} calls a Python function, which no file holds",
        func.describe(node)
    );
    func.blame(node, error)
        .help("cut it off with --inputs or --outputs, or write that function with TensorFlow's ops")
}

fn needs_filling(module: &Module, Site { func, node }: Site) -> Error {
    let func = &module[func];
    let error = err!(
        Refused,
        "the graph cannot run alone: {} reads an input pipeline that nothing in the graph fills",
        func.describe(node)
    );
    func.blame(node, error).help("list the tensors that the pipeline gives in --inputs")
}
