//! A `FunctionDef` into a function.

use std::sync::Arc;

use graphfrost_base::{IndexMap, Result, err, quoted};
use graphfrost_ir::stored::{self, FunctionExtras, INPUT_SHAPES, StoredArg};
use graphfrost_ir::{Attr, BodyKind, Function, Name};
use graphfrost_proto::spine::{arg_attrs, function as field};
use graphfrost_proto::wire::{Field, FieldReader, Value};

use super::attrs::MapEntry;
use super::edges::Wiring;
use super::{BodyBuilder, Importer, signature};

/// The fields of a function, but for its nodes.
#[derive(Default)]
struct FunctionFields {
    signature: Vec<u8>,
    attrs: Vec<u8>,
    ret: IndexMap<Name, String>,
    control_ret: IndexMap<Name, Name>,
    arg_attrs: IndexMap<u64, Vec<u8>>,
    unique_ids: IndexMap<u64, u64>,
    unknown: Vec<u8>,
}

impl FunctionFields {
    fn take(&mut self, found: &Field<'_>) -> Result<()> {
        let entry = || MapEntry::read(found);
        let is_delimited = matches!(found.value, Value::Bytes(_));
        let number = if is_delimited { Some(found.number) } else { None };
        match number {
            Some(field::SIGNATURE) => self.signature.extend_from_slice(found.bytes()),
            Some(field::ATTR) => self.attrs.extend_from_slice(found.raw),
            Some(field::RET) => {
                _ = self.ret.insert(entry()?.key()?.into(), entry()?.string()?.into())
            }
            Some(field::CONTROL_RET) => {
                self.control_ret.insert(entry()?.key()?.into(), entry()?.string()?.into());
            }
            Some(field::ARG_ATTR) => {
                self.arg_attrs.insert(entry()?.numeric_key(), entry()?.message().into_owned());
            }
            Some(field::UNIQUE_ID) => {
                _ = self.unique_ids.insert(entry()?.numeric_key(), entry()?.number())
            }
            _ => self.unknown.extend_from_slice(found.raw),
        }
        Ok(())
    }
}

impl Importer {
    /// The library's function at `index`.
    pub(super) fn function(&mut self, index: usize) -> Result<Function> {
        let (name, _) = self.library.entry(index);
        self.read_function(index)
            .map_err(|error| error.note(format!("in function {}", quoted(&name))))
    }

    fn read_function(&mut self, index: usize) -> Result<Function> {
        let (name, span) = self.library.entry(index);
        let mut body = BodyBuilder::new(Function::new(name.clone(), BodyKind::Graph));
        let (mut parts, mut rest) = (FunctionFields::default(), span.payload());
        while let Some(span) = self.window.next(&mut rest)? {
            match span.delimited() {
                Some(field::NODE) => self.node(span, &mut body)?,
                _ => parts.take(&self.window.field(span)?)?,
            }
        }
        let mut extras = FunctionExtras {
            name,
            ret_order: parts.ret.keys().cloned().collect(),
            control_ret_order: parts.control_ret.keys().cloned().collect(),
            arg_attr_order: parts.arg_attrs.keys().copied().collect(),
            unique_id_order: parts.unique_ids.keys().copied().collect(),
            unknown: std::mem::take(&mut parts.unknown),
            ..FunctionExtras::default()
        };
        let def = self.library.load_signature(index)?;
        let control_outputs = def.control_output.clone();
        let args = signature::split(&parts.signature, def, &mut extras)?;
        body.func.attrs = self.interner.attrs(&extras.name, FieldReader::new(&parts.attrs))?;
        self.add_params(&mut body.func, args.inputs, &parts)?;

        let mut wiring = self.wire(body, Wiring::in_function)?;
        add_outputs(&mut wiring, args.outputs, &parts.ret)?;
        extras.control_outputs =
            add_control_outputs(&mut wiring, &control_outputs, &parts.control_ret)?;
        let mut func = wiring.func;
        self.warn_of_strays(&func, &parts, &extras);
        extras.param_count = func.params().len();
        extras.stateful_parts = stored::stateful_parts(&self.module, &func);
        func.stored = Some(Arc::new(extras));
        func.shrink_to_fit();
        Ok(func)
    }

