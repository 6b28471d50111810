//! The nodes whose outgoing edges say more than a value: when, whether or in which loop frame
//! something may run. They are those after an effect, or after TensorFlow 1 control flow. To stop
//! depending on any other node is safe.

use graphfrost_base::Result;
use graphfrost_ir::order::{self, NodeSet};
use graphfrost_ir::{BodyKind, FuncId, Module, Table, op};
use graphfrost_ops::{Outside, Trait, row};

use super::effects::{Impact, Impacts};

pub fn anchors(module: &Module) -> Result<Table<FuncId, NodeSet>> {
    let (impacts, mut anchors) = (Impacts::of(module)?, Table::default());
    for (id, func) in module.functions().filter(|(_, func)| func.kind == BodyKind::Graph) {
        // When a read happens matters only beside a write, and so for files. The clock always moves.
        let impact = impacts.function(module, id);
        let least = if impact == Impact::Writes { Impact::Observes } else { Impact::Signals };
        let roots = func.nodes().filter(|&node| {
            let row = row(func.op(node));
            let reads_still_files =
                row.outside.contains(&Outside::ReadsFiles) && impact < Impact::Signals;
            op::is_v1_control_flow(func.op(node))
                || impacts.node(module, func, node) >= least
                || row.is(Trait::ReadsOutside) && !reads_still_files
        });
        anchors[id] = order::descendants(func, roots);
    }
    Ok(anchors)
}
