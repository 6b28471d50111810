//! The forward walk that replaces a variable's reads and writes by its current value.
//!
//! It first gives each variable one stand-in handle, whatever aliases the nodes used. Regions are
//! walked where they stand, as deep as they nest; callees are left to the [`Lifter`]'s queue.

use graphfrost_base::{HashMap, IndexSet, Result};
use graphfrost_ir::{
    FuncId, Function, Module, Node, NodeId, Tensor, Type, Use, ValueId, op, signature, variable,
};
use graphfrost_ops::NodeView;

use super::calls::Lifter;
use crate::analysis::regions::{self, Regions};
use crate::analysis::resources::{FunctionResources, Resource};
use crate::state::conform;

/// A variable to lift.
#[derive(Clone)]
pub struct Variable {
    /// All the names that it goes by.
    pub resources: Vec<Resource>,
    pub ty: Type,
    /// What it holds at this point; `None` until a new variable is assigned.
    pub value: Option<ValueId>,
}

pub(super) struct LiftWalk<'a, 'm> {
    pub lifter: &'a mut Lifter<'m>,
    pub module: &'a mut Module,
    pub id: FuncId,
    pub facts: &'m FunctionResources,
    pub variables: &'a mut [Variable],
    by_resource: HashMap<Resource, usize>,
    stand_ins: NodeId,
}

