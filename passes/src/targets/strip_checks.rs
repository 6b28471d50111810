//! Removes assertions, numeric checks and printing, which other runtimes do not have.
//!
//! Takes either kind of body. An input that would have failed a check gives some result instead,
//! which a warning says.

use graphfrost_base::{Result, listing};
use graphfrost_ir::Module;

use crate::registry::Pass;
use crate::{Changed, Context};

pub const PASS: Pass = Pass {
    name: "strip-checks",
    tensorflow_name: None,
    summary: "Remove assertions, numeric checks and printing",
    options: &[],
    run: |module, _, context| run(module, context),
};

fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    let mut names = Vec::new();
    for id in module.function_ids() {
        let func = &mut module[id];
        for node in func.nodes().collect::<Vec<_>>() {
            match func.op(node) {
                "Assert" | "PrintV2" => func.make_op(node, "NoOp", &[]),
                "CheckNumerics" | "CheckNumericsV2" | "Print" => {
                    func.make_op(node, "Identity", &[func.operand(node, 0)]);
                }
                _ => continue,
            }
            names.push(func[node].name.clone());
        }
    }
    if !names.is_empty() {
        context.warn(format!("checks and printing were removed: {}", listing(&names)));
    }
    Ok((!names.is_empty()).into())
}
