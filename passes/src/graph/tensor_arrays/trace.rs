//! Finds the values that are each array's handle or flow.
//!
//! Refuses a value that may belong to two arrays, or to none on some path, and any use but an
//! array's own ops and those that pass a value on. So it refuses gradient arrays.

use graphfrost_base::{HashMap, IndexMap, IndexSet, Result};
use graphfrost_ir::calls::{self, CallKind};
use graphfrost_ir::{BodyKind, DType, FuncId, Module, Shape, Use, ValueId, op};
use graphfrost_ops::{NodeView, Trait, row};

use super::{ArrayOp, MAKER, refusal};
use crate::analysis::effects;
use crate::analysis::resources::Site;

pub struct Array {
    pub maker: Site,
    pub dtype: DType,
    pub item_shape: Shape,
    pub grows: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Handle,
    Flow,
}

type ModuleValue = (FuncId, ValueId);

#[derive(Default)]
pub struct Arrays {
    pub arrays: Vec<Array>,
    /// Each handle and flow, with the index of its array.
    pub values: IndexMap<ModuleValue, (usize, Role)>,
    /// Each op on an array, with the index of that array.
    pub accesses: Vec<(Site, ArrayOp, usize)>,
    /// The nodes that pass a handle or a flow on, calls and returns among them.
    pub carriers: IndexSet<Site>,
}

/// For each operand that is only passed on, the values that it becomes.
type Links = IndexMap<(Site, usize), Vec<ModuleValue>>;

impl Arrays {
    pub fn of(module: &Module) -> Result<Self> {
        let (mut found, links) = (Self::default(), links(module));
        for (id, func) in module.functions() {
            for node in func.nodes_where(|op| op == MAKER) {
                let maker = NodeView::of(func, node);
                let Some(dtype) = maker.dtype("dtype") else {
                    return Err(refusal(func, node, "leaves its dtype to its caller"));
                };
                for (port, role) in [Role::Handle, Role::Flow].into_iter().enumerate() {
                    found.values.insert((id, func.result(node, port)), (found.arrays.len(), role));
                }
                found.arrays.push(Array {
                    maker: Site { func: id, node },
                    dtype,
                    item_shape: maker.shape("element_shape").unwrap_or_default(),
                    grows: maker.flag("dynamic_size"),
                });
            }
        }
        // The map is its own worklist.
        let mut next = 0;
        while let Some((&(id, value), &owner)) = found.values.get_index(next) {
            next += 1;
            for &site in module[id].uses(value) {
                found.follow(module, &links, id, site, owner)?;
            }
        }
        found.check_sources(module, &links)?;
        Ok(found)
    }

    /// The array whose flow a value is.
    pub fn flow_of(&self, id: FuncId, value: ValueId) -> Option<usize> {
        let found = self.values.get(&(id, value));
        found.filter(|(_, role)| *role == Role::Flow).map(|&(array, _)| array)
    }

    fn follow(
        &mut self,
        module: &Module,
        links: &Links,
        id: FuncId,
        usage: Use,
        (array, role): (usize, Role),
    ) -> Result<()> {
        let (func, node) = (&module[id], usage.node);
        let site = Site { func: id, node };
        if func.kind != BodyKind::Graph {
            return Err(refusal(func, node, "is in no graph").help("run the pass unsequence first"));
        }
        if op::without_ref(func.op(node)) == "Enter" {
            return Err(refusal(func, node, "takes it into a TensorFlow 1 loop")
                .help("run the pass raise-loops first"));
        }
        let mut reached = Vec::new();
        if let Some(targets) = links.get(&(site, usage.index())) {
            self.carriers.insert(site);
            reached.clone_from(targets);
        } else {
            let operand = if role == Role::Handle { "handle" } else { "flow_in" };
            let view = NodeView::new(&func[node], func.operands(node));
            let fits = view.is_some_and(|view| {
                view.has_operand(operand) && view.position(operand) == usage.index()
            });
            let op = match ArrayOp::named(func.op(node)) {
                Some(op) if fits => op,
                _ => return Err(refusal(func, node, "uses it as no list can be used")),
            };
            if role == Role::Handle {
                self.accesses.push((site, op, array));
            } else if row(func.op(node)).is(Trait::WritesArray) {
                reached.push((id, func.result(node, 0)));
            }
        }
        for value in reached {
            if *self.values.entry(value).or_insert((array, role)) != (array, role) {
                return Err(refusal(func, node, "may take one array or another"));
            }
        }
        Ok(())
    }

    /// Checks that whatever may become a handle or a flow is one, and that each op has both of one array.
    fn check_sources(&self, module: &Module, links: &Links) -> Result<()> {
        for (&(Site { func: id, node }, index), targets) in links {
            let is_traced = self.values.contains_key(&(id, module[id].operand(node, index)));
            if !is_traced && targets.iter().any(|target| self.values.contains_key(target)) {
                return Err(refusal(&module[id], node, "mixes it with another value"));
            }
        }
        for (id, func) in module.functions() {
            let has_flow = |op: &str| ArrayOp::named(op).is_some_and(|op| op != ArrayOp::Close);
            for node in func.nodes_where(has_flow) {
                let op = NodeView::of(func, node);
                let array = |name| self.values.get(&(id, op[name])).map(|&(array, _)| array);
                if array("handle") != array("flow_in") {
                    return Err(refusal(func, node, "takes a flow that is not its array's"));
                }
            }
        }
        Ok(())
    }
}

fn links(module: &Module) -> Links {
    let mut links = Links::default();
    let mut is_opaque = HashMap::<FuncId, bool>::default();
    for (id, func) in module.functions() {
        let mut link = |func, node, index, target| {
            links.entry((Site { func, node }, index)).or_default().push(target);
        };
        for node in func.nodes() {
            for index in 0..func.operands(node).len() {
                for result in effects::forwarded(func, Use::new(node, index)).unwrap_or_default() {
                    link(id, node, index, (id, func.result(node, result)));
                }
            }
        }
        for (node, call) in calls::calls_in(module, func) {
            for callee in &call.callees {
                *is_opaque.entry(callee.func).or_default() |= !call.kind.is_lined_up();
            }
            if !call.kind.is_lined_up() {
                continue;
            }
            for callee in &call.callees {
                let body = &module[callee.func];
                for index in callee.operands.clone() {
                    let Some(param) = callee.param_for(module, index) else { continue };
                    link(id, node, index, (callee.func, body.param(param)));
                }
                if !callee.returns {
                    continue;
                }
                let results = func.results(node).iter().take(body.returned().len());
                for (index, &result) in results.enumerate() {
                    link(callee.func, body.ret(), index, (id, result));
                    if call.kind == CallKind::Loop {
                        link(id, node, index, (id, result));
                    }
                }
            }
        }
    }
    // What such a function returns also goes where it cannot be followed.
    links.retain(|(site, _), _| {
        let func = &module[site.func];
        site.node != func.ret() || !(func.public || is_opaque.get(&site.func) == Some(&true))
    });
    links
}
