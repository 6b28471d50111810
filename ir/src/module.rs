//! A module: functions, and in a SavedModel the state that they share.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use graphfrost_base::{HashMap, IndexMap};
use graphfrost_proto::{ops, tf};

use crate::stored::StoredGraph;
use crate::{Attr, Attrs, FuncId, Function, Id, Name, Node, NodeId, Tensor, Type, key};

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Modules share a function until one of them edits it.
    functions: Vec<Option<Arc<Function>>>,
    by_name: HashMap<Name, FuncId>,
    /// The last suffix given to each name, so that many copies of one function stay cheap.
    suffixes: HashMap<Name, usize>,
    /// The function that is a GraphDef's own nodes; the others are its library.
    pub graph: Option<FuncId>,
    pub versions: Option<tf::VersionDef>,
    /// Definitions that came with the model, for ops that the built-in table lacks.
    pub declared_ops: HashMap<Name, Arc<tf::OpDef>>,
    /// Whether the module follows `tf_saved_model`'s rules, and so may have the next three.
    pub is_saved_model: bool,
    pub globals: IndexMap<Name, GlobalTensor>,
    /// The file name for each asset's symbol.
    pub assets: IndexMap<Name, String>,
    /// The functions to run once before serving, in order.
    pub initializers: Vec<Name>,
    /// Other attributes of an MLIR module.
    pub attrs: Attrs,
    /// The islands that MLIR text had, in its order. Any edit outdates them.
    pub islands: Vec<Island>,
    pub stored: StoredGraph,
}

/// A `tf_executor.island` that was more than one op with its results, as the parser dissolved it.
#[derive(Clone, Debug)]
pub struct Island {
    pub func: FuncId,
    /// The first waits for the island's control inputs, and each other for the one before it. The
    /// last stands for the island's control token.
    pub ops: Vec<NodeId>,
    /// An `Identity` for each result of the island that is not the last op's. It waits for that op.
    pub copies: Vec<NodeId>,
}

/// State of a whole model, which exported functions take as bound inputs.
#[derive(Clone, Debug)]
pub struct GlobalTensor {
    pub ty: Type,
    pub value: Option<Initial>,
    pub is_mutable: bool,
    /// If there are any, code outside the module may assign it.
    pub exported_names: Vec<String>,
}

/// The value that a variable starts with.
#[derive(Clone, Debug)]
pub enum Initial {
    Tensor(Tensor),
    /// The result of this pure function of no arguments, cut out of the model's init op.
    Computed(Name),
}

impl Module {
    /// Adds a function, with a suffix on its name if that is taken.
    pub fn add_function(&mut self, mut func: Function) -> FuncId {
        func.name = self.free_symbol(func.name);
        self.insert(Arc::new(func))
    }

    /// Adds another module's function without copying it, if its name is free.
    pub fn share_function(&mut self, source: &Self, id: FuncId) -> Option<FuncId> {
        let func =
            source.functions[id.index()].clone().filter(|func| !self.has_symbol(&func.name))?;
        Some(self.insert(func))
    }

    fn insert(&mut self, func: Arc<Function>) -> FuncId {
        let id = FuncId::from_index(self.functions.len());
        self.by_name.insert(func.name.clone(), id);
        self.functions.push(Some(func));
        id
    }

    /// Adds a private copy of a function, called `name` or nearly so.
    pub fn clone_function(&mut self, id: FuncId, name: impl Into<Name>) -> FuncId {
        let mut copy = self[id].clone();
        (copy.name, copy.public) = (name.into(), false);
        self.add_function(copy)
    }

    pub fn remove_function(&mut self, id: FuncId) -> Arc<Function> {
        let func = self.functions[id.index()].take().expect("the function has been removed");
        self.by_name.remove(&func.name);
        self.graph.take_if(|graph| *graph == id);
        self.initializers.retain(|name| *name != func.name);
        func
    }

    /// `wanted` or, if a function, global or asset has that name, `wanted_1`, `wanted_2`, ...
    pub fn free_symbol(&mut self, wanted: Name) -> Name {
        let mut name = wanted.clone();
        while self.has_symbol(&name) {
            let suffix = self.suffixes.entry(wanted.clone()).or_default();
            *suffix += 1;
            name = format!("{wanted}_{suffix}").into();
        }
        name
    }

    pub fn has_symbol(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
            || self.globals.contains_key(name)
            || self.assets.contains_key(name)
            || self
                .attrs
                .iter()
                .any(|(key, _)| key.strip_prefix(key::PROGRAM_GLOBAL_PREFIX) == Some(name))
    }

    pub fn find(&self, name: &str) -> Option<FuncId> {
        self.by_name.get(name).copied()
    }

    pub fn contains(&self, id: FuncId) -> bool {
        self.functions[id.index()].is_some()
    }

    /// The functions in the order they were added.
    pub fn functions(&self) -> impl Iterator<Item = (FuncId, &Function)> + Clone {
        self.functions
            .iter()
            .enumerate()
            .filter_map(|(index, func)| Some((FuncId::from_index(index), func.as_deref()?)))
    }

    /// The nodes of every function.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> + Clone {
        self.functions().flat_map(|(_, func)| func.nodes().map(move |node| &func[node]))
    }

    /// Whether any node has an op that passes `test`.
    pub fn has_op(&self, test: impl Fn(&str) -> bool) -> bool {
        self.nodes().any(|node| test(&node.op))
    }

    /// The graph of a module that was loaded or frozen, and so has one.
    pub fn graph_id(&self) -> FuncId {
        self.graph.expect("a loaded or frozen module has a graph")
    }

    /// The function of [`Self::graph_id`].
    pub fn graph_body(&self) -> &Function {
        &self[self.graph_id()]
    }

    pub fn function_count(&self) -> usize {
        self.by_name.len()
    }

    /// The ids of [`Self::functions`], ready for editing.
    pub fn function_ids(&self) -> Vec<FuncId> {
        self.functions().map(|(id, _)| id).collect()
    }

    /// One function to edit and another to read.
    pub fn edit_from(&mut self, target: FuncId, source: FuncId) -> (&mut Function, &Function) {
        match self.functions.get_disjoint_mut([target.index(), source.index()]) {
            Ok([Some(target), Some(source)]) => (Arc::make_mut(target), source),
            _ => panic!("two distinct functions are needed"),
        }
    }

    /// The version of TensorFlow's graph format that the model was written in.
    pub fn producer(&self) -> i32 {
        self.versions.as_ref().map_or(0, |versions| versions.producer)
    }

    /// The built-in table comes first, as it does for the TensorFlow that will run the graph. A file
    /// thus cannot give a known op another signature than the passes rely on.
    pub fn op_def(&self, op: &str) -> Option<&tf::OpDef> {
        ops::builtin(op).or_else(|| self.declared_ops.get(op).map(Arc::as_ref))
    }

    /// A node's attribute, or else its op's default: SavedModels leave those out.
    pub fn attr(&self, node: &Node, key: &str) -> Option<Attr> {
        crate::signature::attr_or_default(self.op_def(&node.op), &node.attrs, key)
    }
}

impl Index<FuncId> for Module {
    type Output = Function;

    fn index(&self, id: FuncId) -> &Function {
        self.functions[id.index()].as_deref().expect("the function has been removed")
    }
}

impl IndexMut<FuncId> for Module {
    fn index_mut(&mut self, id: FuncId) -> &mut Function {
        Arc::make_mut(self.functions[id.index()].as_mut().expect("the function has been removed"))
    }
}
