//! Nodes into `NodeDef`s.

use std::fmt::Write;
use std::ops::Range;

use graphfrost_base::{Error, HashMap, Result, err, quoted};
use graphfrost_ir::attr::field as attr_field;
use graphfrost_ir::signature::{self, Ranges};
use graphfrost_ir::stored::{self, NodeExtras};
use graphfrost_ir::{Attr, Attrs, Function, NodeId, Payload, Port, Tensor, ValueId, key, op};
use graphfrost_proto::spine::{entry, node as field};
use graphfrost_proto::tf::OpDef;
use graphfrost_proto::wire::{self, FieldReader};

use super::names::Names;
use super::{Exporter, put_string};
use crate::Rope;

pub(super) struct NodeWriter<'a> {
    exporter: &'a Exporter<'a>,
    func: &'a Function,
    names: &'a Names,
    in_function: bool,
    /// Where the output arguments lie, for the nodes whose op has a list among them.
    ranges: HashMap<NodeId, Option<Ranges>>,
    /// The input last spelled.
    input: String,
}

impl<'a> NodeWriter<'a> {
    pub fn new(
        exporter: &'a Exporter<'a>,
        func: &'a Function,
        names: &'a Names,
        in_function: bool,
    ) -> Self {
        Self {
            exporter,
            func,
            names,
            in_function,
            ranges: HashMap::default(),
            input: String::new(),
        }
    }

    /// Appends each node as a field with `number`.
    pub fn nodes(&mut self, number: u32, rope: &mut Rope) -> Result<()> {
        let func = self.func;
        func.nodes().try_for_each(|node| {
            rope.message(number, |rope| self.node(node, rope))
                .map_err(|error| func.blame(node, error))
        })
    }

    /// How `ret` spells the output at `index`.
    pub fn returned(&mut self, index: usize) -> Result<&str> {
        let ret = self.func.ret();
        self.spell(&self.func.returned()[index..=index], self.func.is_respelled(ret, index))
            .map_err(|error| self.func.blame(ret, error))?;
        Ok(&self.input)
    }

    fn node(&mut self, id: NodeId, rope: &mut Rope) -> Result<()> {
        let (func, node, out) = (self.func, &self.func[id], rope.bytes());
        if !func.regions(id).is_empty() {
            return Err(err!(
                Unsupported,
                "{} has a region, which a GraphDef cannot hold",
                func.describe(id)
            ));
        }
        let name = self.names.get(func, id);
        put_string(out, field::NAME, name);
        put_string(out, field::OP, self.op(id)?);
        let (operands, mut index) = (func.operands(id), 0);
        while index < operands.len() {
            index += self.spell(&operands[index..], func.is_respelled(id, index))?;
            wire::put_bytes_field(out, field::INPUT, self.input.as_bytes());
        }
        for before in func.controls(id) {
            let before = self.names.get(func, before);
            wire::put_header(out, field::INPUT, 1 + before.len() as u64);
            out.push(b'^');
            out.extend_from_slice(before.as_bytes());
        }
        put_string(out, field::DEVICE, &node.device);
        let without_callee = (node.op == op::FUNC_CALL).then(|| {
            let mut attrs = node.attrs.clone();
            attrs.remove("callee");
            attrs
        });
        (self.exporter.attrs(
            field::ATTR,
            without_callee.as_ref().unwrap_or(&node.attrs),
            Some(name),
            rope,
        ))
        .map_err(|error| error.note(format!("in {}", func.describe(id))))?;
        if let Some(extras) = node.stored.get() {
            write_extras(func, id, extras, rope.bytes());
        }
        Ok(())
    }

