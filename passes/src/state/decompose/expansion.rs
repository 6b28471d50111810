//! The little language that the rules are written in: an op's inputs by name, and arithmetic.

use std::cell::{Cell, RefCell};
use std::ops::{Add, Div, Mul, Neg, Sub};

use graphfrost_base::{HashMap, IndexMap};
use graphfrost_ir::{
    Attr, BodyKind, Builder, DType, Function, Node, NodeId, Shape, Tensor, Type, ValueId, signature,
};
use graphfrost_ops::NodeView;
use graphfrost_proto::ops;

use crate::state::gate;

pub(super) type Op<'k> = &'k Expansion<'k>;

/// The expansion of one node, while it is being built.
pub(super) struct Expansion<'f> {
    builder: RefCell<Builder<'f>>,
    id: NodeId,
    node: Node,
    operands: Vec<ValueId>,
    pub dtype: DType,
    /// In a graph, what the reads wait for.
    gate: Option<NodeId>,
    /// Whether constants must wait too, to be in the node's loop frame.
    has_frames: bool,
    reads: RefCell<HashMap<ValueId, ValueId>>,
    writes: RefCell<IndexMap<ValueId, ValueId>>,
    /// What the writes must wait for.
    check: Cell<Option<NodeId>>,
    result: Cell<Option<ValueId>>,
}

#[derive(Clone, Copy)]
pub(super) struct Term<'k> {
    op: Op<'k>,
    value: ValueId,
}

impl<'k> Expansion<'k> {
    pub fn new(func: &'k mut Function, id: NodeId, dtype: DType, has_frames: bool) -> Self {
        let node = func[id].clone();
        let def = ops::builtin(&node.op).expect("only built-in ops have rules");
        // The result of an unknown op has the dtype that this op takes it for.
        let declared = signature::declared_types(def, &def.input_arg, &node.attrs);
        for (operand, ty) in
            func.operands(id).to_vec().into_iter().zip(declared.unwrap_or_default())
        {
            if func.ty(operand).dtype.is_none() {
                func.set_type(operand, ty);
            }
        }
        let operands = func.operands(id).to_vec();
        Self {
            gate: (func.kind == BodyKind::Graph).then(|| gate::before(func, id)),
            builder: RefCell::new(Builder::before(func, id)),
            id,
            node,
            operands,
            dtype,
            has_frames,
            reads: RefCell::default(),
            writes: RefCell::default(),
            check: Cell::default(),
            result: Cell::default(),
        }
    }

    fn term(&'k self, value: ValueId) -> Term<'k> {
        Term { op: self, value }
    }

    fn wait(&self, func: &mut Function, value: ValueId) {
        if let Some(gate) = self.gate {
            func.add_control(func.producer(value), gate);
        }
    }

    /// The node that is being replaced.
    pub fn view(&self) -> NodeView<'_> {
        NodeView::new(&self.node, &self.operands).expect("the module has been verified")
    }

