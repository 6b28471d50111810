//! A function's signature, from its parameters, outputs and control outputs as they are now.

use std::cell::OnceCell;
use std::collections::VecDeque;

use graphfrost_base::{HashMap, HashSet, Result, err, quoted};
use graphfrost_ir::names::Namer;
use graphfrost_ir::stored::{self, FunctionExtras, StoredArg};
use graphfrost_ir::{DType, Function, Module, Name, NodeId, Type};
use graphfrost_proto::spine::{arg_def, op_def as field};
use graphfrost_proto::tf::resource_handle_proto::DtypeAndShape;
use graphfrost_proto::{Message, tf, wire};

use super::names::Names;
use super::put_string;

pub(super) struct FunctionSignature {
    pub names: Names,
    /// The name of each control output, and its node.
    pub control_outputs: Vec<(Name, NodeId)>,
    /// An `OpDef`.
    pub encoded: Vec<u8>,
    decoded: OnceCell<tf::OpDef>,
}

impl FunctionSignature {
    pub fn of(module: &Module, func: &Function, name: &str) -> Result<Self> {
        let new = FunctionExtras::default();
        let extras = func.stored.as_deref().unwrap_or(&new);
        let names = Names::in_function(func);
        let control_outputs = control_outputs(func, &names, extras);
        let mut encoded = Vec::new();
        put_string(&mut encoded, field::NAME, name);
        write_args(func, &names, &mut encoded)?;
        let [early, middle, late] = &extras.signature;
        encoded.extend_from_slice(early);
        let parts = stored::stateful_parts(module, func);
        let is_stateful =
            if parts == extras.stateful_parts { extras.is_stateful } else { parts > 0 };
        if is_stateful {
            wire::put_varint_field(&mut encoded, field::IS_STATEFUL, 1);
        }
        encoded.extend_from_slice(middle);
        for (name, _) in &control_outputs {
            wire::put_bytes_field(&mut encoded, field::CONTROL_OUTPUT, name.as_bytes());
        }
        encoded.extend_from_slice(late);
        Ok(Self { names, control_outputs, encoded, decoded: OnceCell::new() })
    }

    pub fn def(&self) -> &tf::OpDef {
        let decode = || tf::OpDef::decode(&*self.encoded).expect("import decoded the stored parts");
        self.decoded.get_or_init(decode)
    }
}

/// What was stored of an argument, unless it has another type now.
pub(super) fn current<'a>(stored: Option<&'a StoredArg>, ty: &Type) -> Option<&'a StoredArg> {
    stored.filter(|stored| stored.describes(ty))
}

fn write_args(func: &Function, names: &Names, out: &mut Vec<u8>) -> Result<()> {
    let mut write = |number, name: &str, ty: &Type, stored: Option<&StoredArg>| {
        let mut arg = Vec::new();
        put_string(&mut arg, arg_def::NAME, name);
        match (stored, ty.dtype) {
            (Some(stored), _) => arg.extend_from_slice(&stored.fields),
            (None, Some(dtype)) => arg.extend(typed_arg(dtype, ty).encode_to_vec()),
            (None, None) => {
                let (name, func) = (quoted(name), quoted(func.name()));
                return Err(err!(
                    Unsupported,
                    "argument {name} of function {func} has no TensorFlow dtype"
                ));
            }
        }
        wire::put_bytes_field(out, number, &arg);
        Ok(())
    };
    for (index, &param) in func.params().iter().enumerate() {
        let ty = func.ty(func.param(index));
        write(field::INPUT, names.get(func, param), ty, current(func[param].stored.arg(), ty))?;
    }
    for ((output, name), &value) in func.outputs().iter().zip(&names.outputs).zip(func.returned()) {
        let ty = if output.ty.dtype.is_some() { &output.ty } else { func.ty(value) };
        write(field::OUTPUT, name, ty, current(output.stored.as_deref(), &output.ty))?;
    }
    Ok(())
}

fn typed_arg(dtype: DType, ty: &Type) -> tf::op_def::ArgDef {
    let held = |subtype: &Type| {
        let shape = subtype.shape.to_proto();
        Some(DtypeAndShape { dtype: subtype.dtype?.to_proto(), shape: Some(shape) })
    };
    tf::op_def::ArgDef {
        r#type: dtype.to_proto(),
        is_ref: ty.is_ref,
        handle_data: ty.subtypes().iter().map(held).collect::<Option<_>>().unwrap_or_default(),
        ..Default::default()
    }
}

/// A node that was a control output when read keeps that output's name. Any other lends its own.
fn control_outputs(func: &Function, names: &Names, extras: &FunctionExtras) -> Vec<(Name, NodeId)> {
    let (mut namer, mut as_read) = (Namer::default(), HashMap::<_, VecDeque<_>>::default());
    for (output, node) in &extras.control_outputs {
        namer.claim(output);
        as_read.entry(node).or_default().push_back(output.clone());
    }
    let mut seen = HashSet::default();
    let nodes = func.controls(func.ret()).filter(|&node| !func.is_param(node));
    let outputs = nodes.filter_map(|node| {
        let is_first = seen.insert(node);
        let name = as_read.get_mut(&func[node].name).and_then(VecDeque::pop_front);
        match name {
            Some(name) => Some((name, node)),
            None if is_first => Some((namer.fresh(names.get(func, node).clone()), node)),
            None => None,
        }
    });
    outputs.collect()
}
