//! A function: one arena of nodes and values, with use lists and an order kept beside them.
//!
//! Parameters and the return are nodes too ([`op::PARAM`], [`op::RETURN`]), so that edges need no
//! special cases. They are in no node list: ask for them with [`Function::params`] and
//! [`Function::ret`]. A control edge is an edge from a node's hidden token value.

mod copy;
mod edges;
mod layout;
mod pool;
mod rewrite;
#[cfg(test)]
mod tests;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use graphfrost_base::{Error, HashMap, Position, escaped, quoted};
use pool::{Pool, PoolList};

use crate::stored::{StoredArg, StoredFunction};
use crate::{Attrs, BlockId, Id, Name, Node, NodeId, Type, ValueId, key, op};

pub use copy::Mapping;
pub use layout::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyKind {
    /// Edges alone give the order, and cycles pass through `NextIteration`. There are no regions.
    Graph,
    /// Nodes run in the order listed, and may own regions. There are no control edges.
    Sequence,
}

/// Which of its node's results a value is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Port {
    Index(u32),
    /// `node:argument:index`, or all of `node:argument`, whose position is unknown because the op or
    /// the length of one of its lists is.
    Named(Name, Option<u32>),
}

/// A place where a value is an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub node: NodeId,
    index: u32,
}

impl Use {
    pub fn new(node: NodeId, index: usize) -> Self {
        Self { node, index: index as u32 }
    }

    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// What a function says of one of its results.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// The output argument's name or, in an entry function, the tensor to fetch: `y` or `y:1`.
    pub name: Name,
    pub attrs: Attrs,
    /// The type that the signature states, which may say more or less than the returned value's.
    pub ty: Type,
    pub stored: Option<Arc<StoredArg>>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) name: Name,
    pub kind: BodyKind,
    /// Whether something outside the module may call it.
    pub public: bool,
    pub attrs: Attrs,
    pub stored: StoredFunction,
    outputs: Vec<Output>,
    nodes: Vec<Node>,
    /// The links of each node, apart from `nodes` since most walks need only one of the two.
    links: Vec<Links>,
    values: Vec<ValueData>,
    blocks: Vec<BlockData>,
    inputs: Pool<ValueId>,
    /// The slot of each input, at the index that the input has in `inputs`.
    slots: Pool<edges::InputSlot>,
    results: Pool<ValueId>,
    uses: Pool<Use>,
    regions: HashMap<NodeId, Vec<BlockId>>,
    named_ports: HashMap<ValueId, Port>,
}

/// What a node is wired to, and where it stands.
#[derive(Clone, Copy, Debug, Default)]
struct Links {
    /// The operands, and then the tokens of the control inputs.
    inputs: PoolList,
    operand_count: u32,
    /// Sorted by port.
    results: PoolList,
    /// Made with the first control edge from this node.
    token: Option<ValueId>,
    /// `None` once the node is removed.
    block: Option<BlockId>,
    previous: Option<NodeId>,
    next: Option<NodeId>,
}

#[derive(Clone, Debug)]
struct ValueData {
    producer: NodeId,
    /// `None` if the port is named.
    port: Option<u32>,
    ty: Type,
    uses: PoolList,
}

#[derive(Clone, Debug)]
struct BlockData {
    owner: Option<NodeId>,
    params: Vec<NodeId>,
    terminator: NodeId,
    first: Option<NodeId>,
    last: Option<NodeId>,
}

