//! A `NodeDef` into a node with its results, but no edges yet.

use std::mem::take;

use graphfrost_base::{Result, err, quoted};
use graphfrost_ir::attr::field as attr_field;
use graphfrost_ir::signature::{self, Types};
use graphfrost_ir::{Attr, Attrs, DType, Name, Node, Payload, Shape, Tensor, key, op, stored};
use graphfrost_proto::spine::{entry, node as field, tensor};
use graphfrost_proto::text::{self, Root};
use graphfrost_proto::wire::{self, Field, FieldReader, Value};

use super::memo::{self, Memo};
use super::{BodyBuilder, Importer};
use crate::window::{Span, Window};

/// A node or attribute longer than this is searched for elements that can stay in the file.
const LARGE_BYTES: u64 = 4 << 10;

const SHARED_TEMPLATE_RESULTS: usize = 16;

/// What follows from a node's op and attributes. Most nodes share theirs with many others.
#[derive(Clone)]
struct Template {
    op: Name,
    attrs: Attrs,
    /// `None` if the op, or the length of one of its lists, is unknown.
    results: Option<Types>,
}

/// What is kept from one node to the next.
pub(super) struct Nodes {
    /// Templates made from earlier nodes, by their encoded attributes and op.
    templates: Memo<Template>,
    parts: NodeFields,
    /// A few bytes can declare a million results, so their total is tied to the file's size.
    results_left: u64,
}

/// The fields of the node being read.
#[derive(Default)]
struct NodeFields {
    name: Name,
    op: String,
    device: String,
    attrs: Vec<u8>,
    attrs_offset: u64,
    /// The attributes that stay in the file. `attrs` has an empty value for each.
    tensors: Vec<(Name, Tensor)>,
    other: Vec<u8>,
}

impl Nodes {
    pub fn new(results_left: u64) -> Self {
        Self { templates: Memo::default(), parts: NodeFields::default(), results_left }
    }
}

impl Importer {
    pub(super) fn node(&mut self, span: Span, body: &mut BodyBuilder) -> Result<()> {
        let mut parts = take(&mut self.nodes.parts);
        parts.read(&mut self.window, span, body)?;
        if parts.name.is_empty() {
            return Err(err!(Invalid, "a node of op {} has no name", quoted(&parts.op)));
        }
        let Template { op, attrs, results } = self.shared_template(&mut parts)?;
        let declared = results.as_ref().map_or(0, |results| results.len() as u64);
        self.nodes.results_left =
            self.nodes.results_left.checked_sub(declared).ok_or_else(|| {
                err!(
                    Limit,
                    "the graph is too large: up to {}, its nodes declare too many outputs",
                    quoted(&parts.name)
                )
            })?;
        let (name, device) = (take(&mut parts.name), self.interner.name(&parts.device));
        let (func, is_open) = (&mut body.func, results.is_none());
        let node = Node { name, op, device, attrs, ..Node::default() };
        let id = func.add_node(func.end(), node, &[], results.into_iter().flatten());
        if !parts.other.is_empty() {
            let dtypes = (!is_open).then(|| stored::result_dtypes(func, id).collect());
            let extras = func[id].stored.edit();
            (extras.fields, extras.result_dtypes) = (take(&mut parts.other), dtypes);
        }
        if is_open && func.op(id).contains('.') {
            func[id].stored.edit().op_is_verbatim = true;
        }
        body.end_node(id, is_open);
        self.nodes.parts = parts;
        Ok(())
    }

    fn shared_template(&mut self, parts: &mut NodeFields) -> Result<Template> {
        let attrs_len = parts.attrs.len();
        if !parts.tensors.is_empty() || attrs_len > memo::LONGEST_KEY {
            return self.template(parts, attrs_len);
        }
        wire::put_bytes_field(&mut parts.attrs, field::OP, parts.op.as_bytes());
        if let Some(template) = self.nodes.templates.get(&parts.attrs) {
            return Ok(template);
        }
        let template = self.template(parts, attrs_len)?;
        if template.results.as_ref().is_none_or(|results| results.len() <= SHARED_TEMPLATE_RESULTS)
        {
            self.nodes.templates.insert(&parts.attrs, &template);
        }
        Ok(template)
    }

