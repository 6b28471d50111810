//! Puts the contents of asset files into the graph.
//!
//! Where a loader would feed an asset's path, `select` puts a marker. It is a string like any other,
//! so it passes through variables and calls to the op that opens the file.

use graphfrost_base::{Error, IndexSet, Result, err, quoted};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::tensor::Crc32c;
use graphfrost_ir::{
    Attr, Attrs, Builder, DType, FuncId, Function, Module, Name, Node, NodeId, Tensor, ValueId,
};
use graphfrost_ops::{Literal, NodeView, Trait, having};

use super::text_table::Layout;
use crate::analysis::constants::Constants;
use crate::analysis::liveness::Liveness;
use crate::analysis::resources::{Arguments, Resource, Resources, Site};
use crate::graph::prune;
use crate::{Context, Step, edit};

pub const STEP: Step = Step {
    name: "embed-assets",
    summary: "Put the contents of the model's asset files into the graph",
};

const MARKER: &str = "<asset>/";

pub fn marker(file: &str) -> Tensor {
    Tensor::string(format!("{MARKER}{file}"))
}

/// The asset that a tensor stands for.
pub fn marked_file(tensor: &Tensor) -> Option<String> {
    Some(single_string(tensor)?.strip_prefix(MARKER)?.to_owned())
}

fn single_string(tensor: &Tensor) -> Option<String> {
    if tensor.dtype() != DType::STRING || tensor.len() != 1 {
        return None;
    }
    String::from_utf8(tensor.strings().ok()?.first()?.clone()).ok()
}

enum Embedding {
    File(Tensor),
    Table([Tensor; 2]),
}

/// What has been put into the graph.
#[derive(Default)]
pub struct Embedded {
    pub files: IndexSet<String>,
    /// The `shared_name` of each table that one of the files fills.
    table_names: IndexSet<String>,
}

impl Embedded {
    pub fn extend(&mut self, more: Self) {
        self.files.extend(more.files);
        self.table_names.extend(more.table_names);
    }

    /// TensorFlow names a table after its file's path on the machine that built it. The new name
    /// has a checksum of the old, so that two graphs in one session share no more than they did.
    pub fn rename_tables(&self, module: &mut Module) {
        if self.table_names.is_empty() {
            return;
        }
        for id in module.function_ids() {
            for node in module[id].nodes_where(having(Trait::MakesTable)) {
                let attrs = &mut module[id][node].attrs;
                let old = shared_name(attrs);
                if let Some(index) = self.table_names.get_index_of(&old) {
                    let checksum = Crc32c::of(old.as_bytes()).masked();
                    attrs.set("shared_name", Attr::string(format!("table_{index}_{checksum:08x}")));
                }
            }
        }
    }
}

fn shared_name(attrs: &Attrs) -> String {
    attrs.bytes("shared_name").escape_ascii().to_string()
}

pub fn embed(module: &mut Module, loaded: &Loaded, context: &mut Context) -> Result<Embedded> {
    let mut embedded = Embedded::default();
    if loaded.assets.is_empty() && !module.has_op(having(Trait::ReadsWholeFile)) {
        return Ok(embedded);
    }
    STEP.run(module, context, |module, context| {
        for (id, node, embedding) in plan(module, loaded, &mut embedded, context)? {
            apply(&mut module[id], node, embedding);
        }
        Ok(())
    })?;
    prune::PASS.run(module, context)?;
    check_no_marker_matters(module)?;
    Ok(embedded)
}

/// A file that a graph names by a constant.
pub struct FileRead {
    pub path: String,
    /// The name of the constant's node.
    pub constant: Name,
    pub fills_table: bool,
}

/// The files that ops of the module read by a constant path.
pub fn files_read(module: &Module) -> impl Iterator<Item = FileRead> {
    module.functions().flat_map(|(_, func)| {
        func.nodes_where(having(Trait::ReadsWholeFile)).into_iter().filter_map(|node| {
            let op = NodeView::new(&func[node], func.operands(node))?;
            let path = op["filename"];
            Some(FileRead {
                path: single_string(&Literal::tensor_behind(func, path)?)?,
                constant: func[func.producer(path)].name.clone(),
                fills_table: op.is(Trait::FillsTable),
            })
        })
    })
}

