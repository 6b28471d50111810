//! Puts the contents of asset files into the graph.
//!
//! Where a loader would feed an asset's path, `select` puts a marker. It is a string like any other,
//! so it passes through variables and calls to the op that opens the file.

use graphfrost_base::{IndexSet, Result, err, quoted};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::{Builder, DType, FuncId, Function, Module, NodeId, Tensor};

use super::text_table::Layout;
use crate::analysis::constants::Constants;
use crate::analysis::liveness::Liveness;
use crate::analysis::resources::{Resource, Resources};
use crate::graph::prune;
use crate::{Changed, Context, edit};

const MARKER: &str = "<asset>/";

pub fn marker(file: &str) -> Tensor {
    Tensor::string(format!("{MARKER}{file}"))
}

/// The asset that a tensor stands for.
pub fn marked_file(tensor: &Tensor) -> Option<String> {
    let strings =
        (tensor.dtype() == DType::STRING && tensor.len() == 1).then(|| tensor.strings().ok())??;
    Some(str::from_utf8(&strings[0]).ok()?.strip_prefix(MARKER)?.to_owned())
}

enum Embedding {
    File(Tensor),
    Table([Tensor; 2]),
}

/// Returns the files that it embedded.
pub fn embed(
    module: &mut Module,
    loaded: &Loaded,
    context: &mut Context,
) -> Result<IndexSet<String>> {
    let mut files = IndexSet::default();
    let reads_file =
        |func: &Function| func.nodes().any(|node| path_operand(func.op(node)).is_some());
    if loaded.assets.is_empty() && !module.functions().any(|(_, func)| reads_file(func)) {
        return Ok(files);
    }
    context.run("embed-assets", module, |module, context| {
        for (id, node, embedding) in plan(module, loaded, &mut files, context)? {
            apply(&mut module[id], node, embedding);
        }
        prune::run(module)?;
        Ok(Changed::from(!files.is_empty()))
    })?;
    check_no_marker_matters(module)?;
    Ok(files)
}

fn path_operand(op: &str) -> Option<usize> {
    match op {
        "ReadFile" => Some(0),
        "InitializeTableFromTextFile" | "InitializeTableFromTextFileV2" => Some(1),
        _ => None,
    }
}

fn plan(
    module: &Module,
    loaded: &Loaded,
    files: &mut IndexSet<String>,
    context: &mut Context,
) -> Result<Vec<(FuncId, NodeId, Embedding)>> {
    let (resources, mut constants) = (Resources::of(module)?, Constants::new(module));
    let arguments = resources.arguments(module);
    let mut embeddings = Vec::new();
    for (id, func) in module.functions() {
        for (node, operand) in
            func.nodes().filter_map(|node| Some((node, path_operand(func.op(node))?)))
        {
            let Some(path) = constants.value(id, func.operand(node, operand)) else { continue };
            let Some(file) = marked_file(&path) else {
                context.warn(format!("{} reads a file that is not one of the model's assets; the frozen graph will still need it", func.describe(node)));
                continue;
            };
            let contents = loaded.saved.asset(&file)?;
            let embedding = if operand == 0 {
                Embedding::File(Tensor::string(contents))
            } else {
                let tables = resources[id]
                    .targets(func.operand(node, 0))
                    .iter()
                    .flat_map(|target| arguments.resolve(module, id, target));
                let table = tables
                    .filter_map(|table| {
                        if let Resource::Other(site) = table {
                            Some(&module[site.func][site.node])
                        } else {
                            None
                        }
                    })
                    .next();
                let entries = Layout::of(module, &func[node], table)
                    .and_then(|layout| layout.read(&contents));
                Embedding::Table(entries.map_err(|error| {
                    error
                        .in_file(format!("assets/{file}"))
                        .note(format!("read by {}", func.describe(node)))
                })?)
            };
            files.insert(file);
            embeddings.push((id, node, embedding));
        }
    }
    Ok(embeddings)
}

fn apply(func: &mut Function, node: NodeId, embedding: Embedding) {
    // The path holds the node in its frame and branch, if it is in any.
    let path = *func.operands(node).last().expect("the path is the last operand");
    let anchor = edit::has_v1_control_flow(func).then(|| edit::anchor(func, path));
    let constants = match embedding {
        Embedding::File(contents) => {
            func.make_constant(node, contents);
            vec![node]
        }
        Embedding::Table(entries) => {
            let (table, mut builder) = (func.operand(node, 0), Builder::before(func, node));
            let [keys, values] = entries.map(|tensor| builder.constant(tensor));
            func.make_op(
                node,
                if func.ty(table).is_ref { "InitializeTable" } else { "InitializeTableV2" },
                &[table, keys, values],
            );
            vec![func.producer(keys), func.producer(values)]
        }
    };
    for (constant, anchor) in constants.into_iter().zip(anchor.into_iter().cycle()) {
        func.add_control(constant, anchor);
    }
}

/// A marker that still matters goes to an op that would look for the file.
fn check_no_marker_matters(module: &Module) -> Result<()> {
    let is_string = |func: &Function, node| {
        func.op(node) == "Const" && func.ty(func.result(node, 0)).dtype == Some(DType::STRING)
    };
    let mut liveness = None;
    for (id, func) in module.functions() {
        for value in
            func.nodes().filter(|&node| is_string(func, node)).map(|node| func.result(node, 0))
        {
            let Some(file) = func.constant(value).as_ref().and_then(marked_file) else { continue };
            let liveness = match &liveness {
                Some(liveness) => liveness,
                None => liveness.insert(Liveness::of(module, &Resources::of(module)?)),
            };
            if liveness.matters(id, value) {
                let mut user = func.uses(value)[0].node;
                while let ("Identity", Some(next)) = (
                    func.op(user),
                    func.results(user).first().and_then(|&result| func.uses(result).first()),
                ) {
                    user = next.node;
                }
                let error = err!(
                    Refused,
                    "cannot embed the asset {}: its path goes to {}",
                    quoted(&file),
                    func.describe(user)
                );
                return Err(func.blame(user, error).help("only tf.io.read_file and tables made from text files can do without the file; or fix the path with --set"));
            }
        }
    }
    Ok(())
}
