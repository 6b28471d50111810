//! Adding nodes of built-in ops, with their types and type attributes worked out.

use graphfrost_proto::ops;

use crate::{Attr, DType, Function, Naming, Node, NodeId, Place, Tensor, Type, ValueId, signature};

/// Adds nodes one after another, as parts of the work of a `model` node: they get its device and
/// location, and names within its scope.
pub struct Builder<'f> {
    pub func: &'f mut Function,
    place: Place,
    model: Node,
}

impl<'f> Builder<'f> {
    pub fn new(func: &'f mut Function, place: Place, model: Node) -> Self {
        Self { func, place, model }
    }

    /// Builds just before `node`, with it as the model.
    pub fn before(func: &'f mut Function, node: NodeId) -> Self {
        let model = func[node].clone();
        Self::new(func, Place::Before(node), model)
    }

    /// Builds just after `node`, with it as the model.
    pub fn after(func: &'f mut Function, node: NodeId) -> Self {
        let model = func[node].clone();
        Self::new(func, Place::After(node), model)
    }

    /// Adds a node as given. Type attributes that the operands do not settle must be on it.
    pub fn add(&mut self, mut node: Node, operands: &[ValueId]) -> NodeId {
        let def = ops::builtin(&node.op).expect("passes add built-in ops only");
        signature::derive_from_operands(self.func, def, operands, &mut node.attrs);
        let results = signature::result_types(def, &node.attrs).unwrap_or_default();
        let id = self.func.add_node(self.place, node, operands, results);
        self.place = Place::After(id);
        id
    }

    pub fn node(&mut self, op: &str, operands: &[ValueId], attrs: &[(&str, Attr)]) -> NodeId {
        let node = attrs
            .iter()
            .fold(self.model.part(op), |node, (key, value)| node.with_attr(key, value.clone()));
        self.add(node, operands)
    }

    /// Adds a node and returns its first result.
    pub fn op(&mut self, op: &str, operands: &[ValueId], attrs: &[(&str, Attr)]) -> ValueId {
        let node = self.node(op, operands, attrs);
        self.func.result(node, 0)
    }

    /// Like [`Self::op`], for a result whose type is known better than the op tells.
    pub fn typed(
        &mut self,
        op: &str,
        operands: &[ValueId],
        attrs: &[(&str, Attr)],
        ty: Type,
    ) -> ValueId {
        let value = self.op(op, operands, attrs);
        self.func.set_type(value, ty);
        signature::derive_attrs(self.func, self.func.producer(value));
        value
    }

    pub fn constant(&mut self, tensor: Tensor) -> ValueId {
        self.op(
            "Const",
            &[],
            &[("dtype", Attr::dtype(tensor.dtype())), ("value", Attr::Tensor(tensor))],
        )
    }

    pub fn identity(&mut self, value: ValueId) -> ValueId {
        self.typed("Identity", &[value], &[], self.func.ty(value).clone().with_ref(false))
    }

    /// Reads the variable behind a handle; `dtype` serves if the handle has no subtype.
    pub fn read(&mut self, handle: ValueId, dtype: Option<DType>) -> ValueId {
        let ty = self.func.ty(handle).stored().or(dtype.map(Type::unranked)).unwrap_or_default();
        self.typed("ReadVariableOp", &[handle], &[], ty)
    }

    /// Marks the node that makes `value` as [`Naming::Scaffold`].
    pub fn scaffold(&mut self, value: ValueId) -> ValueId {
        let node = self.func.producer(value);
        self.func[node].naming = Naming::Scaffold;
        value
    }
}

impl Function {
    /// Turns a node of one result into a `Const`, keeping its name and its control edges.
    pub fn make_constant(&mut self, node: NodeId, tensor: Tensor) {
        self.set_operands(node, &[]);
        self.set_type(self.result(node, 0), Type::of(&tensor));
        let typed = self[node].recast("Const").with_attr("dtype", Attr::dtype(tensor.dtype()));
        self[node] = typed.with_attr("value", Attr::Tensor(tensor));
    }

    /// Turns a node into another op on `operands`, keeping its name, results and control edges.
    pub fn make_op(&mut self, node: NodeId, op: &str, operands: &[ValueId]) {
        self[node] = self[node].recast(op);
        self.set_operands(node, operands);
        signature::derive_attrs(self, node);
    }
}
