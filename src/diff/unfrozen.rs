//! The form in which all that is not frozen is compared: one graph with its variables in place and,
//! if both sides allow, its calls inlined.

use graphfrost_diff::{Interface, Program, SignatureKind, Values, on_both};
use graphfrost_ir::loaded::Signature;
use graphfrost_ir::names::NodesByName;
use graphfrost_ir::{
    Builder, Function, Module, Naming, Node, NodeId, Port, calls, names, op, order, verify,
};
use graphfrost_ops::{Trait, row};
use graphfrost_passes::Context;
use graphfrost_passes::analysis::effects::{self, Impact, Impacts};
use graphfrost_passes::graph::{inline, remove_scaffolding};

use super::gradients;

#[derive(Clone)]
pub struct Unfrozen {
    pub module: Module,
    pub signatures: Vec<Signature>,
    pub init_ops: Vec<String>,
}

impl Unfrozen {
    pub fn pair(sides: [Self; 2]) -> [Self; 2] {
        match on_both(sides.clone(), Self::inlined) {
            [Some(a), Some(b)] => [a, b],
            _ => sides,
        }
    }

    pub fn program<'a>(&'a self, kind: SignatureKind, values: &'a dyn Values) -> Program<'a> {
        let Self { module, signatures, init_ops } = self;
        Program {
            module,
            interface: Interface::Signatures { signatures, init_ops, kind },
            values: Some(values),
        }
    }

    /// Puts the nodes that do something in place of the init ops, which mostly just wait for them.
    /// Those that restore or set variables and tables are left out unless `counts_state`.
    pub fn unwrap_init_ops(&mut self, counts_state: bool) {
        let (Some(id), Ok(impacts)) = (self.module.graph, Impacts::of(&self.module)) else {
            return;
        };
        let graph = &self.module[id];
        let by_name = NodesByName::of(graph);
        let Some(roots) =
            self.init_ops.iter().map(|name| by_name.get(graph, name)).collect::<Option<Vec<_>>>()
        else {
            return;
        };
        let run = order::ancestors(graph, roots);
        let uses_state = |node| {
            row(graph.op(node)).is(Trait::Restores)
                || graph.operands(node).iter().any(|&operand| effects::is_resource(graph, operand))
        };
        let acts = |&node: &NodeId| {
            run[node]
                && (counts_state || !uses_state(node))
                && (impacts.node(&self.module, graph, node) >= Impact::Signals
                    || graph.results(node).is_empty() && !graph.operands(node).is_empty())
        };
        self.init_ops =
            graph.nodes().filter(acts).map(|node| graph[node].name.to_string()).collect();
    }

    /// Only what the signatures and init ops need, with its calls inlined; `None` if that cannot be done.
    pub fn inlined(mut self) -> Option<Self> {
        let module = &mut self.module;
        let ends = self
            .signatures
            .iter_mut()
            .flat_map(|each| each.inputs.iter_mut().chain(&mut each.outputs));
        let roots = pin(module, ends.map(|end| &mut end.tensor), &mut self.init_ops)?;
        if module.functions().any(|(_, func)| func.attrs.contains(gradients::KEY)) {
            return None;
        }
        keep_only(module, roots);
        verify::check(module).ok()?;
        for pass in [inline::PASS, remove_scaffolding::PASS] {
            pass.run(module, &mut Context::default()).ok()?;
        }
        let graph = module.graph?;
        names::assign(&mut module[graph]);
        Some(self)
    }
}

/// Points each name at a new node below it, since a call's own name goes when it is inlined.
/// Returns the nodes that the names then stand for.
fn pin<'a>(
    module: &mut Module,
    tensors: impl Iterator<Item = &'a mut String>,
    init_ops: &'a mut [String],
) -> Option<Vec<NodeId>> {
    let graph = module.graph?;
    let func = &mut module[graph];
    let nodes = NodesByName::of(func);
    let mut serial = 0..;
    let mut named = |func: &Function, op| {
        let fresh = serial.by_ref().map(|serial| format!("{op}_{serial}"));
        let name = fresh.into_iter().find(|name| nodes.get(func, name).is_none());
        Node::new(op).named(name.unwrap_or_default(), Naming::Interface)
    };
    let mut pins = Vec::new();
    let names =
        tensors.map(|name| (name, true)).chain(init_ops.iter_mut().map(|name| (name, false)));
    for (name, is_tensor) in names {
        let (node, port) = nodes.outlet(func, name)?;
        let pin = if op::is_placeholder(func.op(node)) {
            node
        } else if is_tensor && !func.results(node).is_empty() {
            let (value, pin) =
                (func.find_result(node, &Port::Index(port))?, named(func, "Identity"));
            Builder::new(func, func.end(), Node::default()).add(pin, &[value])
        } else {
            let pin = named(func, "NoOp");
            let pin = func.add_node(func.end(), pin, &[], []);
            func.add_control(pin, node);
            pin
        };
        *name = func[pin].name.to_string();
        pins.push(pin);
    }
    Some(pins)
}

/// Removes the nodes and functions that `roots` do not need.
fn keep_only(module: &mut Module, roots: Vec<NodeId>) {
    let id = module.graph_id();
    let graph = &mut module[id];
    let needed = order::ancestors(graph, roots);
    graph.remove_nodes(&Vec::from_iter(graph.nodes().filter(|&node| !needed[node])));
    let is_called = calls::reachable(module, [id]);
    for unused in module.function_ids().into_iter().filter(|&id| !is_called[id]) {
        module.remove_function(unused);
    }
}