    fn op(&self, id: NodeId) -> Result<&'a str> {
        let func = self.func;
        let is_ref =
            |values: &[ValueId]| values.first().is_some_and(|&value| func.ty(value).is_ref);
        Ok(match func.op(id) {
            op if func[id].stored.get().is_some_and(|extras| extras.op_is_verbatim) => op,
            op::CALL | op::FUNC_CALL => &self.callee(id)?.name,
            "Enter" if is_ref(func.results(id)) => "RefEnter",
            "Exit" if is_ref(func.results(id)) => "RefExit",
            "Switch" if is_ref(func.results(id)) => "RefSwitch",
            "Merge" if is_ref(func.results(id)) => "RefMerge",
            "NextIteration" if is_ref(func.operands(id)) => "RefNextIteration",
            op if op.contains('.') && self.exporter.module.op_def(op).is_none() => {
                return Err(err!(
                    Unsupported,
                    "{} is no TensorFlow op, so a GraphDef cannot hold it",
                    func.describe(id)
                ));
            }
            op => op,
        })
    }

    fn callee(&self, id: NodeId) -> Result<&'a OpDef> {
        let (exporter, node) = (self.exporter, &self.func[id]);
        let name = node
            .attrs
            .func(if node.op == op::CALL { key::CALLEE } else { "callee" })
            .unwrap_or_default();
        let signature =
            exporter.module.find(name).and_then(|callee| exporter.signatures.get(&callee));
        let missing = || {
            err!(
                Invalid,
                "{} calls {}, which is not in the library",
                self.func.describe(id),
                quoted(name)
            )
        };
        Ok(signature.ok_or_else(missing)?.def())
    }

    /// Spells the first of `operands` into `self.input`, and says how many of them that stands for.
    fn spell(&mut self, operands: &[ValueId], is_respelled: bool) -> Result<usize> {
        let func = self.func;
        let source = func.producer(operands[0]);
        self.input.clear();
        self.input.push_str(self.names.get(func, source));
        let port = func.port(operands[0]);
        let (output, index, taken) = match &port {
            Port::Named(..) if !self.in_function => return Err(unknown_position(func, source)),
            Port::Named(output, index) => (output.as_str(), index.map(|index| index as usize), 1),
            &Port::Index(index) if !self.in_function || func.is_param(source) => {
                ("", Some(index as usize).filter(|&index| index > 0 || is_respelled), 1)
            }
            &Port::Index(index) => {
                let (output, range) = self.output_arg(source, index as usize)?;
                let list = func.results(source).get(range.clone());
                match list.filter(|list| is_respelled && operands.starts_with(list)) {
                    Some(list) => (output, None, list.len()),
                    None => (output, Some(index as usize - range.start), 1),
                }
            }
        };
        if !output.is_empty() {
            self.input.extend([":", output]);
        }
        if let Some(index) = index {
            let _ = write!(self.input, ":{index}");
        }
        Ok(taken)
    }

    /// The name and the ports of the output argument that port `index` belongs to.
    fn output_arg(&mut self, source: NodeId, index: usize) -> Result<(&'a str, Range<usize>)> {
        let func = self.func;
        let def = match func.op(source) {
            op::CALL | op::FUNC_CALL => self.callee(source)?,
            op => self.exporter.module.op_def(op).ok_or_else(|| unknown_position(func, source))?,
        };
        let (args, attrs) = (&def.output_arg, &func[source].attrs);
        let found = if args.iter().all(|arg| signature::length_attr(arg).is_none()) {
            args.get(index).map(|arg| (arg, index..index + 1))
        } else {
            let ranges = self.ranges.entry(source).or_insert_with(|| {
                signature::declared_ranges(def, args, attrs).or_else(|| {
                    signature::actual_ranges(def, args, attrs, func.results(source).len())
                })
            });
            args.iter()
                .zip(ranges.iter().flatten().cloned())
                .find(|(_, range)| range.contains(&index))
        };
        let (arg, range) = found
            .ok_or_else(|| err!(Invalid, "{} has no output {index}", func.describe(source)))?;
        Ok((&arg.name, range))
    }
}

/// A graph numbers a node's outputs, and a function names them.
fn unknown_position(func: &Function, source: NodeId) -> Error {
    err!(
        Refused,
        "cannot refer to the outputs of {}: their names and order are unknown",
        func.describe(source)
    )
    .help("use the SavedModel or MetaGraph, whose stripped_op_list defines its custom ops")
}

/// Leaves out a full type that describes other results than the node has now.
fn write_extras(func: &Function, node: NodeId, extras: &NodeExtras, out: &mut Vec<u8>) {
    let as_read = extras.result_dtypes.as_ref();
    if as_read.is_none_or(|dtypes| stored::result_dtypes(func, node).eq(dtypes.iter().copied())) {
        return out.extend_from_slice(&extras.fields);
    }
    let kept =
        FieldReader::new(&extras.fields).flatten().filter(|found| found.number != field::FULL_TYPE);
    for found in kept {
        out.extend_from_slice(found.raw);
    }
}

impl Exporter<'_> {
    /// Appends an attribute map as the field with `number`. `owner` names its tensors in messages.
    pub(super) fn attrs(
        &self,
        number: u32,
        attrs: &Attrs,
        owner: Option<&str>,
        rope: &mut Rope,
    ) -> Result<()> {
        for (key, attr) in attrs.iter().filter(|(key, _)| !key::is_internal(key)) {
            let edited = attr.without_ref_types().or_else(|| self.function_names.apply(attr));
            rope.message(number, |rope| {
                wire::put_bytes_field(rope.bytes(), entry::KEY, key.as_bytes());
                match edited.as_ref().unwrap_or(attr) {
                    Attr::Encoded(value) => {
                        wire::put_bytes_field(rope.bytes(), entry::VALUE, value)
                    }
                    Attr::Tensor(tensor) => rope.message(entry::VALUE, |rope| {
                        rope.message(attr_field::TENSOR, |rope| write_tensor(tensor, owner, rope))
                    })?,
                    Attr::Foreign(_) => {
                        return Err(err!(
                            Unsupported,
                            "attribute {} has a value that only MLIR can hold",
                            quoted(key)
                        ));
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// Appends the fields of a `TensorProto`. A refusal for size lists the tensor as `name`.
fn write_tensor(tensor: &Tensor, name: Option<&str>, rope: &mut Rope) -> Result<()> {
    if tensor.encode_head(rope.bytes())? == Payload::Pending {
        rope.elements(tensor, name);
    }
    Ok(())
}
