//! Op signatures, in both directions: result types from attributes, and attributes from types.

use std::ops::Range;

use graphfrost_base::limits;
use graphfrost_proto::ops;
use graphfrost_proto::tf::OpDef;
use graphfrost_proto::tf::op_def::ArgDef;
use smallvec::SmallVec;

use crate::{Attr, Attrs, DType, Function, NodeId, Shape, Type, ValueId, variable};

pub type Types = SmallVec<[Type; 2]>;
pub type Ranges = SmallVec<[Range<usize>; 4]>;

pub fn attr_or_default(def: Option<&OpDef>, attrs: &Attrs, key: &str) -> Option<Attr> {
    let default =
        || def?.attr.iter().find(|attr| attr.name == key)?.default_value.as_ref().map(Attr::from);
    attrs.get(key).cloned().or_else(default)
}

/// Spells out the attributes that were left at their defaults. Returns whether there were any.
pub fn add_defaults(def: &OpDef, attrs: &mut Attrs) -> bool {
    let before = attrs.as_slice().len();
    for attr in &def.attr {
        if let Some(default) = attr.default_value.as_ref()
            && !attrs.contains(&attr.name)
        {
            attrs.set(&attr.name, default.into());
        }
    }
    attrs.as_slice().len() > before
}

/// The attribute that gives a list argument its length; `None` for a single tensor.
#[inline]
pub fn length_attr(arg: &ArgDef) -> Option<&str> {
    [&arg.number_attr, &arg.type_list_attr]
        .into_iter()
        .map(String::as_str)
        .find(|key| !key.is_empty())
}

/// How many tensors an argument stands for, if the attributes say and it is within the limit.
pub fn arg_len(def: &OpDef, arg: &ArgDef, attrs: &Attrs) -> Option<usize> {
    let Some(key) = length_attr(arg) else { return Some(1) };
    let attr = attr_or_default(Some(def), attrs, key)?;
    let len = if arg.number_attr.is_empty() {
        attr.as_list()?.r#type.len()
    } else {
        attr.as_int()?.try_into().ok()?
    };
    Some(len).filter(|&len| len <= limits::NODE_OUTPUTS)
}

/// The positions of each of `args`, by the attributes alone.
pub fn declared_ranges(def: &OpDef, args: &[ArgDef], attrs: &Attrs) -> Option<Ranges> {
    ranges(args.iter().map(|arg| arg_len(def, arg, attrs)))
}

/// The positions of each of `args` among `total` tensors. Lists that all have one length take what
/// the single tensors leave; only otherwise do the attributes decide.
pub fn actual_ranges(def: &OpDef, args: &[ArgDef], attrs: &Attrs, total: usize) -> Option<Ranges> {
    if args.iter().all(|arg| length_attr(arg).is_none()) {
        return (args.len() == total).then(|| (0..total).map(|index| index..index + 1).collect());
    }
    let lists: SmallVec<[&str; 2]> = args.iter().filter_map(length_attr).collect();
    let found = if lists.windows(2).all(|pair| pair[0] == pair[1]) {
        let len = total.checked_sub(args.len() - lists.len())? / lists.len().max(1);
        ranges(args.iter().map(|arg| Some(length_attr(arg).map_or(1, |_| len))))
    } else {
        declared_ranges(def, args, attrs)
    };
    found.filter(|ranges| ranges.last().map_or(0, |last| last.end) == total)
}

fn ranges(lengths: impl Iterator<Item = Option<usize>>) -> Option<Ranges> {
    let mut end = 0;
    lengths
        .map(|len| {
            let start = end;
            end += len?;
            Some(start..end)
        })
        .collect()
}

