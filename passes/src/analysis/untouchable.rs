//! The functions in which a rewrite that keeps every value may still change a result.

use graphfrost_base::Result;
use graphfrost_ir::{FuncId, Module, Table, calls};

use super::buffers::Buffers;

/// The functions that `SymbolicGradient` differentiates as the graph runs, with all that they call.
/// There an op stands for its gradient too: `StopGradient` is no `Identity`.
pub fn differentiated(module: &Module) -> Result<Table<FuncId, bool>> {
    let mut found = Table::default();
    if module.function_count() == 1 {
        return Ok(found);
    }
    let mut roots = Vec::new();
    for (_, func) in module.functions() {
        let gradients = func.nodes_where(|op| op == "SymbolicGradient");
        roots.extend(calls::callees_of(module, func, gradients));
    }
    for id in calls::callees_first(module, roots)? {
        found[id] = true;
    }
    Ok(found)
}

/// The functions that are [`differentiated`], and those with a tensor that is changed in place.
/// In those, a control edge between pure ops orders a read and a write.
pub fn untouchable(module: &Module) -> Result<Table<FuncId, bool>> {
    let mut found = differentiated(module)?;
    for id in Buffers::of(module).functions() {
        found[id] = true;
    }
    Ok(found)
}
