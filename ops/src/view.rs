//! A node by the names that the op table gives its operands and attributes.

use std::ops::{Index, Range};

use graphfrost_ir::signature::{self, Ranges};
use graphfrost_ir::{Attr, Attrs, DType, Function, Node, NodeId, Shape, ValueId};
use graphfrost_proto::ops;
use graphfrost_proto::tf::OpDef;
use graphfrost_proto::tf::attr_value::Value;
use graphfrost_proto::tf::op_def::AttrDef;

use crate::{Row, Trait, row};

/// A node with a `T` for each operand: its value in a pass, its fact in a shape rule, and its tensor
/// in a kernel. `node["perm"]` is an operand, and `node.int("axis")` an attribute or else its default.
///
/// To name an operand or an attribute that the op lacks is a bug, and panics.
pub struct NodeView<'a, T = ValueId> {
    node: &'a Node,
    def: Option<&'static OpDef>,
    operands: &'a [T],
    /// The positions of each of the definition's arguments among the operands.
    ranges: Ranges,
}

impl<'a> NodeView<'a> {
    /// A node of a function that has been verified.
    pub fn of(func: &'a Function, node: NodeId) -> Self {
        let (node, operands) = (&func[node], func.operands(node));
        Self::new(node, operands).unwrap_or(Self {
            node,
            def: None,
            operands,
            ranges: Ranges::new(),
        })
    }
}

impl<'a, T> NodeView<'a, T> {
    /// `None` unless the op is built in, and takes that many operands.
    pub fn new(node: &'a Node, operands: &'a [T]) -> Option<Self> {
        let def = ops::builtin(&node.op)?;
        let ranges = signature::actual_ranges(def, &def.input_arg, &node.attrs, operands.len())?;
        Some(Self { node, def: Some(def), operands, ranges })
    }

    pub fn node(&self) -> &'a Node {
        self.node
    }

    pub fn op(&self) -> &'a str {
        &self.node.op
    }

    pub fn row(&self) -> &'static Row {
        row(self.op())
    }

    pub fn is(&self, wanted: Trait) -> bool {
        self.row().is(wanted)
    }

    pub fn operands(&self) -> &'a [T] {
        self.operands
    }

    /// The tensor that the op works on, for rules that serve ops which name it differently.
    pub fn first(&self) -> &'a T {
        &self.operands[0]
    }

    pub fn has_operand(&self, name: &str) -> bool {
        self.def.is_some_and(|def| def.input_arg.iter().any(|arg| arg.name == name))
    }

    /// The index of an operand.
    pub fn position(&self, name: &str) -> usize {
        self.positions(name).start
    }

    /// The operands of an argument that is a list.
    pub fn list(&self, name: &str) -> &'a [T] {
        &self.operands[self.positions(name)]
    }

    /// The positions of the operands of the first argument.
    pub(crate) fn first_positions(&self) -> Range<usize> {
        self.ranges.first().cloned().unwrap_or(0..0)
    }

    fn positions(&self, name: &str) -> Range<usize> {
        match self.def.and_then(|def| def.input_arg.iter().position(|arg| arg.name == name)) {
            Some(index) => self.ranges[index].clone(),
            None => panic!("{} has no operand {name}", self.op()),
        }
    }

    /// The attributes as the node states them, with no defaults.
    pub fn attrs(&self) -> &'a Attrs {
        &self.node.attrs
    }

    pub fn has_attr(&self, key: &str) -> bool {
        self.find_attr(key).is_some()
    }

    fn find_attr(&self, key: &str) -> Option<&'static AttrDef> {
        self.def?.attr.iter().find(|attr| attr.name == key)
    }

    fn default(&self, key: &str) -> Option<&'static graphfrost_proto::tf::AttrValue> {
        match self.find_attr(key) {
            Some(attr) => attr.default_value.as_ref(),
            None => panic!("{} has no attribute {key}", self.op()),
        }
    }

    /// `None` only in a graph that TensorFlow rejects, or that leaves the attribute to a caller.
    pub fn attr(&self, key: &str) -> Option<Attr> {
        let default = self.default(key);
        self.node.attrs.get(key).cloned().or_else(|| default.map(Attr::from))
    }

    pub fn flag(&self, key: &str) -> bool {
        self.attr(key).and_then(|attr| attr.as_bool()) == Some(true)
    }

    pub fn int(&self, key: &str) -> Option<i64> {
        self.attr(key)?.as_int()
    }

    /// A list of integers, which is empty if the attribute is anything else.
    pub fn ints(&self, key: &str) -> Vec<i64> {
        self.attr(key).and_then(|attr| attr.as_ints()).unwrap_or_default()
    }

    pub fn float(&self, key: &str) -> Option<f32> {
        self.attr(key)?.as_float()
    }

    pub fn dtype(&self, key: &str) -> Option<DType> {
        self.attr(key)?.as_dtype()
    }

    pub fn shape(&self, key: &str) -> Option<Shape> {
        self.attr(key)?.as_shape()
    }

    pub fn str(&self, key: &str) -> Option<&'a str> {
        let default = self.default(key);
        match (self.node.attrs.get(key), default.and_then(|it| it.value.as_ref())) {
            (Some(stated), _) => stated.as_str(),
            (None, Some(Value::S(bytes))) => str::from_utf8(bytes).ok(),
            (None, _) => None,
        }
    }

    /// Where the op's `data_format` puts the channels of a tensor of `rank`. An op with no such
    /// attribute has them last.
    pub fn channel_axis(&self, rank: usize) -> Option<usize> {
        let format = if self.has_attr("data_format") { self.str("data_format")? } else { "NHWC" };
        match format {
            _ if rank < 2 => None,
            "NHWC" | "NDHWC" => Some(rank - 1),
            "NCHW" | "NCDHW" => Some(1),
            _ => None,
        }
    }
}

impl<T> Index<&str> for NodeView<'_, T> {
    type Output = T;

    fn index(&self, name: &str) -> &T {
        &self.operands[self.position(name)]
    }
}