    fn add_params(
        &mut self,
        func: &mut Function,
        args: Vec<StoredArg>,
        parts: &FunctionFields,
    ) -> Result<()> {
        let shapes = func.attrs.get(INPUT_SHAPES).and_then(Attr::as_shapes);
        let mut shapes = shapes.filter(|shapes| shapes.len() == args.len()).into_iter().flatten();
        for (index, mut arg) in (0..).zip(args) {
            if arg.name.is_empty() {
                return Err(err!(Invalid, "argument {index} has no name"));
            }
            let param = func.push_param(arg.name.clone(), arg.ty.clone());
            if let Some(encoded) = parts.arg_attrs.get(&index) {
                let (mut entries, mut unknown) = (Vec::new(), Vec::new());
                for found in FieldReader::new(encoded) {
                    let found = found?;
                    let is_attr =
                        matches!((found.number, found.value), (arg_attrs::ATTR, Value::Bytes(_)));
                    let fields = if is_attr { &mut entries } else { &mut unknown };
                    fields.extend_from_slice(found.raw);
                }
                func[param].attrs = self.interner.attrs(&arg.name, FieldReader::new(&entries))?;
                arg.attr_entry = Some(unknown);
            }
            (arg.unique_id, arg.input_shape) =
                (parts.unique_ids.get(&index).copied(), shapes.next());
            func[param].stored.edit().arg = Some(Arc::new(arg));
        }
        Ok(())
    }

    fn warn_of_strays(&mut self, func: &Function, parts: &FunctionFields, extras: &FunctionExtras) {
        let mut indices = parts.arg_attrs.keys().chain(parts.unique_ids.keys());
        if indices.any(|&index| index >= func.params().len() as u64)
            || parts.ret.len() > func.outputs().len()
            || parts.control_ret.len() > extras.control_outputs.len()
        {
            let name = quoted(func.name());
            self.warnings.push(format!(
                "dropped what function {name} says of arguments that it does not have"
            ));
        }
    }
}

fn add_outputs(
    wiring: &mut Wiring<'_>,
    args: Vec<StoredArg>,
    ret: &IndexMap<Name, String>,
) -> Result<()> {
    for (index, arg) in args.into_iter().enumerate() {
        let name = quoted(&arg.name).to_string();
        let source =
            ret.get(&arg.name).ok_or_else(|| err!(Invalid, "output {name} has no entry in ret"))?;
        let (value, is_respelled) =
            wiring.returned(source).map_err(|error| error.note(format!("in output {name}")))?;
        let func = &mut wiring.func;
        let output = func.push_output(arg.name.clone(), value);
        (output.ty, output.stored) = (arg.ty.clone(), Some(Arc::new(arg)));
        if is_respelled {
            func.set_respelled(func.ret(), index);
        }
    }
    Ok(())
}

/// Returns the name of each control output, and of its node.
fn add_control_outputs(
    wiring: &mut Wiring<'_>,
    outputs: &[String],
    control_ret: &IndexMap<Name, Name>,
) -> Result<Vec<(Name, Name)>> {
    let add = |output: &String| {
        let (output, source) = control_ret.get_key_value(output.as_str()).ok_or_else(|| {
            err!(Invalid, "control output {} has no entry in control_ret", quoted(output))
        })?;
        let node = (wiring.node(source))
            .map_err(|error| error.note(format!("in control output {}", quoted(output))))?;
        wiring.func.push_control(wiring.func.ret(), node);
        Ok((output.clone(), source.clone()))
    };
    outputs.iter().map(add).collect()
}