impl Function {
    /// A private function with no parameters, nodes or results.
    pub fn new(name: impl Into<Name>, kind: BodyKind) -> Self {
        let mut func = Self {
            name: name.into(),
            kind,
            public: false,
            attrs: Attrs::default(),
            stored: StoredFunction::default(),
            outputs: Vec::new(),
            nodes: Vec::new(),
            links: Vec::new(),
            values: Vec::new(),
            blocks: Vec::new(),
            inputs: Pool::default(),
            slots: Pool::default(),
            results: Pool::default(),
            uses: Pool::default(),
            regions: HashMap::default(),
            named_ports: HashMap::default(),
        };
        func.new_block(None);
        func
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    pub fn is_exported(&self) -> bool {
        self.attrs
            .get(key::EXPORTED_NAMES)
            .and_then(|names| names.as_list())
            .is_some_and(|names| !names.s.is_empty())
    }

    /// Whether it was parsed from MLIR text, or copied from a function that was.
    pub fn is_from_text(&self) -> bool {
        self[self.ret()].location.as_ref().is_some_and(|location| location.text.is_some())
    }

    /// Whether its text had a `tf.entry_function`, whose entries the return node keeps.
    pub fn has_entry_names(&self) -> bool {
        !self[self.ret()].attrs.is_empty()
    }

    pub fn body(&self) -> BlockId {
        BlockId::from_index(0)
    }

    /// The parameters. Each is a node with a name, attributes and one result.
    pub fn params(&self) -> &[NodeId] {
        self.block_params(self.body())
    }

    /// The value of a parameter.
    pub fn param(&self, index: usize) -> ValueId {
        self.result(self.params()[index], 0)
    }

    /// The position of a parameter. They are only ever added at the end, so their ids ascend.
    pub fn param_index(&self, param: NodeId) -> Option<usize> {
        self.params().binary_search(&param).ok()
    }

    pub fn push_param(&mut self, name: impl Into<Name>, ty: Type) -> NodeId {
        let param = self.push_block_param(self.body(), ty);
        self[param].name = name.into();
        param
    }

    /// The return node: its operands are the results, and its control inputs must run.
    pub fn ret(&self) -> NodeId {
        self.terminator(self.body())
    }

    pub fn returned(&self) -> &[ValueId] {
        self.operands(self.ret())
    }

    /// The function's outputs, one for each value of [`Self::returned`].
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    pub fn outputs_mut(&mut self) -> &mut [Output] {
        &mut self.outputs
    }

    /// Returns one more value.
    pub fn push_output(&mut self, name: impl Into<Name>, value: ValueId) -> &mut Output {
        self.push_operand(self.ret(), value);
        let ty = self.ty(value).clone();
        self.outputs.push(Output { name: name.into(), ty, ..Output::default() });
        self.outputs.last_mut().expect("just pushed")
    }

    /// Stops returning the values whose index `keep` refuses.
    pub fn retain_outputs(&mut self, keep: impl Fn(usize) -> bool) {
        self.retain_operands(self.ret(), &keep);
        retain_by_index(&mut self.outputs, keep);
    }

    /// Makes room for about `nodes` more. Room that stays unused is never touched, and so costs no
    /// memory, whereas each doubling copies the arena to pages that are fresh.
    pub fn reserve(&mut self, nodes: usize) {
        self.nodes.reserve(nodes);
        self.links.reserve(nodes);
        self.values.reserve(2 * nodes);
        self.inputs.reserve(2 * nodes);
        self.slots.reserve(2 * nodes);
        self.results.reserve(2 * nodes);
        self.uses.reserve(4 * nodes);
    }

    /// Gives back spare room, which in a library of small functions is a third of their memory.
    pub fn shrink_to_fit(&mut self) {
        self.nodes.shrink_to_fit();
        self.links.shrink_to_fit();
        self.values.shrink_to_fit();
        self.inputs.shrink_to_fit();
        self.slots.shrink_to_fit();
        self.results.shrink_to_fit();
        self.uses.shrink_to_fit();
        self.blocks.shrink_to_fit();
        self.outputs.shrink_to_fit();
    }

    /// Adds a node with results at ports 0, 1, ...
    pub fn add_node(
        &mut self,
        place: Place,
        node: Node,
        operands: &[ValueId],
        results: impl IntoIterator<Item = Type>,
    ) -> NodeId {
        let id = self.new_node(node);
        self.link(id, place);
        for &operand in operands {
            self.push_operand(id, operand);
        }
        for ty in results {
            self.push_result(id, ty);
        }
        id
    }

    /// The results in the order of their ports. An op with a known signature has all of them; any
    /// other has those that something asked for.
    #[inline]
    pub fn results(&self, node: NodeId) -> &[ValueId] {
        &self.results[self.links(node).results]
    }

    /// A result that the node's op is known to have.
    #[inline]
    pub fn result(&self, node: NodeId, index: usize) -> ValueId {
        self.results(node)[index]
    }

    pub fn find_result(&self, node: NodeId, port: &Port) -> Option<ValueId> {
        Some(self.result(node, self.search_results(node, port).ok()?))
    }

    /// The result at `port`, made with an unknown type if the node does not have it yet.
    pub fn result_at(&mut self, node: NodeId, port: Port) -> ValueId {
        match self.search_results(node, &port) {
            Ok(position) => self.result(node, position),
            Err(position) => {
                let value = self.new_value(node, port, Type::UNKNOWN);
                let results = &mut self.links[node.index()].results;
                self.results.push(results, value);
                self.results[*results][position..].rotate_right(1);
                value
            }
        }
    }

    pub fn push_result(&mut self, node: NodeId, ty: Type) -> ValueId {
        let value = self.new_value(node, Port::Index(self.results(node).len() as u32), ty);
        self.results.push(&mut self.links[node.index()].results, value);
        value
    }

    /// Drops the unused results whose index `keep` refuses, and renumbers the rest.
    pub fn retain_results(&mut self, node: NodeId, keep: impl Fn(usize) -> bool) {
        let mut results = self.results(node).to_vec();
        debug_assert!(
            results
                .iter()
                .enumerate()
                .all(|(index, &value)| keep(index) || self.uses(value).is_empty())
        );
        retain_by_index(&mut results, keep);
        let list = &mut self.links[node.index()].results;
        list.truncate(0);
        for (index, value) in (0..).zip(results) {
            self.values[value.index()].port = Some(index);
            self.results.push(list, value);
        }
    }

    #[inline]
    pub fn producer(&self, value: ValueId) -> NodeId {
        self.values[value.index()].producer
    }

    pub fn port(&self, value: ValueId) -> Port {
        let index = self.values[value.index()].port;
        index.map_or_else(|| self.named_ports[&value].clone(), Port::Index)
    }

    /// The value's position among its node's results, if that is known.
    pub fn port_index(&self, value: ValueId) -> Option<usize> {
        self.values[value.index()].port.map(|index| index as usize)
    }

    #[inline]
    pub fn ty(&self, value: ValueId) -> &Type {
        &self.values[value.index()].ty
    }

    /// Leaves the attributes alone: see [`crate::signature::derive_attrs`].
    pub fn set_type(&mut self, value: ValueId, ty: Type) {
        self.values[value.index()].ty = ty;
    }

    #[inline]
    pub fn op(&self, node: NodeId) -> &str {
        &self[node].op
    }

    pub fn is_param(&self, node: NodeId) -> bool {
        self.op(node) == op::PARAM
    }

    /// The node as messages name it: `MatMul "dense/MatMul"`.
    pub fn describe(&self, node: NodeId) -> String {
        let Node { name, op, attrs, .. } = &self[node];
        let op = match op.as_str() {
            op::PARAM => "argument".to_owned(),
            op::RETURN => "the return".to_owned(),
            op::CALL => {
                format!("the call to {}", quoted(attrs.func(key::CALLEE).unwrap_or_default()))
            }
            op => escaped(op).to_string(),
        };
        if name.is_empty() { op } else { format!("{op} {}", quoted(name)) }
    }

    /// The node as a warning names it, which has no other way to say where it is.
    pub fn locate(&self, node: NodeId) -> String {
        match self[node].location.as_ref().and_then(|location| location.text.as_ref()) {
            Some(text) => format!("{} at {}:{}", self.describe(node), text.line, text.column),
            None => format!("{} in function {}", self.describe(node), quoted(&self.name)),
        }
    }

    /// Adds to an error about `node` whatever is known of where it is and where it came from.
    #[must_use]
    pub fn blame(&self, node: NodeId, mut error: Error) -> Error {
        if !self.public {
            error = error.note(format!("in function {}", quoted(&self.name)));
        }
        let Some(location) = &self[node].location else { return error };
        if let Some(frame) = location.user_frame() {
            error = error.note(format!("made at {frame}"));
        }
        match &location.text {
            Some(text) => error
                .in_file(text.file.as_str())
                .at(Position::Line { line: text.line, column: text.column }),
            None => error,
        }
    }

    fn search_results(&self, node: NodeId, port: &Port) -> Result<usize, usize> {
        self.results(node).binary_search_by(|&value| self.port(value).cmp(port))
    }

    fn new_node(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.links.push(Links::default());
        NodeId::from_index(self.nodes.len() - 1)
    }

    fn new_value(&mut self, producer: NodeId, port: Port, ty: Type) -> ValueId {
        let value = ValueId::from_index(self.values.len());
        let port = match port {
            Port::Index(index) => Some(index),
            Port::Named(..) => {
                self.named_ports.insert(value, port);
                None
            }
        };
        self.values.push(ValueData { producer, port, ty, uses: PoolList::default() });
        value
    }

    fn new_block(&mut self, owner: Option<NodeId>) -> BlockId {
        let block = BlockId::from_index(self.blocks.len());
        let terminator = self.new_node(Node::new(op::RETURN));
        self.links_mut(terminator).block = Some(block);
        self.blocks.push(BlockData {
            owner,
            params: Vec::new(),
            terminator,
            first: None,
            last: None,
        });
        block
    }

    #[inline]
    fn links(&self, node: NodeId) -> &Links {
        &self.links[node.index()]
    }

    #[inline]
    fn links_mut(&mut self, node: NodeId) -> &mut Links {
        &mut self.links[node.index()]
    }
}

fn retain_by_index<T>(items: &mut Vec<T>, keep: impl Fn(usize) -> bool) {
    let mut indices = 0..;
    items.retain(|_| indices.next().is_some_and(&keep));
}

impl Index<NodeId> for Function {
    type Output = Node;

    #[inline]
    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }
}

impl IndexMut<NodeId> for Function {
    #[inline]
    fn index_mut(&mut self, node: NodeId) -> &mut Node {
        &mut self.nodes[node.index()]
    }
}
