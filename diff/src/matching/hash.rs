//! Hashes of what lies above each vertex. None depends on names or on the order of a file.

use graphfrost_base::Result;
use graphfrost_ir::{Tensor, op};

use crate::graph::{Edge, Graph, Slot, VertexId};
use crate::hash_of;

pub struct Hashes {
    /// Each vertex after its inputs, as far as loops and recursion allow.
    pub order: Vec<VertexId>,
    /// The longest path down to each vertex. An edge that does not go deeper closes a cycle.
    depths: Vec<u32>,
    pub labels: Vec<u64>,
    /// For each vertex, a hash of its label and its inputs' cones.
    pub cones: Vec<u64>,
    /// Whether a vertex depends on an input or a parameter.
    pub is_computed: Vec<bool>,
}

/// The hashes of labels and cones, with the elements of weights mixed in.
pub struct ValuedHashes {
    pub labels: Vec<u64>,
    pub cones: Vec<u64>,
}

impl Hashes {
    pub fn of(graph: &Graph) -> Self {
        let (order, depths) = sort(graph);
        let labels = graph.ids().map(|id| graph.label(id).hash).collect();
        let mut is_computed = vec![false; order.len()];
        for &id in &order {
            let op = graph.label(id).op.as_str();
            is_computed[id as usize] = op == op::PARAM
                || op::is_placeholder(op)
                || graph.inputs(id).iter().any(|edge| is_computed[edge.from as usize]);
        }
        let mut hashes = Self { order, depths, labels, cones: Vec::new(), is_computed };
        hashes.cones = hashes.cones_of(graph, &hashes.labels);
        hashes
    }

    #[inline]
    pub fn closes_cycle(&self, edge: &Edge) -> bool {
        self.depths[edge.from as usize] >= self.depths[edge.to as usize]
    }

    fn cones_of(&self, graph: &Graph, labels: &[u64]) -> Vec<u64> {
        let mut cones = labels.to_vec();
        for &id in &self.order {
            let above = sum(graph.inputs(id), |edge| {
                (if self.closes_cycle(edge) { labels } else { &cones })[edge.from as usize]
            });
            // Parameters of one type differ only in their position.
            let position = (graph.label(id).op == op::PARAM).then(|| {
                graph.outputs(id).iter().map(|e| e.slot).find(|slot| matches!(slot, Slot::Param(_)))
            });
            cones[id as usize] = hash_of((labels[id as usize], above, position));
        }
        cones
    }
}

impl ValuedHashes {
    pub fn of(graph: &Graph, plain: &Hashes) -> Self {
        let mut labels = plain.labels.clone();
        for (id, label) in graph.ids().zip(&mut labels) {
            for weight in graph.weights(id) {
                // A weight that cannot be read is reported when it is compared.
                *label = hash_of((*label, sample(&weight.tensor).ok()));
            }
        }
        Self { cones: plain.cones_of(graph, &labels), labels }
    }
}

/// A hash of some edges and of the hashes at their far ends, in any order.
#[inline]
pub fn sum(edges: &[Edge], far_end: impl Fn(&Edge) -> u64) -> u64 {
    edges.iter().fold(0, |sum, e| sum.wrapping_add(hash_of((e.slot, e.port, far_end(e)))))
}

/// A hash of a tensor's first elements, however it is stored.
fn sample(tensor: &Tensor) -> Result<u64> {
    const SAMPLED_BYTES: u64 = 4 << 10;
    if tensor.is_opaque() {
        return Ok(0);
    }
    if tensor.dtype().width().is_none() {
        let leading = tensor.leading();
        let strings = leading.strings()?;
        let runs = strings.chunk_by(|a, b| a == b);
        return Ok(runs.fold(0, |hash, run| hash_of((hash, &run[0]))));
    }
    let mut bytes = vec![0; tensor.byte_len().min(SAMPLED_BYTES) as usize];
    tensor.reader().read(&mut bytes)?;
    Ok(hash_of(bytes))
}

/// A topological order, and each vertex's depth. What recursion leaves unsorted goes last.
fn sort(graph: &Graph) -> (Vec<VertexId>, Vec<u32>) {
    let is_back_edge = |edge: &Edge| {
        matches!(edge.slot, Slot::Operand(_))
            && op::without_ref(&graph.label(edge.from).op) == "NextIteration"
    };
    let count = |id| graph.inputs(id).iter().filter(|edge| !is_back_edge(edge)).count();
    let mut waiting: Vec<_> = graph.ids().map(count).collect();
    let mut order: Vec<_> = graph.ids().filter(|&id| waiting[id as usize] == 0).collect();
    let mut depths = vec![0; waiting.len()];
    let mut next = 0;
    while let Some(&id) = order.get(next) {
        next += 1;
        for edge in graph.outputs(id).iter().filter(|edge| !is_back_edge(edge)) {
            let to = edge.to as usize;
            depths[to] = depths[to].max(depths[id as usize] + 1);
            waiting[to] -= 1;
            if waiting[to] == 0 {
                order.push(edge.to);
            }
        }
    }
    for id in graph.ids().filter(|&id| waiting[id as usize] > 0) {
        depths[id as usize] = u32::MAX;
        order.push(id);
    }
    (order, depths)
}
