//! Brings a graph to what a back end has: raises patterns, expands or widens what it lacks, gives
//! windows its layout, and names all that remains at once.

use graphfrost_base::{HashSet, Result, escaped};
use graphfrost_ir::DType;

use crate::expand::expand;
use crate::prune::UnusedSizes;
use crate::rewrite::Rewriter;
use crate::{Gaps, Graph, Layout, Node, Op, Value, raise};

/// The dtypes on which a runtime has a kernel for an op, and gets it right.
pub type Kernels = &'static [DType];

/// What a back end has.
pub struct Profile {
    /// What runs the format, as a message names it.
    pub runtime: &'static str,
    pub layout: Layout,
    /// Whether counted loops are to become [`Op::Scan`] and [`Op::Recurrent`].
    pub has_scans: bool,
    /// For a node in the form that it has, by the dtype of its data. Windows have their channels last.
    pub kernels: fn(&Site) -> Kernels,
}

/// A node, as a profile is asked about it.
pub struct Site<'a> {
    pub graph: &'a Graph,
    pub node: &'a Node,
    /// Whether its result goes on to a logarithm, a root or a divisor, where a kernel's tiny absolute
    /// error would show.
    pub is_magnified: bool,
    /// Whether its result goes on to be a window's images.
    pub feeds_window: bool,
}

impl Site<'_> {
    /// Whether a kernel may be used that turns a NaN into a number. That is so only where a product
    /// has already spread the NaN, since a graph would else be slowed at every activation.
    pub fn may_lose_nan(&self) -> bool {
        self.graph.follows_product(self.node.results[0])
    }
}

/// An expansion may use ops that need their own. No chain is longer, unless it is a circle.
const MOST_ROUNDS: usize = 8;

impl Graph {
    pub fn fit(&self, profile: &Profile) -> Result<Self> {
        let mut graph = raise::patterns(self)?;
        if profile.has_scans {
            graph = raise::loops(&graph)?;
        }
        for _ in 0..MOST_ROUNDS {
            let survey = Survey::of(&graph, profile);
            if graph.all_nodes().into_iter().all(|node| survey.has(node)) {
                break;
            }
            graph = graph.rewritten(None, &|rewriter, node| survey.mend(rewriter, node))?;
        }
        let laid_out = graph.rewritten(Some(profile.layout), &|it, node| it.replay(node))?;
        Survey::of(&graph.pruned(UnusedSizes::Drop), profile).gaps().check()?;
        Ok(laid_out.pruned(UnusedSizes::Drop))
    }
}

struct Survey<'a> {
    graph: &'a Graph,
    profile: &'a Profile,
    magnified: HashSet<Value>,
    before_windows: HashSet<Value>,
}

impl<'a> Survey<'a> {
    fn of(graph: &'a Graph, profile: &'a Profile) -> Self {
        let (magnified, before_windows) = (graph.magnified_values(), graph.values_before_windows());
        Self { graph, profile, magnified, before_windows }
    }

    fn kernels(&self, node: &Node) -> Kernels {
        let is_magnified = self.magnified.contains(&node.results[0]);
        let feeds_window = self.before_windows.contains(&node.results[0]);
        (self.profile.kernels)(&Site { graph: self.graph, node, is_magnified, feeds_window })
    }

    fn has(&self, node: &Node) -> bool {
        self.kernels(node).contains(&self.graph.data_dtype(node))
    }

    fn mend(&self, rewriter: &mut Rewriter, node: &Node) -> Result<Vec<Value>> {
        if self.has(node) {
            return rewriter.replay(node);
        }
        let (dtype, kernels) = (self.graph.data_dtype(node), self.kernels(node));
        let is_widened = !matches!(node.op, Op::Bitcast(_) | Op::Draw { .. });
        if is_widened && let Some(&wide) = wider(dtype).iter().find(|it| kernels.contains(it)) {
            return widen(rewriter, node, wide);
        }
        // An expansion is rounded once, as the op is.
        if is_widened && dtype == DType::HALF {
            return widen(rewriter, node, DType::FLOAT);
        }
        let operands = rewriter.all(&node.operands)?;
        match expand(&mut rewriter.b, &node.op, &operands)? {
            Some(result) => Ok(vec![result]),
            None => rewriter.replay(node),
        }
    }

    fn gaps(&self) -> Gaps {
        let mut gaps = Gaps::default();
        for node in self.graph.all_nodes().into_iter().filter(|node| !self.has(node)) {
            let (runtime, op, dtype) =
                (self.profile.runtime, node.op.name(), self.graph.data_dtype(node));
            let cause = match node.op {
                Op::UnsetList => "its list is never filled".to_owned(),
                Op::Table => "its table is chosen as the model runs".to_owned(),
                _ => format!("{runtime} cannot compute this {op} on {dtype}"),
            };
            gaps.add(format!("{}: {cause}", escaped(&node.origin.op)), &node.origin.name);
        }
        gaps
    }
}

/// The dtypes that hold every value of `dtype`. Integers wrap and floats are rounded at the cast
/// back, as they would have been by the op. `bfloat16` is left out: one rounding that differs from
/// TensorFlow's already changes the third digit.
fn wider(dtype: DType) -> &'static [DType] {
    match dtype {
        DType::HALF => &[DType::FLOAT],
        DType::BOOL | DType::INT8 | DType::INT16 | DType::UINT8 | DType::UINT16 => {
            &[DType::INT32, DType::INT64]
        }
        DType::INT32 | DType::UINT32 => &[DType::INT64],
        _ => &[],
    }
}

fn widen(rewriter: &mut Rewriter, node: &Node, wide: DType) -> Result<Vec<Value>> {
    let mut operands = rewriter.all(&node.operands)?;
    for (index, operand) in operands.iter_mut().enumerate() {
        if node.op.takes_data_at(index) {
            *operand = rewriter.b.cast(*operand, wide)?;
        }
    }
    let mut results = rewriter.replay_on(node, &operands)?;
    results[0] = rewriter.b.cast(results[0], rewriter.old.dtype(node.results[0]))?;
    Ok(results)
}