/// The dtype of an argument that is not a list of mixed types.
#[inline]
pub fn declared_dtype(def: &OpDef, arg: &ArgDef, attrs: &Attrs) -> Option<DType> {
    if arg.type_attr.is_empty() {
        return DType::from_proto(arg.r#type).map(|(dtype, _)| dtype);
    }
    match attrs.get(&arg.type_attr) {
        Some(attr) => attr.as_dtype(),
        None => attr_or_default(Some(def), attrs, &arg.type_attr)?.as_dtype(),
    }
}

/// The types that the attributes give to `args`, if they give their number.
pub fn declared_types(def: &OpDef, args: &[ArgDef], attrs: &Attrs) -> Option<Types> {
    let mut types = Types::new();
    for arg in args {
        let len = arg_len(def, arg, attrs)?;
        if arg.type_list_attr.is_empty() {
            let ty = declared_dtype(def, arg, attrs).map_or(Type::UNKNOWN, Type::unranked);
            types.extend(std::iter::repeat_n(ty.with_ref(arg.is_ref), len));
        } else {
            let listed = attr_or_default(Some(def), attrs, &arg.type_list_attr)?.as_list()?.r#type;
            types.extend(
                listed.into_iter().map(|number| Type::from_proto(number).with_ref(arg.is_ref)),
            );
        }
    }
    Some(types)
}

/// The types of a node's results, if the attributes give their number. `_output_shapes` is not
/// believed: real files have stale ones.
pub fn result_types(def: &OpDef, attrs: &Attrs) -> Option<Types> {
    let mut types = declared_types(def, &def.output_arg, attrs)?;
    if let [ty] = types.as_mut_slice() {
        let shape = || attrs.shape("shape").unwrap_or_default();
        match def.name.as_str() {
            "Const" => {
                ty.shape = attrs.get("value").and_then(Attr::tensor_shape).unwrap_or_default()
            }
            "VariableV2" => ty.shape = shape(),
            // The oldest op cannot tell a scalar from an unknown shape.
            "Variable" => {
                ty.shape = Some(shape()).filter(|shape| shape.rank() != Some(0)).unwrap_or_default()
            }
            "VarHandleOp" => {
                let stored = attrs.dtype("dtype").map_or(Type::UNKNOWN, Type::unranked);
                *ty = Type::handle_to(stored.with_shape(shape()));
            }
            _ => {}
        }
    }
    Some(types)
}

/// The shape that a `Placeholder` declares, in a graph from `producer`.
pub fn placeholder_shape(op: &str, attrs: &Attrs, producer: i32) -> Shape {
    const LAST_PRODUCER_WITHOUT_SCALAR_PLACEHOLDERS: i32 = 21;
    let ambiguous = op == "Placeholder" && producer <= LAST_PRODUCER_WITHOUT_SCALAR_PLACEHOLDERS;
    attrs.shape("shape").filter(|shape| !(ambiguous && shape.rank() == Some(0))).unwrap_or_default()
}

/// Whether [`derive_attrs`] computes this attribute.
pub fn is_derived(def: &OpDef, key: &str) -> bool {
    let mut args = def.input_arg.iter().chain(&def.output_arg);
    args.any(|arg| {
        [&arg.type_attr, &arg.number_attr, &arg.type_list_attr].iter().any(|&name| name == key)
    }) || def.name == "VarHandleOp" && matches!(key, "dtype" | "shape")
}

/// Sets `T`, `N`, `Tin` and their kin from the types of the operands and results, where those are
/// known. Every new or retyped node gets its type attributes here, from [`DType`]s, so none
/// can be a ref type.
pub fn derive_attrs(func: &mut Function, node: NodeId) {
    let Some(def) = ops::builtin(func.op(node)) else { return };
    let mut attrs = std::mem::take(&mut func[node].attrs);
    derive_from(func, def, &def.output_arg, func.results(node), &mut attrs);
    derive_from(func, def, &def.input_arg, func.operands(node), &mut attrs);
    if let (variable::HANDLE_OP, &[handle]) = (def.name.as_str(), func.results(node))
        && let Some(Type { dtype: Some(dtype), shape, .. }) = func.ty(handle).subtype()
    {
        attrs.set("dtype", Attr::dtype(*dtype));
        attrs.set("shape", Attr::shape(shape));
    }
    func[node].attrs = attrs;
}

fn derive_from(
    func: &Function,
    def: &OpDef,
    args: &[ArgDef],
    values: &[ValueId],
    attrs: &mut Attrs,
) {
    for (arg, range) in
        args.iter().zip(actual_ranges(def, args, attrs, values.len()).unwrap_or_default())
    {
        let dtypes = values[range.clone()].iter().map(|&value| func.ty(value).dtype);
        if !arg.number_attr.is_empty() {
            attrs.set(&arg.number_attr, Attr::int(range.len() as i64));
        }
        if !arg.type_attr.is_empty() {
            if let Some(dtype) = dtypes.flatten().next() {
                attrs.set(&arg.type_attr, Attr::dtype(dtype));
            }
        } else if !arg.type_list_attr.is_empty() {
            let old = attrs
                .get(&arg.type_list_attr)
                .and_then(Attr::as_dtypes)
                .filter(|old| old.len() == range.len());
            let merged = dtypes
                .enumerate()
                .map(|(index, dtype)| dtype.or_else(|| Some(old.as_ref()?[index])));
            if let Some(dtypes) = merged.collect::<Option<Vec<_>>>() {
                attrs.set(&arg.type_list_attr, Attr::dtypes(dtypes));
            }
        }
    }
}

/// Like [`derive_attrs`] for a node that has no results yet.
pub(crate) fn derive_from_operands(
    func: &Function,
    def: &OpDef,
    operands: &[ValueId],
    attrs: &mut Attrs,
) {
    derive_from(func, def, &def.input_arg, operands, attrs);
}
