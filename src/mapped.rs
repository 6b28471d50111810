//! The files of external weights, which a graph's `ImmutableConst` nodes map.

use std::path::{Path, PathBuf};

use graphfrost_base::{Result, byte_size, err, foreign, quoted};
use graphfrost_ir::{Function, NodeId, Tensor};
use graphfrost_passes::graph::externalize;

use crate::files::{self, OpenedModel};

pub const OP: &str = "ImmutableConst";

/// Whether the op gives a tensor that the graph holds or maps.
pub fn is_constant(op: &str) -> bool {
    matches!(op, "Const" | "HostConst" | OP)
}

/// The tensor of a node whose op [is constant](is_constant).
pub fn constant(model: &OpenedModel, func: &Function, node: NodeId) -> Result<Tensor> {
    if func.op(node) == OP {
        return tensor(model, func, node, true);
    }
    let missing = || func.blame(node, err!(Invalid, "{} has no value", func.describe(node)));
    func[node].attrs.get("value").ok_or_else(missing)?.to_tensor()
}

/// The tensor that a node of `model` maps. Nothing is read yet.
///
/// If the file's name records a checksum and `is_checked`, reading the tensor tests it.
pub fn tensor(
    model: &OpenedModel,
    func: &Function,
    node: NodeId,
    is_checked: bool,
) -> Result<Tensor> {
    let graph = model.input.path();
    let (attrs, reader) = (&func[node].attrs, func.describe(node));
    let (Some(path), Some(dtype), Some(shape)) =
        (attrs.str("memory_region_name"), attrs.dtype("dtype"), attrs.shape("shape"))
    else {
        return Err(err!(Invalid, "{reader} lacks its file, dtype or shape").in_file(graph));
    };
    let (Some(dims), Some(width)) = (shape.static_dims(), dtype.width()) else {
        return Err(err!(Invalid, "{reader} cannot map a tensor of {dtype}{shape}").in_file(graph));
    };
    let Some(found) = locate(graph, Path::new(path)) else {
        return Err(err!(NotFound, "the external weights {} are missing", quoted(path))
            .in_file(graph)
            .note(format!("{reader} maps them"))
            .help("copy them along with the graph, or run this from the folder that the path starts from"));
    };
    let file = model.access.reads.open(&found)?;
    let needed = Tensor::count_elements(dims)? * width as u64;
    let checksum = if is_checked { recorded_checksum(&found) } else { None };
    // TensorFlow maps the start of a longer file, but one that `freeze` wrote has no such tail.
    if file.len() < needed || checksum.is_some() && file.len() > needed {
        let (has, needed) = (byte_size(file.len()), byte_size(needed));
        let error = err!(Damaged, "the file has {has}, but {reader} maps {needed}");
        return Err(foreign::explain(
            &file,
            error.in_file(found).help("copy or download it again"),
        ));
    }
    Tensor::in_file(dtype, dims, file, 0, needed, checksum, &func[node].name)
}

/// TensorFlow takes a relative path from the working folder of whoever runs the graph. That is most
/// likely the graph's own folder or one above it, and so a copy of a tree gets its own files.
fn locate(graph: &Path, path: &Path) -> Option<PathBuf> {
    let mut places = Vec::from_iter(files::places_of(path, graph));
    places.rotate_left(1);
    // The graph's file may be a link into a store, where nothing lies beside it.
    let beside = graph.with_file_name("").join(path);
    [beside].into_iter().chain(places).find(|place| place.is_file())
}

fn recorded_checksum(path: &Path) -> Option<u32> {
    let (_, digits) = path.file_stem()?.to_str()?.rsplit_once('-')?;
    if !externalize::is_weight_file(path) || digits.len() != 8 {
        return None;
    }
    u32::from_str_radix(digits, 16).ok()
}
