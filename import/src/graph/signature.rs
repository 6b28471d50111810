//! A function's signature: the types that it states, and what it holds besides.

use graphfrost_base::Result;
use graphfrost_ir::signature::{self, Types};
use graphfrost_ir::stored::{FunctionExtras, StoredArg};
use graphfrost_ir::{Attrs, DType, Shape, Type};
use graphfrost_proto::spine::{arg_def, op_def as field};
use graphfrost_proto::tf::OpDef;
use graphfrost_proto::tf::op_def::ArgDef;
use graphfrost_proto::wire::{Field, FieldReader, Value};

/// The arguments of a signature, as read.
#[derive(Default)]
pub(super) struct SignatureArgs {
    pub inputs: Vec<StoredArg>,
    pub outputs: Vec<StoredArg>,
}

/// Splits a signature, which is both `encoded` and decoded as `def`.
pub(super) fn split(
    encoded: &[u8],
    def: &OpDef,
    extras: &mut FunctionExtras,
) -> Result<SignatureArgs> {
    let mut args = SignatureArgs::default();
    for found in FieldReader::new(encoded) {
        let found = found?;
        let slot = match found.number {
            field::INPUT => {
                args.inputs.push(stored_arg(&found, &def.input_arg[args.inputs.len()])?);
                continue;
            }
            field::OUTPUT => {
                args.outputs.push(stored_arg(&found, &def.output_arg[args.outputs.len()])?);
                continue;
            }
            field::NAME | field::IS_STATEFUL | field::CONTROL_OUTPUT => continue,
            number if field::EARLY.contains(&number) => 0,
            number if field::MIDDLE.contains(&number) => 1,
            _ => 2,
        };
        extras.signature[slot].extend_from_slice(found.raw);
    }
    extras.is_stateful = def.is_stateful;
    Ok(args)
}

fn stored_arg(encoded: &Field<'_>, def: &ArgDef) -> Result<StoredArg> {
    let mut arg =
        StoredArg { name: def.name.as_str().into(), ty: stated_type(def), ..StoredArg::default() };
    for found in encoded.message() {
        let found = found?;
        if !matches!((found.number, found.value), (arg_def::NAME, Value::Bytes(_))) {
            arg.fields.extend_from_slice(found.raw);
        }
    }
    Ok(arg)
}

/// Unknown for a list, and for a type that the caller chooses.
fn stated_type(arg: &ArgDef) -> Type {
    if signature::length_attr(arg).is_some() || !arg.type_attr.is_empty() {
        return Type::UNKNOWN;
    }
    let subtypes = arg.handle_data.iter().map(|held| {
        let known = held.shape.as_ref().filter(|shape| !shape.unknown_rank);
        let shape =
            known.map_or(Shape::UNKNOWN, |shape| Shape::of(shape.dim.iter().map(|dim| dim.size)));
        DType::from_proto(held.dtype).map_or(Type::UNKNOWN, |(dtype, _)| Type::new(dtype, shape))
    });
    let ty = Type::from_proto(arg.r#type);
    let is_ref = ty.is_ref || arg.is_ref;
    ty.with_ref(is_ref).with_subtypes(subtypes)
}

/// The types of the results of a direct call, if its attributes give their number.
pub(super) fn call_results(def: &OpDef, attrs: &Attrs) -> Option<Types> {
    let mut types = Types::new();
    for arg in &def.output_arg {
        match stated_type(arg) {
            stated if stated.dtype.is_some() => types.push(stated),
            _ => types.extend(signature::declared_types(def, std::slice::from_ref(arg), attrs)?),
        }
        if types.len() > graphfrost_base::limits::NODE_OUTPUTS {
            return None;
        }
    }
    Some(types)
}
