//! Moves large constants out of the graph, into files that `ImmutableConst` maps.
//!
//! Takes a module whose nodes have their names. Strings stay, as do constants that are stored as a
//! repeated value, and those in functions that XLA compiles: it has no kernel for the op.
//!
//! The mapping is read-only, yet TensorFlow lets a kernel compute in place in its input, and then
//! crashes. So a tensor goes through `DeepCopy` unless only ops that are known not to do so use it.
//!
//! A file's name holds a checksum of its contents, so that a graph which meets another's files
//! fails to run, and does not compute with the wrong weights.

use std::cmp::Reverse;
use std::path::Path;

use graphfrost_base::{HashSet, IndexMap, Result, limits};
use graphfrost_ir::tensor::{Crc32c, FileRange};
use graphfrost_ir::{
    Attr, DType, FuncId, Function, Module, Name, Naming, Node, NodeId, Place, Tensor, Type, calls,
    names,
};
use graphfrost_ops::{Literal, NodeView};

const OP: &str = "ImmutableConst";
const PATH: &str = "memory_region_name";
const ENDING: &str = ".weights";

/// A tensor's raw elements, and the name of their file.
pub struct WeightFile {
    pub name: String,
    pub tensor: Tensor,
}

/// A tensor, and every constant that gives it.
struct Weight {
    tensor: Tensor,
    constants: Vec<(FuncId, NodeId)>,
}

/// Makes the graph read its large tensors from `folder`, and returns the files to put there.
pub fn run(module: &mut Module, folder: &str) -> Result<Vec<WeightFile>> {
    let separator = if folder.ends_with(std::path::is_separator) { "" } else { "/" };
    let (mut files, mut moved) = (Vec::new(), HashSet::default());
    for (index, Weight { tensor, constants }) in weights(module)?.into_iter().enumerate() {
        let (id, node) = constants[0];
        let name = file_name(index, &module[id][node].name, checksum(&tensor)?);
        for (id, node) in constants {
            moved.insert(format!("loc:@{}", module[id][node].name));
            map(&mut module[id], node, &tensor, &format!("{folder}{separator}{name}"));
        }
        files.push(WeightFile { name, tensor });
    }
    for id in module.function_ids() {
        forget_colocations(&mut module[id], &moved);
    }
    if let Some(graph) = module.graph {
        names::assign(&mut module[graph]);
    }
    Ok(files)
}

fn map(func: &mut Function, constant: NodeId, tensor: &Tensor, path: &str) {
    let mapping = |model: Node| {
        // The op runs only on a CPU.
        Node { device: Name::default(), ..model.recast(OP) }
            .with_attr("dtype", Attr::dtype(tensor.dtype()))
            .with_attr("shape", Attr::shape(&tensor.shape()))
            .with_attr(PATH, Attr::string(path))
    };
    if is_only_read(func, constant) {
        func[constant] = mapping(func[constant].clone());
        return;
    }
    let mapped = mapping(func[constant].part("mapped"));
    let mapped = func.add_node(Place::Before(constant), mapped, &[], [Type::of(tensor)]);
    // These may be what holds the constant in a loop's frame.
    func.copy_controls(constant, mapped);
    func.make_op(constant, "DeepCopy", &[func.result(mapped, 0)]);
}

/// Whether no kernel can come to write in a constant's memory, and no caller to hold it.
fn is_only_read(func: &Function, constant: NodeId) -> bool {
    let mut pending = vec![constant];
    while let Some(node) = pending.pop() {
        if func[node].naming == Naming::Interface {
            return false;
        }
        for site in func.uses(func.result(node, 0)) {
            let op = NodeView::of(func, site.node);
            match op.op() {
                "Identity" | "Enter" => pending.push(site.node),
                _ if op.row().leaves_intact(&op, site.index()) => {}
                _ => return false,
            }
        }
    }
    true
}

/// Whether [`run`] could have named a file so.
pub fn is_weight_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(|first: char| first.is_ascii_digit()) && name.ends_with(ENDING)
}

/// The paths of the files that a module already maps.
pub fn mapped_files(module: &Module) -> impl Iterator<Item = &str> {
    module.functions().flat_map(|(_, func)| {
        let mapping = func.nodes().filter(|&node| func.op(node) == OP);
        mapping.filter_map(|node| func[node].attrs.str(PATH))
    })
}

/// The tensors to move, largest first.
fn weights(module: &Module) -> Result<Vec<Weight>> {
    let (compiled, mut weights) = (compiled_functions(module)?, IndexMap::default());
    for (id, func) in module.functions().filter(|(id, _)| !compiled.contains(id)) {
        for node in func.nodes().filter(|&node| func.op(node) == "Const") {
            let Some(tensor) = Literal::tensor_behind(func, func.result(node, 0)).filter(is_large)
            else {
                continue;
            };
            if !can_be_copied(tensor.dtype()) && !is_only_read(func, node) {
                continue;
            }
            let weight = weights.entry(tensor.address());
            weight.or_insert(Weight { tensor, constants: Vec::new() }).constants.push((id, node));
        }
    }
    let mut weights: Vec<_> = weights.into_values().collect();
    weights.sort_by_key(|weight| Reverse(weight.tensor.byte_len()));
    weights.truncate(limits::EXTERNAL_FILES);
    Ok(weights)
}

fn is_large(tensor: &Tensor) -> bool {
    if tensor.is_opaque() {
        return false;
    }
    let Some(width) = tensor.dtype().width() else { return false };
    let stored_bytes = tensor.stored_len() * width as u64;
    stored_bytes >= limits::EXTERNAL_TENSOR_BYTES && stored_bytes >= tensor.byte_len() / 2
}

/// `DeepCopy` lacks the newer and the quantized types.
fn can_be_copied(dtype: DType) -> bool {
    dtype.to_proto() <= DType::UINT64.to_proto() && !dtype.is_quantized()
}

fn compiled_functions(module: &Module) -> Result<HashSet<FuncId>> {
    let mut roots = Vec::new();
    for (id, func) in module.functions() {
        roots.extend(func.attrs.flag("_XlaMustCompile").then_some(id));
        for (node, call) in calls::calls_in(module, func) {
            if func[node].attrs.flag("_XlaMustCompile") || func.op(node).starts_with("Xla") {
                roots.extend(call.callees.iter().map(|callee| callee.func));
            }
        }
    }
    Ok(calls::callees_first(module, roots)?.into_iter().collect())
}

/// A checkpoint has it at hand; any other tensor is read for it.
fn checksum(tensor: &Tensor) -> Result<u32> {
    if let Some(stored) = tensor.file_range().and_then(FileRange::checksum) {
        return Ok(stored);
    }
    let mut crc = Crc32c::default();
    tensor.for_each_chunk(|chunk| {
        crc.update(chunk);
        Ok(())
    })?;
    Ok(crc.masked())
}

/// The number keeps names apart on any file system, whatever the nodes are called.
fn file_name(index: usize, node: &str, checksum: u32) -> String {
    const MOST_CHARACTERS: usize = 80;
    let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let label: String = node.chars().take(MOST_CHARACTERS).map(safe).collect();
    format!("{index:05}-{label}-{checksum:08x}{ENDING}")
}

fn forget_colocations(func: &mut Function, entries: &HashSet<String>) {
    for node in func.nodes().collect::<Vec<_>>() {
        let attrs = &mut func[node].attrs;
        let Some(mut class) = attrs.remove("_class").and_then(|class| class.as_strings()) else {
            continue;
        };
        class.retain(|entry| !entries.contains(entry));
        if !class.is_empty() {
            attrs.set("_class", Attr::strings(class));
        }
    }
}
