//! Stores each TensorFlow Lite variable as integers, if the arithmetic around it is quantized.
//!
//! A variable is all `tfl.var_handle`s with one container and name. The first of them that offers a
//! type decides: that of its last read which is quantized directly, or else that of its last write
//! of a dequantized value. Every type is chosen before anything changes. Reads then give that type
//! and are dequantized, and written values are brought to it. A variable that has other users, or
//! values which that type cannot stand for, stays as it is, with a warning.

use graphfrost_base::{IndexMap, Result, quoted};
use graphfrost_ir::{DType, FuncId, Function, Module, NodeId, Place, Shape, Table, Type, ValueId};

use super::{HANDLE, READ, WRITE};
use crate::{Bodies, Changed, Context, Pass};

pub const PASS: Pass = Pass {
    name: "quantize-tflite-variables",
    tensorflow_name: Some("tfl-quantize-variables"),
    summary: "Store TensorFlow Lite's variables in the quantized types of their reads and writes",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| run(module, context),
};

const QUANTIZE: &str = "tfl.quantize";
const DEQUANTIZE: &str = "tfl.dequantize";

/// A `tfl.var_handle`, with its users in the order of the text.
struct Handle {
    func: FuncId,
    value: ValueId,
    reads: Vec<NodeId>,
    writes: Vec<NodeId>,
    other_user: Option<NodeId>,
    offer: Option<Type>,
}

fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    let mut chosen = Vec::new();
    for ((_, name), handles) in variables(module) {
        let Some(ty) = handles.iter().find_map(|handle| handle.offer.clone()) else { continue };
        match handles.iter().find_map(|handle| obstacle(&module[handle.func], handle, &ty)) {
            Some(obstacle) => {
                let name = String::from_utf8_lossy(&name);
                context.warn(format!("variable {} is not quantized: {obstacle}", quoted(&name)));
            }
            None => chosen.push((ty, handles)),
        }
    }
    for (ty, handles) in &chosen {
        for handle in handles {
            let func = &mut module[handle.func];
            func.set_type(handle.value, Type::handle_to(ty.clone()).with_shape(Shape::UNKNOWN));
            for &read in &handle.reads {
                quantize_read(func, read, ty);
            }
            for &write in &handle.writes {
                quantize_write(func, write, ty);
            }
        }
    }
    Ok((!chosen.is_empty()).into())
}

/// The handles for each container and name.
fn variables(module: &Module) -> IndexMap<(Vec<u8>, Vec<u8>), Vec<Handle>> {
    let mut variables = IndexMap::<_, Vec<_>>::default();
    for (id, func) in module.functions() {
        let mut positions = Table::<NodeId, usize>::default();
        for (position, node) in func.nodes().enumerate() {
            positions[node] = position;
        }
        for node in func.nodes_where(|op| op == HANDLE) {
            let &[value] = func.results(node) else { continue };
            let text = |key| func[node].attrs.bytes(key).to_vec();
            let handle = Handle::of(id, func, value, &positions);
            variables.entry((text("container"), text("shared_name"))).or_default().push(handle);
        }
    }
    variables
}

impl Handle {
    fn of(id: FuncId, func: &Function, value: ValueId, positions: &Table<NodeId, usize>) -> Self {
        let users = |value| {
            let mut users = Vec::from_iter(func.uses(value).iter().map(|site| site.node));
            users.sort_by_key(|&user| positions[user]);
            users
        };
        let (mut reads, mut writes, mut other_user) = (Vec::new(), Vec::new(), None);
        for user in users(value) {
            match (func.op(user), func.operands(user), func.results(user)) {
                (READ, [_], [_]) => reads.push(user),
                (WRITE, &[_, written], []) if written != value => writes.push(user),
                _ => other_user = other_user.or(Some(user)),
            }
        }
        let readers = reads.iter().flat_map(|&read| users(func.result(read, 0)));
        let after_reads = readers
            .filter(|&reader| func.op(reader) == QUANTIZE)
            .filter_map(|reader| func.results(reader).first().copied())
            .filter(|&result| func.ty(result).quantized().is_some());
        let before_writes = writes.iter().filter_map(|&it| dequantized(func, func.operand(it, 1)));
        let offer = before_writes.chain(after_reads).next_back().map(|it| func.ty(it).clone());
        Self { func: id, value, reads, writes, other_user, offer }
    }
}

/// The quantized value that `value` is directly made from.
fn dequantized(func: &Function, value: ValueId) -> Option<ValueId> {
    let node = func.producer(value);
    match (func.op(node), func.operands(node)) {
        (DEQUANTIZE, &[source]) if func.ty(source).quantized().is_some() => Some(source),
        _ => None,
    }
}

/// Why the variable behind `handle` cannot be stored as a `ty`.
fn obstacle(func: &Function, handle: &Handle, ty: &Type) -> Option<String> {
    if let Some(user) = handle.other_user {
        return Some(format!("{} takes its handle, and is no read or write", func.locate(user)));
    }
    let read = handle.reads.iter().map(|&read| (read, func.ty(func.result(read, 0))));
    let written = handle.writes.iter().map(|&write| (write, func.ty(func.operand(write, 1))));
    let fits = |own: &Type| {
        own.dtype.is_some_and(DType::is_float) && own.shape.is_compatible_with(&ty.shape)
    };
    let (user, own) = read.chain(written).find(|(_, own)| !fits(own))?;
    Some(format!("{} has a value of {own}, which {ty} cannot stand for", func.locate(user)))
}

fn quantize_read(func: &mut Function, read: NodeId, ty: &Type) {
    let value = func.result(read, 0);
    let (node, float) = (func[read].recast(DEQUANTIZE), func.ty(value).clone());
    let dequantize = func.add_node(Place::After(read), node, &[], [float]);
    func.replace_all_uses(value, func.result(dequantize, 0));
    func.push_operand(dequantize, value);
    func.set_type(value, ty.clone());
    // The dequantize gives the value that the read's name stood for.
    func[read].name = func[read].part("quantized").name;
}

fn quantize_write(func: &mut Function, write: NodeId, ty: &Type) {
    let written = func.operand(write, 1);
    let source = dequantized(func, written).unwrap_or(written);
    let mut stored = source;
    if func.ty(source).quantized() != ty.quantized() {
        let node = func[write].part(QUANTIZE);
        let quantize = func.add_node(Place::Before(write), node, &[source], [ty.clone()]);
        stored = func.result(quantize, 0);
    }
    func.set_operand(write, 1, stored);
    if source != written {
        let bypassed = func.producer(written);
        func.copy_controls(bypassed, write);
        if func.is_unused(bypassed) {
            func.remove_node(bypassed);
        }
    }
}
