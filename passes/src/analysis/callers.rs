//! Who calls each function.

use std::rc::Rc;

use graphfrost_ir::calls::{self, Call, Callee};
use graphfrost_ir::{FuncId, Module, Table};

use super::resources::Site;

/// One of a node's callees.
#[derive(Clone, Debug)]
pub struct CallSite {
    pub site: Site,
    pub call: Rc<Call>,
    index: usize,
}

impl CallSite {
    pub fn callee(&self) -> &Callee {
        &self.call.callees[self.index]
    }
}

pub fn callers(module: &Module) -> Table<FuncId, Vec<CallSite>> {
    let mut callers = Table::<FuncId, Vec<CallSite>>::default();
    for (id, func) in module.functions() {
        for (node, call) in calls::calls_in(module, func) {
            let call = Rc::new(call);
            for (index, callee) in call.callees.iter().enumerate() {
                callers[callee.func].push(CallSite {
                    site: Site { func: id, node },
                    call: call.clone(),
                    index,
                });
            }
        }
    }
    callers
}
