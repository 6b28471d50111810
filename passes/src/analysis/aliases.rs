//! Which of a function's resources may be one and the same, by what its callers pass.

use graphfrost_base::HashMap;
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{FuncId, Function, Module, Table, key};

use crate::analysis::resources::{Resource, Resources, passed_value};

/// What to assume of the handles that code outside the module passes in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CallerHandles {
    Distinct,
    MayAlias,
}

/// For each function, a union-find forest of its resources.
#[derive(Default)]
pub(crate) struct Aliases(Table<FuncId, HashMap<Resource, Resource>>);

impl Aliases {
    pub fn of(module: &Module, resources: &Resources, outside: CallerHandles) -> Self {
        let mut aliases = Self::default();
        for &id in resources.callees_first.iter().rev() {
            aliases.join_params(id, &module[id], outside);
            for (&node, call) in &resources[id].calls {
                for callee in &call.callees {
                    // Pairs of what the caller and the callee call one resource.
                    let passed = callee.operands.clone().flat_map(|index| {
                        let value = passed_value(&module[id], node, call, index);
                        let param = callee.param_for(module, index).map(Resource::Param);
                        let targets = resources[id].targets(value).iter();
                        targets.filter_map(move |outer| Some((outer, param.clone()?)))
                    });
                    let opened = (resources[callee.func].accessed())
                        .map(|resource| (resource, resource.clone()))
                        .filter(|(resource, _)| matches!(resource, Resource::Variable(_)));
                    let mut first = HashMap::default();
                    for (outer, inner) in passed.chain(opened) {
                        let earlier = first.entry(aliases.class(id, outer).clone());
                        aliases.join(callee.func, &inner, earlier.or_insert(inner.clone()));
                    }
                }
            }
        }
        aliases
    }

    /// The one resource that stands for all that `resource` may be the same as.
    pub fn class<'a>(&'a self, func: FuncId, mut resource: &'a Resource) -> &'a Resource {
        while let Some(parent) = self.0[func].get(resource) {
            resource = parent;
        }
        resource
    }

    fn join(&mut self, func: FuncId, resource: &Resource, earlier: &Resource) {
        let (class, root) = (self.class(func, resource).clone(), self.class(func, earlier).clone());
        if class != root {
            self.0[func].insert(class, root);
        }
    }

    fn join_params(&mut self, id: FuncId, func: &Function, outside: CallerHandles) {
        let (mut first_unknown, mut by_unique_id) = (None, HashMap::default());
        for (index, &param) in func.params().iter().enumerate() {
            let attrs = &func[param].attrs;
            if !func.ty(func.param(index)).is_handle() || attrs.contains(key::BOUND_INPUT) {
                continue;
            }
            if let Some(unique_id) = attrs.int("_resource_arg_unique_id") {
                let first = *by_unique_id.entry(unique_id).or_insert(index);
                self.join(id, &Resource::Param(index), &Resource::Param(first));
            }
            let earlier = match VariableId::recorded_in(attrs) {
                Some(variable) if !variable.is_anonymous() => Resource::Variable(variable.into()),
                None if func.public && outside == CallerHandles::MayAlias => {
                    Resource::Param(*first_unknown.get_or_insert(index))
                }
                _ => continue,
            };
            self.join(id, &Resource::Param(index), &earlier);
        }
    }
}
