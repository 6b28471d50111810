//! Finds what a target lacks, and tells the user before anything is written.

use std::sync::LazyLock;

use graphfrost_base::{HashSet, IndexMap, IndexSet, Result, err, escaped, listing};
use graphfrost_ir::calls::{self, Call};
use graphfrost_ir::order::{self, NodeSet};
use graphfrost_ir::{DType, Function, Module, Name, NodeId, op, variable};

use super::Profile;
use super::judged::JudgedFunction;
use crate::{Context, shapes};

/// Why a reader may not take a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Gap {
    /// It does not have the op.
    Op,
    /// It fails on the op, or computes something else, in the form that this describes.
    Form(&'static str),
    /// It fails on the op, or computes something else, on this dtype.
    DType(DType),
    /// It needs a shape that is not known.
    Shape,
    /// We do not know whether it has the op.
    Doubt,
}

pub type Verdict = Result<(), Gap>;

/// The nodes of a function, each with its gap if it has one.
pub type Verdicts = Vec<(NodeId, Option<Gap>)>;

pub type Judge = fn(&JudgedFunction) -> Result<Verdicts>;

pub fn require(holds: bool, form: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(Gap::Form(form)) }
}

/// A set of ops, from a file with spaces between them.
pub type OpList = LazyLock<HashSet<&'static str>>;

pub fn ops_in(list: &str) -> HashSet<&str> {
    list.split_ascii_whitespace().collect()
}

/// Fails on a certain gap, and warns of the others.
pub fn report(module: &Module, profile: &Profile, context: &mut Context) -> Result<()> {
    let (Profile { flag, name: reader, .. }, found) = (profile, find(module, profile)?);
    let (doubts, certain): (Vec<_>, Vec<_>) =
        found.iter().partition(|((_, gap), _)| *gap == Gap::Doubt);
    for ((op, _), nodes) in doubts {
        let (op, nodes) = (escaped(op), listing(nodes));
        context.warn(format!("--target {flag}: {reader} may not be able to run {op}, at {nodes}"));
    }
    if certain.is_empty() {
        return Ok(());
    }
    let mut error =
        err!(Unsupported, "cannot freeze for --target {flag}: the graph needs what {reader} lacks");
    for ((op, gap), nodes) in &certain {
        let form = match gap {
            Gap::Form(form) => format!(" {form}"),
            Gap::DType(dtype) => format!(" of {dtype}"),
            Gap::Shape => " without a static shape".to_owned(),
            Gap::Op | Gap::Doubt => String::new(),
        };
        error = error.note(format!("{}{form}: {}", escaped(op), listing(*nodes)));
    }
    let is_open = |func: &Function| {
        (0..func.params().len()).any(|index| !func.ty(func.param(index)).shape.is_static())
    };
    Err(error.help(if module.graph.is_some_and(|graph| is_open(&module[graph])) {
        "fix the inputs' shapes with --input-shape, which folds away the ops that compute shapes, or choose another --target"
    } else {
        "cut these nodes off with --inputs or --outputs, choose another --target, or write the graph unchecked with --optimize alone"
    }))
}

/// The names of the nodes that have each gap, by op. The functions of a refused node do not count.
fn find(module: &Module, profile: &Profile) -> Result<IndexMap<(Name, Gap), Vec<Name>>> {
    let (facts, mut found) = (shapes::infer(module)?, IndexMap::<_, Vec<_>>::default());
    let mut reached = IndexSet::from_iter(calls::entry_points(module));
    let mut turns = 0..;
    while let Some(&id) = turns.next().and_then(|turn| reached.get_index(turn)) {
        let func = &module[id];
        let varies = varying(module, func);
        let is_graph = module.graph == Some(id);
        let scope = JudgedFunction { module, func, facts: &facts[id], is_graph };
        for (node, gap) in (profile.judge)(&scope)? {
            let gap = if variable::is_variable_op(func.op(node)) {
                // No reader runs the init op that would give it a value.
                Some(Gap::Op)
            } else if varies[node] {
                gap.filter(|&gap| gap != Gap::Doubt)
                    .or_else(|| profile.dtypes.failure(func, node).map(Gap::DType))
                    .or(gap)
            } else if gap.is_some() && (profile.folds)(func, node) {
                // Readers fold constants with other code than they run, so the dtype does not count.
                None
            } else {
                gap
            };
            if let Some(gap) = gap {
                let op = if func.is_param(node) { "Placeholder" } else { func.op(node) };
                found.entry((Name::from(op), gap)).or_default().push(func[node].name.clone());
            }
            if gap.is_none_or(|gap| gap == Gap::Doubt) {
                let callees =
                    Call::of(module, func, node).into_iter().flat_map(|call| call.callees);
                reached.extend(callees.map(|callee| callee.func));
            }
        }
    }
    // An op that is missing altogether is the likelier cause, and explains the others.
    found.sort_by_key(|&(_, gap), _| gap != Gap::Op);
    Ok(found)
}

/// The nodes that no reader can replace by constants.
fn varying(module: &Module, func: &Function) -> NodeSet {
    let is_root = |&node: &NodeId| {
        let makes_list =
            func.results(node).iter().any(|&value| func.ty(value).dtype == Some(DType::VARIANT));
        let calls = Call::of(module, func, node).is_some();
        makes_list
            || calls
            || op::is_v1_control_flow(func.op(node))
            || module.op_def(func.op(node)).is_none_or(|def| def.is_stateful)
    };
    order::descendants(func, func.nodes().filter(is_root).chain(func.params().iter().copied()))
}
