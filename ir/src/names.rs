//! The one place that hands out node names. Passes only suggest them.

use std::borrow::Cow;
use std::hash::BuildHasher;

use graphfrost_base::{HashMap, HashSet, RandomState};
use hashbrown::hash_table::{Entry, HashTable};
use smallvec::SmallVec;

use crate::order::NodeSet;
use crate::{Function, Name, Naming, Node, NodeId, Port, ValueId};

/// Some nodes of one function, by name. It holds only their ids, and so stays in the processor's
/// cache for a much larger graph than a map from names would.
#[derive(Debug)]
pub struct NodesByName {
    nodes: HashTable<NodeId>,
    hasher: RandomState,
}

impl NodesByName {
    /// All of a function's nodes. Of two with one name, the first counts.
    pub fn of(func: &Function) -> Self {
        Self::among(func, &Vec::from_iter(func.nodes())).0
    }

    /// Also returns the nodes that were left out, since an earlier one has their name.
    pub fn among(func: &Function, nodes: &[NodeId]) -> (Self, Vec<NodeId>) {
        const BATCH: usize = 256;
        let (mut table, hasher) = (HashTable::with_capacity(nodes.len()), RandomState::default());
        let hash = |&node: &NodeId| hasher.hash_one(func[node].name.as_str());
        let mut namesakes = Vec::new();
        for batch in nodes.chunks(BATCH) {
            // With the hashes at hand, the processor can wait for many of the table's lines at once.
            let hashes: SmallVec<[u64; BATCH]> = batch.iter().map(hash).collect();
            for (&node, &hashed) in batch.iter().zip(&hashes) {
                match table.entry(hashed, |&other| func[other].name == func[node].name, hash) {
                    Entry::Vacant(place) => _ = place.insert(node),
                    Entry::Occupied(_) => namesakes.push(node),
                }
            }
        }
        (Self { nodes: table, hasher }, namesakes)
    }

    pub fn get(&self, func: &Function, name: &str) -> Option<NodeId> {
        self.nodes.find(self.hasher.hash_one(name), |&node| func[node].name == name).copied()
    }

    /// The node and the port of `node:port`.
    pub fn outlet(&self, func: &Function, tensor: &str) -> Option<(NodeId, u32)> {
        let (name, port) = split_tensor(tensor);
        Some((self.get(func, name)?, port))
    }

    pub fn value(&self, func: &Function, tensor: &str) -> Option<ValueId> {
        let (node, port) = self.outlet(func, tensor)?;
        func.find_result(node, &Port::Index(port))
    }
}

/// Names that are taken, and fresh ones on request.
#[derive(Debug, Default)]
pub struct Namer {
    taken: HashSet<Name>,
    suffixes: HashMap<Name, usize>,
}

impl Namer {
    /// Takes exactly `name`, if it is free.
    pub fn claim(&mut self, name: &Name) -> bool {
        self.taken.insert(name.clone())
    }

    /// Takes `wanted`, or else `wanted_1`, `wanted_2`, ...
    pub fn fresh(&mut self, wanted: Name) -> Name {
        self.fresh_avoiding(wanted, |_| false)
    }

    fn fresh_avoiding(&mut self, wanted: Name, is_taken: impl Fn(&str) -> bool) -> Name {
        let mut name = wanted.clone();
        while is_taken(&name) || !self.claim(&name) {
            let suffix = self.suffixes.entry(wanted.clone()).or_default();
            *suffix += 1;
            name = format!("{wanted}_{suffix}").into();
        }
        name
    }
}

/// `name` as TensorFlow would accept it for a node: an illegal character becomes `_`, and an
/// illegal start gets a prefix.
pub fn legal(name: &str) -> Cow<'_, str> {
    if is_legal(name) {
        return name.into();
    }
    let prefix = if name.starts_with(may_start) { "" } else { "n" };
    prefix.chars().chain(name.chars().map(|c| if may_follow(c) { c } else { '_' })).collect()
}

fn is_legal(name: &str) -> bool {
    let is_legal_part = |part: &[u8]| {
        part.first().is_some_and(|&first| may_start(first.into()))
            && part.iter().all(|&byte| may_follow(byte.into()))
    };
    name.as_bytes().split(|&byte| byte == b'>').all(is_legal_part)
}

fn may_start(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '.'
}

fn may_follow(c: char) -> bool {
    may_start(c) || matches!(c, '_' | '/' | '-')
}

/// A distinct name for each parameter and node whose own will not do. The stronger
/// [`Naming`] wins a clash, and then the earlier node. An original name is not checked for legality.
pub fn needed(func: &Function) -> Vec<(NodeId, Name)> {
    let mut nodes: Vec<_> = func.params().iter().copied().chain(func.nodes()).collect();
    nodes.sort_by_key(|&node| func[node].naming);
    let is_acceptable = |&node: &NodeId| {
        let Node { name, naming, .. } = &func[node];
        !name.is_empty() && (*naming <= Naming::Original || is_legal(name))
    };
    let (claimants, unfit): (Vec<_>, Vec<_>) = nodes.iter().copied().partition(is_acceptable);
    let (kept, namesakes) = NodesByName::among(func, &claimants);
    let mut is_renamed = NodeSet::default();
    for node in unfit.into_iter().chain(namesakes) {
        is_renamed[node] = true;
    }
    nodes.retain(|&node| is_renamed[node]);
    let wanted = |node: NodeId| match func[node].name.as_str() {
        "" if func.is_param(node) => "arg".into(),
        "" => legal(func.op(node).trim_start_matches(['$', '_'])).into(),
        name => legal(name).into(),
    };
    let (mut namer, is_kept) = (Namer::default(), |name: &str| kept.get(func, name).is_some());
    nodes.into_iter().map(|node| (node, namer.fresh_avoiding(wanted(node), is_kept))).collect()
}

/// Gives every parameter and node a distinct name.
pub fn assign(func: &mut Function) {
    for (node, name) in needed(func) {
        func[node].name = name;
    }
}

/// Splits `node:port` as users and signatures write it; `node` alone is port 0.
pub fn split_tensor(tensor: &str) -> (&str, u32) {
    let is_number = |port: &str| port.bytes().all(|byte| byte.is_ascii_digit());
    let parts = tensor.rsplit_once(':').filter(|(_, port)| is_number(port));
    parts.and_then(|(node, port)| Some((node, port.parse().ok()?))).unwrap_or((tensor, 0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::BodyKind;

    #[test]
    fn stronger_claims_win_and_suffixes_avoid_later_names() {
        let mut func = Function::new("f", BodyKind::Graph);
        let claims = [
            ("y", Naming::Suggested),
            ("y", Naming::Interface),
            ("y_1", Naming::Suggested),
            ("é", Naming::Suggested),
        ];
        for (name, naming) in claims {
            func.add_node(func.end(), Node::new("NoOp").named(name, naming), &[], []);
        }
        assign(&mut func);
        assert_eq!(
            func.nodes().map(|node| func[node].name.as_str()).collect::<Vec<_>>(),
            ["y_2", "y", "y_1", "n_"]
        );
    }
}