    fn template(&mut self, parts: &mut NodeFields, attrs_len: usize) -> Result<Template> {
        let entries = FieldReader::at(&parts.attrs[..attrs_len], parts.attrs_offset);
        let mut attrs = self.interner.attrs(&parts.name, entries)?;
        for (key, tensor) in parts.tensors.drain(..).rev() {
            // Unless a later entry has the same key.
            if attrs.get(&key).and_then(Attr::encoded).is_some_and(<[u8]>::is_empty) {
                attrs.set(&key, Attr::Tensor(tensor));
            }
        }
        if let Some(index) = self.library.index_of(&parts.op) {
            let def = self.library.load_signature(index)?;
            let results = super::signature::call_results(def, &attrs);
            attrs.set(key::CALLEE, Attr::func(&parts.op));
            return Ok(Template { op: op::CALL.into(), attrs, results });
        }
        if parts.op.starts_with('$') || parts.op == op::FUNC_CALL {
            let (name, op) = (quoted(&parts.name), quoted(&parts.op));
            return Err(err!(
                Invalid,
                "node {name} has {op} for its op, which is no valid name for one"
            ));
        }
        let results =
            self.module.op_def(&parts.op).and_then(|def| signature::result_types(def, &attrs));
        Ok(Template { op: self.interner.name(&parts.op), attrs, results })
    }
}

impl NodeFields {
    fn read(&mut self, window: &mut Window, node: Span, body: &mut BodyBuilder) -> Result<()> {
        self.op.clear();
        self.device.clear();
        self.attrs.clear();
        if node.len() <= LARGE_BYTES {
            return window.reader(node.payload())?.try_for_each(|field| self.take(&field?, body));
        }
        let mut rest = node.payload();
        while let Some(span) = window.next(&mut rest)? {
            let is_large_attr = span.delimited() == Some(field::ATTR) && span.len() > LARGE_BYTES;
            let in_file =
                if is_large_attr { tensor_in_file(window, span, &self.name) } else { None };
            match in_file {
                Some((key, tensor)) => {
                    let mut entry = Vec::new();
                    wire::put_bytes_field(&mut entry, entry::KEY, key.as_bytes());
                    wire::put_bytes_field(&mut self.attrs, field::ATTR, &entry);
                    self.tensors.push((key, tensor));
                }
                None => self.take(&window.field(span)?, body)?,
            }
        }
        Ok(())
    }

    #[inline]
    fn take(&mut self, found: &Field<'_>, body: &mut BodyBuilder) -> Result<()> {
        match (found.number, found.value) {
            (field::NAME, Value::Bytes(_)) => self.name = found.str()?.into(),
            (field::OP, Value::Bytes(_)) => found.str()?.clone_into(&mut self.op),
            (field::INPUT, Value::Bytes(_)) => body.push_input(found.str()?),
            (field::DEVICE, Value::Bytes(_)) => found.str()?.clone_into(&mut self.device),
            (field::ATTR, Value::Bytes(_)) => {
                if self.attrs.is_empty() {
                    self.attrs_offset = found.offset;
                }
                self.attrs.extend_from_slice(found.raw);
            }
            _ => {
                text::check(FieldReader::at(found.raw, found.offset), Root::NodeDef)?;
                self.other.extend_from_slice(found.raw);
            }
        }
        Ok(())
    }
}

/// The key and tensor of an attribute whose elements can stay in the file, because writing that
/// tensor gives these very bytes. Anything else, damage included, takes the usual way.
fn tensor_in_file(window: &mut Window, attr: Span, node: &str) -> Option<(Name, Tensor)> {
    let file = window.file().clone();
    let [key, value] = exactly(window, attr, [entry::KEY, entry::VALUE])?;
    let [proto] = exactly(window, value, [attr_field::TENSOR])?;
    let [dtype, shape, content] =
        exactly(window, proto, [tensor::DTYPE, tensor::SHAPE, tensor::CONTENT])?;
    let Value::Varint(dtype) = window.field(dtype).ok()?.value else { return None };
    let shape = Shape::decode(window.bytes(shape.payload()).ok()?).ok()?;
    let (dtype, start) = (DType::from_proto(dtype as i32)?.0, content.payload().start);
    let tensor =
        Tensor::in_file(dtype, shape.dims()?, file, start, content.len(), None, node).ok()?;
    let mut head = Vec::new();
    let is_faithful = tensor.encode_head(&mut head).ok()? == Payload::Pending
        && head == window.bytes(proto.payload().start..start).ok()?;
    let key = window.field(key).ok()?.str().ok()?;
    is_faithful.then(|| (key.into(), tensor))
}

/// The fields of a message, if their numbers are just these.
fn exactly<const N: usize>(
    window: &mut Window,
    message: Span,
    numbers: [u32; N],
) -> Option<[Span; N]> {
    message.delimited()?;
    let (mut rest, mut spans) = (message.payload(), [message; N]);
    for (span, number) in spans.iter_mut().zip(numbers) {
        *span = window.next(&mut rest).ok()?.filter(|span| span.number == number)?;
    }
    rest.is_empty().then_some(spans)
}
