//! What callers may pass for each parameter, traced up to the functions that nothing calls.

use graphfrost_base::{HashMap, IndexSet};
use graphfrost_ir::calls::Call;
use graphfrost_ir::{FuncId, Module};

use super::{FunctionResources, Resource, Resources, Site, passed_value};

#[derive(Debug, Default)]
pub struct Arguments(HashMap<(FuncId, usize), IndexSet<Resource>>);

impl Arguments {
    pub(super) fn of(module: &Module, resources: &Resources) -> Self {
        let mut arguments = Self::default();
        for &func in resources.callees_first.iter().rev() {
            for (&node, call) in &resources[func].calls {
                arguments.add_call(module, &resources[func], Site { func, node }, call);
            }
        }
        arguments
    }

    fn add_call(&mut self, module: &Module, facts: &FunctionResources, site: Site, call: &Call) {
        for callee in &call.callees {
            for operand in callee.operands.clone() {
                let Some(param) = callee.param_for(module, operand) else { continue };
                let value = passed_value(&module[site.func], site.node, call, operand);
                for target in facts.targets(value) {
                    let passed = self.resolve(module, site.func, target);
                    self.0.entry((callee.func, param)).or_default().extend(passed);
                }
            }
        }
    }

    /// A resource of function `func`, with a parameter replaced by what may be passed. A
    /// parameter that no caller fills is given as [`Resource::Other`].
    pub fn resolve(&self, module: &Module, func: FuncId, resource: &Resource) -> Vec<Resource> {
        let &Resource::Param(index) = resource else { return vec![resource.clone()] };
        match self.0.get(&(func, index)) {
            Some(passed) => passed.iter().cloned().collect(),
            None => vec![Resource::Other(Site { func, node: module[func].params()[index] })],
        }
    }
}
