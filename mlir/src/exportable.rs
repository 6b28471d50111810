//! What a module from text needs before a GraphDef can hold its nodes.

use graphfrost_base::{IndexSet, quoted};
use graphfrost_ir::key::OUTPUT_SHAPES;
use graphfrost_ir::{Attr, Attrs, Function, Module, NodeId, signature};
use graphfrost_proto::ops;

/// TensorFlow's exporter works this out again, as ours does.
const STATEFUL: &str = "tf.signature.is_stateful";

/// Gives each node its default attributes and `_output_shapes`, as TensorFlow's exporter does, and
/// drops the attributes that only MLIR can hold and no op needs. Returns warnings of those.
pub fn make_exportable(module: &mut Module) -> Vec<String> {
    let mut dropped = IndexSet::default();
    for id in module.function_ids() {
        let func = &mut module[id];
        func.attrs.remove(STATEFUL);
        drop_foreign(&mut func.attrs, |_| false, &mut dropped);
        for node in Vec::from_iter(func.params().iter().copied().chain(func.nodes())) {
            if func.op(node) == "arith.constant" {
                func[node].op = "Const".into();
                signature::derive_attrs(func, node);
            }
            let declared = ops::builtin(func.op(node)).map_or(&[][..], |def| &def.attr);
            let is_declared = |key: &str| declared.iter().any(|attr| attr.name == key);
            drop_foreign(&mut func[node].attrs, is_declared, &mut dropped);
            complete(func, node);
        }
    }
    let warning =
        |key: String| format!("dropped the attribute {}, which only MLIR can hold", quoted(&key));
    dropped.into_iter().map(warning).collect()
}

fn drop_foreign(
    attrs: &mut Attrs,
    is_needed: impl Fn(&str) -> bool,
    dropped: &mut IndexSet<String>,
) {
    let (foreign, kept): (Vec<_>, _) = (attrs.as_slice().iter().cloned())
        .partition(|(key, attr)| matches!(attr, Attr::Foreign(_)) && !is_needed(key));
    dropped.extend(foreign.iter().map(|(key, _)| key.trim_start_matches('$').to_owned()));
    *attrs = kept.into_iter().collect();
}

fn complete(func: &mut Function, node: NodeId) {
    let Some(def) = ops::builtin(func.op(node)) else { return };
    let shapes =
        Vec::from_iter(func.results(node).iter().map(|&value| func.ty(value).shape.clone()));
    let attrs = &mut func[node].attrs;
    if def.name == "Placeholder"
        && !attrs.contains("shape")
        && let [shape] = &shapes[..]
    {
        attrs.set("shape", Attr::shape(shape));
    }
    if shapes.iter().any(|shape| shape.rank().is_some()) {
        let stated = attrs.get(OUTPUT_SHAPES).and_then(Attr::as_shapes).unwrap_or_default();
        let refined = shapes.iter().enumerate().map(|(index, shape)| {
            stated.get(index).and_then(|stated| stated.refine(shape)).unwrap_or(shape.clone())
        });
        attrs.set(OUTPUT_SHAPES, Attr::shapes(&Vec::from_iter(refined)));
    }
    signature::add_defaults(def, attrs);
}
