//! What the `%names` in sight stand for.

use graphfrost_base::{HashMap, Result, count, err};
use graphfrost_ir::{Function, NodeId, ValueId};
use smallvec::SmallVec;

use crate::syntax::{MlirOp, MlirParser, Operand};

#[derive(Clone, Copy)]
pub enum Bound {
    Value(ValueId),
    Control(NodeId),
    /// What ties a `NextIteration.Sink` to its source.
    Token(NodeId),
}

pub struct ValueScope<'p, 's> {
    parser: &'p MlirParser<'s>,
    bound: HashMap<&'s str, SmallVec<[Bound; 1]>>,
    /// In order of definition, so that a region's names can be dropped at its end.
    names: Vec<&'s str>,
}

impl<'p, 's> ValueScope<'p, 's> {
    pub fn new(parser: &'p MlirParser<'s>) -> Self {
        Self { parser, bound: HashMap::default(), names: Vec::new() }
    }

    pub fn open(&self) -> usize {
        self.names.len()
    }

    /// Forgets the names defined since [`Self::open`] gave `mark`.
    pub fn close(&mut self, mark: usize) {
        for name in self.names.drain(mark..) {
            self.bound.remove(name);
        }
    }

    pub fn define(&mut self, name: &'s str, at: usize, bound: &[Bound]) -> Result<()> {
        if self.bound.insert(name, bound.into()).is_some() {
            return Err(self.parser.blame(at, err!(Invalid, "redefinition of the value {name}")));
        }
        self.names.push(name);
        Ok(())
    }

    /// Gives `results` the names that `op` has for them, if it names any.
    pub fn define_results(&mut self, op: &MlirOp<'s>, mut results: &[Bound]) -> Result<()> {
        let named = op.results.iter().fold(0usize, |sum, (_, len)| sum.saturating_add(*len));
        if named != results.len() && !op.results.is_empty() {
            let error =
                err!(Invalid, "this op has {}, but names {named}", count(results.len(), "result"));
            return Err(self.parser.blame(op.at, error));
        }
        for &(name, len) in &op.results {
            let (group, rest) = results.split_at(len);
            self.define(name, op.at, group)?;
            results = rest;
        }
        Ok(())
    }

    pub fn find(&self, func: &Function, operand: &Operand<'s>) -> Result<Bound> {
        let Operand { at, name, index, ty: stated } = operand;
        let error = match (self.bound.get(name).map(|group| group.get(*index)), stated) {
            (None, _) => err!(Invalid, "the value {name} is not defined before this use"),
            (Some(None), _) => err!(Invalid, "{name} has no result {index}"),
            (Some(Some(&Bound::Value(value))), Some(stated)) if stated != func.ty(value) => {
                let [actual, stated] = [func.ty(value), stated].map(crate::print::type_text);
                err!(Invalid, "{name} is a {actual}, but is used as a {stated}")
            }
            (Some(Some(&bound)), _) => return Ok(bound),
        };
        Err(self.parser.blame(*at, error))
    }

    /// Operands that must all be tensors.
    pub fn values(&self, func: &Function, operands: &[Operand<'s>]) -> Result<Vec<ValueId>> {
        let value = |operand| match self.find(func, operand)? {
            Bound::Value(value) => Ok(value),
            _ => Err(self.misplaced(operand)),
        };
        operands.iter().map(value).collect()
    }

    /// The tensors among `operands`, and the nodes that the others wait for.
    pub fn inputs(
        &self,
        func: &Function,
        operands: &[Operand<'s>],
    ) -> Result<(Vec<ValueId>, Vec<NodeId>)> {
        let (mut values, mut controls) = (Vec::new(), Vec::new());
        for operand in operands {
            match self.find(func, operand)? {
                Bound::Value(value) => values.push(value),
                Bound::Control(node) => controls.push(node),
                Bound::Token(_) => return Err(self.misplaced(operand)),
            }
        }
        Ok((values, controls))
    }

    fn misplaced(&self, operand: &Operand<'s>) -> graphfrost_base::Error {
        let error = err!(Invalid, "{} is a token, which cannot be used here", operand.name);
        self.parser.blame(operand.at, error)
    }
}
