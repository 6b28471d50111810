//! A function into a `FunctionDef`.

use std::hash::Hash;

use graphfrost_base::{HashMap, Result};
use graphfrost_ir::stored::{FunctionExtras, INPUT_SHAPES};
use graphfrost_ir::{Attr, Attrs, Function, Name, Shape, key};
use graphfrost_proto::spine::{arg_attrs, entry, function as field};
use graphfrost_proto::wire;

use super::signature::{FunctionSignature, current};
use super::{Exporter, NodeWriter};
use crate::Rope;

/// The attributes of a parameter that describe its type.
const TYPE_KEYS: [&str; 3] = [key::OUTPUT_SHAPES, "_handle_dtypes", "_handle_shapes"];

impl Exporter<'_> {
    pub(super) fn function(
        &self,
        func: &Function,
        signature: &FunctionSignature,
        rope: &mut Rope,
    ) -> Result<()> {
        let new = FunctionExtras::default();
        let (extras, names) = (func.stored.as_deref().unwrap_or(&new), &signature.names);
        let mut writer = NodeWriter::new(self, func, names, true);
        wire::put_bytes_field(rope.bytes(), field::SIGNATURE, &signature.encoded);
        writer.nodes(field::NODE, rope)?;

        for (name, index) in in_order(names.outputs.iter().cloned().zip(0..), &extras.ret_order) {
            put_strings(rope, field::RET, &name, writer.returned(index)?)?;
        }
        self.attrs(field::ATTR, &function_attrs(func), None, rope)?;
        for (name, node) in
            in_order(signature.control_outputs.iter().cloned(), &extras.control_ret_order)
        {
            put_strings(rope, field::CONTROL_RET, &name, names.get(func, node))?;
        }
        self.arg_attrs(func, extras, rope)?;
        write_unique_ids(func, extras, rope)?;
        rope.bytes().extend_from_slice(&extras.unknown);
        Ok(())
    }

    fn arg_attrs(&self, func: &Function, extras: &FunctionExtras, rope: &mut Rope) -> Result<()> {
        for (index, &param) in in_order((0..).zip(func.params()), &extras.arg_attr_order) {
            let (stored, mut attrs) = (func[param].stored.arg(), func[param].attrs.clone());
            let is_retyped =
                stored.is_some_and(|arg| arg.ty.dtype != func.ty(func.result(param, 0)).dtype);
            attrs.retain(|key| !(key::is_internal(key) || is_retyped && TYPE_KEYS.contains(&key)));
            let unknown = stored.and_then(|arg| arg.attr_entry.as_deref());
            if attrs.is_empty() && unknown.is_none() {
                continue;
            }
            rope.message(field::ARG_ATTR, |rope| {
                wire::put_varint_field(rope.bytes(), entry::KEY, index);
                rope.message(entry::VALUE, |rope| {
                    self.attrs(arg_attrs::ATTR, &attrs, None, rope)?;
                    rope.bytes().extend_from_slice(unknown.unwrap_or_default());
                    Ok(())
                })
            })?;
        }
        Ok(())
    }
}

fn write_unique_ids(func: &Function, extras: &FunctionExtras, rope: &mut Rope) -> Result<()> {
    let ids = (0..).zip(func.params()).filter_map(|(index, &param)| {
        let arg = func[param]
            .stored
            .arg()
            .filter(|arg| arg.ty.dtype == func.ty(func.result(param, 0)).dtype);
        Some((index, arg?.unique_id?))
    });
    in_order(ids, &extras.unique_id_order).into_iter().try_for_each(|(index, id)| {
        rope.message(field::UNIQUE_ID, |rope| {
            wire::put_varint_field(rope.bytes(), entry::KEY, index);
            wire::put_varint_field(rope.bytes(), entry::VALUE, id);
            Ok(())
        })
    })
}

/// The function's attributes, with one element of [`INPUT_SHAPES`] for each parameter that it has now.
fn function_attrs(func: &Function) -> Attrs {
    let mut attrs = func.attrs.clone();
    let Some(listed) = attrs.get(INPUT_SHAPES).and_then(Attr::as_shapes) else { return attrs };
    let params = func
        .params()
        .iter()
        .map(|&param| (func[param].stored.arg(), func.ty(func.result(param, 0))));
    let count_as_read = func.stored.as_ref().map(|extras| extras.param_count);
    let fitted = count_as_read == Some(listed.len())
        || params.clone().any(|(arg, _)| arg.is_some_and(|arg| arg.input_shape.is_some()));
    if fitted {
        let shape = |(arg, ty)| {
            current(arg, ty).and_then(|arg| arg.input_shape.clone()).unwrap_or(ty.shape.clone())
        };
        let shapes: Vec<Shape> = params.map(shape).collect();
        if shapes != listed {
            attrs.set(INPUT_SHAPES, Attr::shapes(&shapes));
        }
    } else if listed.len() != params.len() && count_as_read != Some(params.len()) {
        attrs.remove(INPUT_SHAPES);
    }
    attrs
}

/// The entries of a map: first those whose keys are in `as_read`, in that order.
fn in_order<K: Eq + Hash, V>(entries: impl Iterator<Item = (K, V)>, as_read: &[K]) -> Vec<(K, V)> {
    let rank: HashMap<_, _> = as_read.iter().zip(0..).collect();
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by_key(|(key, _)| rank.get(key).copied().unwrap_or(usize::MAX));
    entries
}

fn put_strings(rope: &mut Rope, number: u32, key: &Name, value: &str) -> Result<()> {
    rope.message(number, |rope| {
        wire::put_bytes_field(rope.bytes(), entry::KEY, key.as_bytes());
        wire::put_bytes_field(rope.bytes(), entry::VALUE, value.as_bytes());
        Ok(())
    })
}
