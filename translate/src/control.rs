//! Calls and branches.

use graphfrost_base::{Result, err, limits};
use graphfrost_ir::calls::{Call, CallKind};
use graphfrost_ir::{BlockId, DType, FuncId, Function, Module, NodeId, order};
use graphfrost_portable::{Region, Size, Value};

use crate::loops::{Loop, zeros_like_list};
use crate::node::require;
use crate::walk::{Translated, Translator};

/// The code that a node may run.
#[derive(Clone, Copy)]
pub(crate) enum Code {
    Function(FuncId),
    /// A region with no parameters, as the pass `sequence` makes of a TensorFlow 1 cond.
    Block(BlockId),
}

pub(crate) enum Form {
    Call(FuncId),
    /// The first runs if the condition holds.
    If([Code; 2]),
    /// The last runs for any index that names no other.
    Case(Vec<Code>),
    While {
        condition: FuncId,
        body: FuncId,
    },
}

impl Form {
    pub fn of(module: &Module, func: &Function, node: NodeId) -> Option<Self> {
        if let ("IfRegion", &[then, otherwise]) = (func.op(node), func.regions(node)) {
            return Some(Self::If([then, otherwise].map(Code::Block)));
        }
        let Call { kind, callees } = Call::of(module, func, node)?;
        let callees = Vec::from_iter(callees.iter().map(|callee| callee.func));
        match (kind, &callees[..]) {
            (CallKind::Plain, &[callee]) => Some(Self::Call(callee)),
            (CallKind::Branch, &[then, otherwise]) if func.op(node).ends_with("If") => {
                Some(Self::If([then, otherwise].map(Code::Function)))
            }
            (CallKind::Branch, _) => {
                Some(Self::Case(callees.into_iter().map(Code::Function).collect()))
            }
            (CallKind::Loop, &[condition, body]) => Some(Self::While { condition, body }),
            _ => None,
        }
    }
}

/// The results of some code, or `None` if it has a gap.
pub(crate) type Results = Result<Option<Vec<Value>>>;

impl Translator<'_> {
    pub(crate) fn control(
        &mut self,
        id: FuncId,
        node: NodeId,
        form: Form,
        operands: &[Value],
        values: &mut Translated,
    ) -> Results {
        let depth = if let Form::Case(branches) = &form { branches.len() } else { 1 };
        if self.depth + depth > limits::NESTING {
            return Err(err!(Limit, "its branches and loops nest too deep"));
        }
        self.depth += depth;
        let results = match form {
            Form::Call(callee) => self.call(callee, operands),
            Form::While { condition, body } => {
                self.repeat(Loop { site: (id, node), condition, body }, operands)
            }
            Form::If(branches) => self
                .truth(operands[0])
                .and_then(|holds| self.choose(id, &[holds], &branches, &operands[1..], values)),
            Form::Case(branches) => (0..branches.len() - 1)
                .map(|index| self.builder.equal(operands[0], index as f64))
                .collect::<Result<Vec<_>>>()
                .and_then(|tests| self.choose(id, &tests, &branches, &operands[1..], values)),
        };
        self.depth -= depth;
        results
    }

    pub(crate) fn call(&mut self, callee: FuncId, arguments: &[Value]) -> Results {
        let nodes = order::of_body(&self.module[callee])?;
        Ok(self.run_nodes(callee, &nodes, arguments)?.into_iter().collect())
    }

    /// Each result of a function, if these of its nodes give it.
    pub(crate) fn run_nodes(
        &mut self,
        callee: FuncId,
        nodes: &[NodeId],
        arguments: &[Value],
    ) -> Result<Vec<Option<Value>>> {
        let (func, mut values) = (&self.module[callee], Translated::default());
        for (index, &argument) in arguments.iter().enumerate() {
            values[func.param(index)] = Some(argument);
        }
        let origin = self.builder.origin.clone();
        self.nodes(callee, nodes, &mut values)?;
        self.builder.origin = origin;
        Ok(func.returned().iter().map(|&result| values[result]).collect())
    }

    fn run(
        &mut self,
        id: FuncId,
        code: Code,
        arguments: &[Value],
        values: &mut Translated,
    ) -> Results {
        let (func, origin) = (&self.module[id], self.builder.origin.clone());
        let block = match code {
            Code::Function(callee) => return self.call(callee, arguments),
            Code::Block(block) => block,
        };
        self.nodes(id, &Vec::from_iter(func.block_nodes(block)), values)?;
        self.builder.origin = origin;
        Ok(func.operands(func.terminator(block)).iter().map(|&result| values[result]).collect())
    }

    pub(crate) fn truth(&mut self, condition: Value) -> Result<Value> {
        require(self.builder.rank(condition) == 0, "its condition is no scalar")?;
        self.builder.cast(condition, DType::BOOL)
    }

    /// Builds a region, and closes it whether or not that succeeds.
    pub(crate) fn region(
        &mut self,
        params: &[(DType, Vec<Option<Size>>)],
        build: impl FnOnce(&mut Self, &[Value]) -> Results,
    ) -> Result<Option<Region>> {
        let params = self.builder.open_region(params);
        let results = build(self, &params);
        let region = self.builder.close_region(Vec::new());
        Ok(results?.map(|results| Region { results, ..region }))
    }

    /// Gives each list that one branch leaves unset the items that the other sets in it, as zeros.
    fn shape_lists(&mut self, region: &mut Region, other: &Region) -> Result<()> {
        let b = &mut self.builder;
        for (index, &filled) in other.results.iter().enumerate() {
            let list = region.results[index];
            if b.is_unset_list(list) && !b.is_unset_list(filled) {
                let len = b.hoisted(b.sizes(list)[0], region, &[])?;
                region.results[index] = zeros_like_list(b, len, filled, other, &[])?;
            }
        }
        Ok(())
    }

    /// Runs the first of `branches` whose test holds, or else the last, which has none.
    fn choose(
        &mut self,
        id: FuncId,
        tests: &[Value],
        branches: &[Code],
        arguments: &[Value],
        values: &mut Translated,
    ) -> Results {
        let Some((&test, later)) = tests.split_first() else {
            return self.run(id, branches[0], arguments, values);
        };
        if let Some(holds) = self.builder.number_in(test) {
            let (tests, branches) =
                if holds == 1.0 { (&[][..], branches) } else { (later, &branches[1..]) };
            return self.choose(id, tests, branches, arguments, values);
        }
        let was_in_branch = std::mem::replace(&mut self.is_in_branch, true);
        let then = self.region(&[], |this, _| this.run(id, branches[0], arguments, values));
        let otherwise =
            self.region(&[], |this, _| this.choose(id, later, &branches[1..], arguments, values));
        self.is_in_branch = was_in_branch;
        let (Some(mut then), Some(mut otherwise)) = (then?, otherwise?) else { return Ok(None) };
        self.shape_lists(&mut then, &otherwise)?;
        self.shape_lists(&mut otherwise, &then)?;
        self.builder.branch(test, then, otherwise).map(Some)
    }
}