fn plan(
    module: &Module,
    loaded: &Loaded,
    embedded: &mut Embedded,
    context: &mut Context,
) -> Result<Vec<(FuncId, NodeId, Embedding)>> {
    let (resources, mut constants) = (Resources::of(module)?, Constants::new(module));
    let arguments = resources.arguments(module);
    let mut embeddings = Vec::new();
    for (id, func) in module.functions() {
        for node in func.nodes_where(having(Trait::ReadsWholeFile)) {
            let op = NodeView::of(func, node);
            let Some(path) = constants.value(id, op["filename"])? else { continue };
            let Some(file) = marked_file(&path) else {
                context.warn(format!("{} reads a file that is not one of the model's assets; the frozen graph will still need it", func.describe(node)));
                continue;
            };
            let contents = loaded.saved.asset(&file)?;
            let embedding = if !op.is(Trait::FillsTable) {
                Embedding::File(Tensor::string(contents))
            } else {
                let tables = tables_of(module, &resources, &arguments, Site { func: id, node });
                let names = tables.iter().map(|table| shared_name(&table.attrs));
                embedded.table_names.extend(names.filter(|name| !name.is_empty()));
                let entries = Layout::of(module, &func[node], tables.first().copied())
                    .and_then(|layout| layout.read(&contents));
                let reader = format!("read by {}", func.describe(node));
                Embedding::Table(
                    entries
                        .map_err(|error| error.in_file(format!("assets/{file}")).note(reader))?,
                )
            };
            embedded.files.insert(file);
            embeddings.push((id, node, embedding));
        }
    }
    Ok(embeddings)
}

/// The nodes that make the tables which an initializer may fill.
fn tables_of<'m>(
    module: &'m Module,
    resources: &Resources,
    arguments: &Arguments,
    Site { func, node }: Site,
) -> Vec<&'m Node> {
    let targets = resources[func].targets(NodeView::of(&module[func], node)["table_handle"]);
    let tables = targets.iter().flat_map(|target| arguments.resolve(module, func, target));
    let makers = tables.filter_map(|table| match table {
        Resource::Other(site) => Some(&module[site.func][site.node]),
        _ => None,
    });
    makers.collect()
}

fn apply(func: &mut Function, node: NodeId, embedding: Embedding) {
    // The path holds the node in its frame and branch, if it is in any.
    let path = NodeView::of(func, node)["filename"];
    let anchor = edit::has_v1_control_flow(func).then(|| edit::anchor(func, path));
    let constants = match embedding {
        Embedding::File(contents) => {
            func.make_constant(node, contents);
            vec![node]
        }
        Embedding::Table(entries) => {
            let table = NodeView::of(func, node)["table_handle"];
            let mut builder = Builder::before(func, node);
            let [keys, values] = entries.map(|tensor| builder.constant(tensor));
            func.make_op(
                node,
                if func.ty(table).is_ref { "InitializeTable" } else { "InitializeTableV2" },
                &[table, keys, values],
            );
            vec![func.producer(keys), func.producer(values)]
        }
    };
    if let Some(anchor) = anchor {
        for constant in constants {
            func.add_control(constant, anchor);
        }
    }
}

/// A marker that still matters goes to an op that would look for the file.
fn check_no_marker_matters(module: &Module) -> Result<()> {
    let mut markers = Vec::new();
    for (id, func) in module.functions() {
        let constants = func.nodes_where(|op| op == "Const").into_iter();
        let values = constants.map(|node| func.result(node, 0));
        for value in values.filter(|&value| func.ty(value).dtype == Some(DType::STRING)) {
            let file = Literal::tensor_behind(func, value).as_ref().and_then(marked_file);
            markers.extend(file.map(|file| (id, value, file)));
        }
    }
    if markers.is_empty() {
        return Ok(());
    }
    let liveness = Liveness::of(module, &Resources::of(module)?);
    match markers.into_iter().find(|&(id, value, _)| liveness.matters(id, value)) {
        Some((id, path, file)) => Err(cannot_embed(&module[id], path, &file)),
        None => Ok(()),
    }
}

fn cannot_embed(func: &Function, path: ValueId, file: &str) -> Error {
    let mut user = func.uses(path)[0].node;
    while func.op(user) == "Identity"
        && let Some(next) = func.uses(func.result(user, 0)).first()
    {
        user = next.node;
    }
    let (file, target) = (quoted(file), func.describe(user));
    let error = err!(Refused, "cannot embed the asset {file}: its path goes to {target}");
    func.blame(user, error).help("only tf.io.read_file and tables made from text files can do without the file; or fix the path with --set")
}