    /// The handle of the variable that the op works on, which ops name in various ways.
    pub fn handle(&'k self) -> Term<'k> {
        self.term(*self.view().first())
    }

    pub fn optional(&'k self, name: &str) -> Option<Term<'k>> {
        self.view().has_operand(name).then(|| self.input(name))
    }

    /// The input that the op's definition calls `name`.
    pub fn input(&'k self, name: &str) -> Term<'k> {
        self.term(self.view()[name])
    }

    /// False too if the op has no such attribute, as an older twin of another may not.
    pub fn flag(&self, key: &str) -> bool {
        self.view().has_attr(key) && self.view().flag(key)
    }

    /// Those of the attributes `keys` that the node has.
    pub fn attrs<'a>(&self, keys: &[&'a str]) -> Vec<(&'a str, Attr)> {
        keys.iter().filter_map(|&key| Some((key, self.node.attrs.get(key)?.clone()))).collect()
    }

    /// What a variable held before the op.
    pub fn read(&'k self, handle: Term) -> Term<'k> {
        let mut reads = self.reads.borrow_mut();
        self.term(*reads.entry(handle.value).or_insert_with(|| {
            let mut builder = self.builder.borrow_mut();
            let value = builder.read(handle.value, Some(self.dtype));
            self.wait(builder.func, value);
            value
        }))
    }

    pub fn write(&self, handle: Term, value: Term) {
        self.writes.borrow_mut().insert(handle.value, value.value);
    }

    pub fn give(&self, result: Term) {
        self.result.set(Some(result.value));
    }

    /// Fails before any write, unless `condition` holds.
    pub fn require(&'k self, condition: Term, message: &str) {
        let operands = [condition.value, self.constant(Tensor::string(message)).value];
        self.check.set(Some(self.builder.borrow_mut().node("Assert", &operands, &[])));
    }

    pub fn constant(&'k self, tensor: Tensor) -> Term<'k> {
        let mut builder = self.builder.borrow_mut();
        let value = builder.constant(tensor);
        if self.has_frames {
            self.wait(builder.func, value);
        }
        self.term(value)
    }

    /// A small whole number of the variables' dtype.
    pub fn number(&'k self, number: i32) -> Term<'k> {
        let exact = self.dtype.is_float().then(|| self.dtype.narrow(number.into())).flatten();
        match exact.and_then(|raw| Tensor::from_bytes(self.dtype, &[], raw).ok()) {
            Some(tensor) => self.constant(tensor),
            None => self.constant(Tensor::scalar(number)).cast(self.dtype),
        }
    }

    pub fn apply(&'k self, op: &str, operands: &[Term], attrs: &[(&str, Attr)]) -> Term<'k> {
        let operands: Vec<_> = operands.iter().map(|term| term.value).collect();
        self.term(self.builder.borrow_mut().op(op, &operands, attrs))
    }

    /// Adds the writes, and takes the node away.
    pub fn finish(&self) {
        let mut builder = self.builder.borrow_mut();
        let mut writes = Vec::new();
        for (handle, value) in self.writes.take() {
            let write = builder.node("AssignVariableOp", &[handle, value], &[]);
            if let (Some(check), Some(_)) = (self.check.get(), self.gate) {
                builder.func.add_control(write, check);
            }
            writes.push(write);
        }
        let heir = match self.result.get() {
            Some(mut result) => {
                if self.gate.is_some() && !writes.is_empty() {
                    result = builder.identity(result);
                }
                let stated = builder.func.ty(builder.func.result(self.id, 0)).clone();
                if stated.shape.rank().is_some() {
                    builder.func.set_type(result, stated);
                }
                builder.func.producer(result)
            }
            None => writes.pop().expect("an op with no result writes"),
        };
        let func = &mut *builder.func;
        // What waited for the node expects all its writes to be done.
        if self.gate.is_some() {
            for write in writes {
                func.add_control(heir, write);
            }
        }
        (func[heir].name, func[heir].naming) = (self.node.name.clone(), self.node.naming);
        func.replace_node(self.id, heir);
    }
}

impl<'k> Term<'k> {
    pub fn ty(self) -> Type {
        self.op.builder.borrow().func.ty(self.value).clone()
    }

    pub fn shaped(self, shape: Shape) -> Self {
        let ty = self.ty().with_shape(shape);
        self.op.builder.borrow_mut().func.set_type(self.value, ty);
        self
    }

    /// An elementwise op of one operand.
    pub fn map(self, op: &str) -> Self {
        self.op.apply(op, &[self], &[]).shaped(self.ty().shape)
    }

    /// An elementwise op of two operands.
    pub fn zip(self, op: &str, other: Self) -> Self {
        let shape = match (self.ty().shape, other.ty().shape) {
            (scalar, shape) | (shape, scalar) if scalar.rank() == Some(0) => shape,
            (left, right) if left == right => left,
            _ => Shape::UNKNOWN,
        };
        self.op.apply(op, &[self, other], &[]).shaped(shape)
    }

    pub fn cast(self, dtype: DType) -> Self {
        self.op.apply("Cast", &[self], &[("DstT", Attr::dtype(dtype))]).shaped(self.ty().shape)
    }

    pub fn bitcast(self, dtype: DType) -> Self {
        self.op.apply("Bitcast", &[self], &[("type", Attr::dtype(dtype))])
    }

    pub fn shape(self) -> Self {
        self.op.apply("Shape", &[self], &[("out_type", Attr::dtype(DType::INT32))])
    }

    pub fn reshape(self, shape: Self) -> Self {
        self.op.apply("Reshape", &[self, shape], &[])
    }

    /// The entries of the first axis at `indices`.
    pub fn rows(self, indices: Self) -> Self {
        self.op.apply("GatherV2", &[self, indices, self.op.constant(Tensor::scalar(0i32))], &[])
    }

    pub fn row(self, index: i32) -> Self {
        self.rows(self.op.constant(Tensor::scalar(index)))
    }

    /// This with `updates` combined into its rows by a `TensorScatter` op. `indices` is a vector.
    pub fn scatter(self, op: &str, indices: Self, updates: Self) -> Self {
        let indices = indices.reshape(self.op.constant(Tensor::vector(&[-1i32, 1])));
        self.op.apply(op, &[self, indices, updates], &[]).shaped(self.ty().shape)
    }

    pub fn sqrt(self) -> Self {
        self.map("Sqrt")
    }

    pub fn square(self) -> Self {
        self.map("Square")
    }

    pub fn max(self, other: Self) -> Self {
        self.zip("Maximum", other)
    }

    /// One minus this.
    pub fn complement(self) -> Self {
        self.op.number(1) - self
    }
}

macro_rules! operators {
    ($($trait:ident::$method:ident => $op:literal),*) => {$(
        impl $trait for Term<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.zip($op, other)
            }
        }
    )*};
}

operators!(Add::add => "AddV2", Sub::sub => "Sub", Mul::mul => "Mul", Div::div => "RealDiv");

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map("Neg")
    }
}
