//! Gives each call of a function with a seeded random op a copy with a seed of its own.
//!
//! Where TensorFlow keeps a function as one, all its calls share a kernel, and take successive
//! numbers from one stream. Copies of that function would each start the stream anew and draw the
//! same numbers, so every pass that copies functions runs this one first. Calls that TensorFlow
//! inlines itself keep their seeds: they draw the same numbers there too.

use graphfrost_base::{HashSet, Result, err, limits};
use graphfrost_ir::calls::{self, Call, CallKind, Callee};
use graphfrost_ir::{Attr, FuncId, Function, Module, NodeId, Table};

use super::inline::is_pinned;
use crate::analysis::effects;
use crate::{Bodies, Changed, Pass};

pub const PASS: Pass = Pass {
    name: "separate-draws",
    tensorflow_name: None,
    summary: "Give each call of a function with a seeded random op a stream of its own",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, _| run(module),
};

fn run(module: &mut Module) -> Result<Changed> {
    let is_seeded = |func: &Function| func.nodes().any(|node| effects::is_seeded(&func[node]));
    if !module.functions().any(|(_, func)| !func.public && is_seeded(func)) {
        return Ok(Changed::No);
    }
    let entries = calls::entry_points(module);
    let order = calls::callees_first(module, entries.iter().copied())?;
    let mut draws = Table::<FuncId, bool>::default();
    for &id in &order {
        draws[id] = is_seeded(&module[id]) || !drawing_calls(module, id, &draws).is_empty();
    }
    let shared = shared_functions(module, &order, &draws)?;
    if shared.is_empty() {
        return Ok(Changed::No);
    }

    let originals = module.clone();
    let (mut taken, mut streams) = (Table::<FuncId, bool>::default(), 0);
    let mut pending: Vec<_> = entries.into_iter().map(|id| (id, id, 0)).collect();
    while let Some((original, copy, stream)) = pending.pop() {
        reseed(&mut module[copy], stream);
        for DrawingCall { node, callee, stays } in drawing_calls(&originals, original, &draws) {
            let mut home = callee.func;
            if !taken.insert(home) {
                home = module.add_function(originals[home].clone());
                let name = module[home].name().clone();
                callee.retarget(&mut module[copy], node, &name);
            }
            // The first copy needs a new stream too: it no longer runs as often as it did, and so
            // could fall into step with another op of the same seed.
            let stream = if !stays {
                // What is inlined into a function draws as often as that function is called.
                stream
            } else if shared.contains(&callee.func) {
                streams += 1;
                streams
            } else {
                0
            };
            pending.push((callee.func, home, stream));
        }
    }
    Ok(Changed::Yes)
}

/// A call that leads to a seeded op.
struct DrawingCall {
    node: NodeId,
    callee: Callee,
    /// Whether TensorFlow runs it as a call, with kernels that the function's other calls share.
    stays: bool,
}

fn drawing_calls(module: &Module, id: FuncId, draws: &Table<FuncId, bool>) -> Vec<DrawingCall> {
    let (func, mut found) = (&module[id], Vec::new());
    for (node, Call { kind, callees }) in calls::calls_in(module, func) {
        let attrs = &func[node].attrs;
        for callee in callees.into_iter().filter(|callee| draws[callee.func]) {
            let stays = is_pinned(&module[callee.func].attrs)
                || match kind {
                    CallKind::Plain => is_pinned(attrs),
                    CallKind::Branch | CallKind::Loop => !attrs.flag("_lower_using_switch_merge"),
                    CallKind::Capturing | CallKind::Opaque => false,
                };
            found.push(DrawingCall { node, callee, stays });
        }
    }
    found
}

/// The functions that draw and are reached by two calls that stay. Fails if the copies that
/// separate them would be too large.
fn shared_functions(
    module: &Module,
    callees_first: &[FuncId],
    draws: &Table<FuncId, bool>,
) -> Result<HashSet<FuncId>> {
    let (mut paths, mut staying) =
        (Table::<FuncId, usize>::default(), Table::<FuncId, usize>::default());
    let (mut copied_nodes, mut shared) = (0usize, HashSet::default());
    for &id in callees_first.iter().rev() {
        let count = paths[id].max(1);
        if staying[id] > 1 {
            shared.insert(id);
        }
        let copies = (count - 1).saturating_mul(module[id].nodes().count());
        copied_nodes = copied_nodes.saturating_add(copies);
        for DrawingCall { callee, stays, .. } in drawing_calls(module, id, draws) {
            paths[callee.func] = paths[callee.func].saturating_add(count);
            if stays {
                staying[callee.func] = staying[callee.func].saturating_add(count);
            }
        }
    }
    if !shared.is_empty() && copied_nodes > limits::INLINED_NODES {
        return Err(err!(
            Limit,
            "the model is too large once each call of a seeded random op has a copy of its own"
        )
        .help("export the model with no seed, or with stateless random ops"));
    }
    Ok(shared)
}

/// Stream 0 is the model's own. Python's seeds have 31 bits, so no other stream is one of those.
fn reseed(func: &mut Function, stream: i64) {
    for node in func.nodes().collect::<Vec<_>>() {
        if stream != 0 && effects::is_seeded(&func[node]) {
            let seed = func[node].attrs.int("seed2").unwrap_or(0);
            func[node].attrs.set("seed2", Attr::int(seed.wrapping_add(stream << 32)));
        }
    }
}