impl<'a, 'm> LiftWalk<'a, 'm> {
    /// Lifts `variables` out of `scope`, a run of nodes of one block. The body's return may end it,
    /// and then stops returning their handles.
    pub fn run(
        lifter: &'a mut Lifter<'m>,
        module: &'a mut Module,
        (id, facts): (FuncId, &'m FunctionResources),
        scope: &[NodeId],
        variables: &'a mut [Variable],
    ) -> Result<()> {
        let by_resource = (variables.iter().enumerate())
            .flat_map(|(index, it)| it.resources.iter().map(move |name| (name.clone(), index)))
            .collect();
        let func = &mut module[id];
        let handles = variables.iter().map(|_| Type::UNKNOWN);
        let stand_ins = func.add_node(func.start(), Node::default(), &[], handles);
        let mut walk = Self { lifter, module, id, facts, variables, by_resource, stand_ins };
        for &node in scope {
            for user in regions::contents(walk.func(), node).into_iter().chain([node]) {
                walk.use_stand_ins(user);
            }
        }
        for &node in scope {
            walk.visit(node)?;
        }
        walk.func().remove_node(stand_ins);
        Ok(())
    }

    pub fn func(&mut self) -> &mut Function {
        &mut self.module[self.id]
    }

    /// The variable that one of the function's original values is a handle to.
    pub fn variable_of(&self, value: ValueId) -> Option<usize> {
        self.by_resource.get(self.facts.targets(value).first()?).copied()
    }

    /// For each operand that is a stand-in, its variable.
    pub fn passed(&self, node: NodeId) -> Vec<Option<usize>> {
        let func = &self.module[self.id];
        let variable =
            |&it| if func.producer(it) == self.stand_ins { func.port_index(it) } else { None };
        func.operands(node).iter().map(variable).collect()
    }

    pub fn current(&self, variable: usize) -> ValueId {
        self.variables[variable].value.expect("a new variable is assigned before all else")
    }

    /// The current value, with exactly the variable's type, to be an operand of `user`.
    pub fn carried(&mut self, variable: usize, user: NodeId) -> ValueId {
        let (value, ty) = (self.current(variable), self.variables[variable].ty.clone());
        conform(self.func(), value, &ty, user)
    }

    fn use_stand_ins(&mut self, node: NodeId) {
        for index in 0..self.func().operands(node).len() {
            let operand = self.func().operand(node, index);
            if let Some(variable) = self.variable_of(operand) {
                let stand_in = self.module[self.id].result(self.stand_ins, variable);
                self.func().set_operand(node, index, stand_in);
            }
        }
    }

    fn visit(&mut self, node: NodeId) -> Result<()> {
        let passed = self.passed(node);
        let func = &self.module[self.id];
        if let Some(kind) = regions::kind(func, node) {
            return self.visit_regions(node, kind);
        } else if func.op(node) == variable::HANDLE_OP {
            if self.variable_of(func.result(node, 0)).is_some() && func.is_unused(node) {
                self.func().remove_node(node);
            }
        } else if let Some(&variable) = passed.iter().flatten().next() {
            match self.facts.calls.get(&node) {
                Some(call) => self.visit_call(node, call, &passed)?,
                None => self.visit_user(node, variable, &passed),
            }
        }
        Ok(())
    }

    fn visit_user(&mut self, node: NodeId, variable: usize, passed: &[Option<usize>]) {
        let (func, variable) = (&mut self.module[self.id], &mut self.variables[variable]);
        let is_kept = |index: usize| passed[index].is_none();
        match (func.op(node), variable.value) {
            ("AssignVariableOp", _) => {
                variable.value = Some(NodeView::of(func, node)["value"]);
                func.remove_node(node);
            }
            ("ReadVariableOp", Some(mut value)) => {
                let result = func.result(node, 0);
                // TensorFlow's ops take any compatible type, but MLIR's own do not.
                let is_exact = |&Use { node, .. }: &Use| {
                    func.op(node) == op::FUNC_CALL || node == func.terminator(func.block_of(node))
                };
                if func.uses(result).iter().any(is_exact) || func.ty(value).dtype.is_none() {
                    value = conform(func, value, &func.ty(result).clone(), node);
                }
                func.replace_node_keeping_order(node, &[value]);
            }
            ("VarIsInitializedOp", _) => func.make_constant(node, Tensor::scalar(true)),
            _ if node == func.ret() => func.retain_outputs(is_kept),
            ("IdentityN", _) if passed.contains(&None) => {
                func.retain_operands(node, is_kept);
                func.retain_results(node, is_kept);
                signature::derive_attrs(func, node);
            }
            _ => func.remove_node(node),
        }
    }

    fn visit_regions(&mut self, node: NodeId, kind: Regions) -> Result<()> {
        // What has no value yet is local to a region.
        let (written, local): (Vec<_>, Vec<_>) = self
            .written_within(node)
            .into_iter()
            .partition(|&it| self.variables[it].value.is_some());
        let before: Vec<_> = written.iter().map(|&it| self.variables[it].value).collect();
        let results = self.func().results(node).to_vec();
        let kept: Vec<_> = results.iter().map(|&it| self.variable_of(it).is_none()).collect();
        let is_kept = |index: usize| kept[index];
        if kind == Regions::Loop {
            self.func().retain_operands(node, is_kept);
            for &variable in &written {
                let value = self.carried(variable, node);
                self.func().push_operand(node, value);
            }
        }
        for (index, region) in self.func().regions(node).to_vec().into_iter().enumerate() {
            let func = &mut self.module[self.id];
            let terminator = func.terminator(region);
            let is_condition = kind == Regions::Loop && index == 0;
            func.retain_operands(terminator, |at| if is_condition { at == 0 } else { kept[at] });
            func.retain_block_params(region, is_kept);
            for (&variable, &value) in written.iter().zip(&before) {
                let variable = &mut self.variables[variable];
                variable.value = value;
                if kind == Regions::Loop {
                    let param = func.push_block_param(region, variable.ty.clone());
                    variable.value = Some(func.result(param, 0));
                }
            }
            for inner in func.block_nodes(region).collect::<Vec<_>>() {
                self.visit(inner)?;
            }
            if !is_condition {
                for &variable in &written {
                    let value = self.carried(variable, terminator);
                    self.func().push_operand(terminator, value);
                }
            }
        }
        let func = &mut self.module[self.id];
        func.retain_results(node, is_kept);
        for variable in local {
            self.variables[variable].value = None;
        }
        for variable in written {
            let variable = &mut self.variables[variable];
            variable.value = Some(func.push_result(node, variable.ty.clone()));
        }
        Ok(())
    }

    /// The variables that a node's regions may write, in order of first use.
    fn written_within(&self, node: NodeId) -> Vec<usize> {
        let func = &self.module[self.id];
        let (mut used, mut written) = (IndexSet::default(), IndexSet::default());
        for inner in regions::contents(func, node) {
            for (index, variable) in self.passed(inner).into_iter().enumerate() {
                let Some(variable) = variable else { continue };
                used.insert(variable);
                let writes = match self.facts.calls.get(&inner) {
                    Some(call) => self.lifter.usage(call, index).written,
                    None => func.op(inner) == "AssignVariableOp",
                };
                if writes {
                    written.insert(variable);
                }
            }
        }
        used.into_iter().filter(|variable| written.contains(variable)).collect()
    }
}
