//! One node as a shape rule sees it.

use graphfrost_ir::{Attrs, DType, Node, Shape};

use super::Fact;

/// Why a rule gave no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Too little is known of the operands.
    Unknown,
    /// TensorFlow would reject them.
    Contradiction,
}

pub type Inferred<T> = Result<T, Stop>;

/// A condition that TensorFlow puts on the operands.
pub fn require(holds: bool) -> Inferred<()> {
    if holds { Ok(()) } else { Err(Stop::Contradiction) }
}

/// Says what the lack of a value means.
pub trait OrStop<T> {
    fn known(self) -> Inferred<T>;
    fn valid(self) -> Inferred<T>;
}

impl<T> OrStop<T> for Option<T> {
    fn known(self) -> Inferred<T> {
        self.ok_or(Stop::Unknown)
    }

    fn valid(self) -> Inferred<T> {
        self.ok_or(Stop::Contradiction)
    }
}

pub struct Site<'a> {
    pub node: &'a Node,
    pub operands: &'a [&'a Fact],
    pub results: usize,
    /// That of the first result.
    pub dtype: Option<DType>,
}

impl<'a> Site<'a> {
    pub fn op(&self) -> &'a str {
        &self.node.op
    }

    pub fn attrs(&self) -> &'a Attrs {
        &self.node.attrs
    }

    pub fn operand(&self, index: usize) -> Inferred<&'a Fact> {
        self.operands.get(index).copied().known()
    }

    pub fn shape(&self, index: usize) -> Inferred<Shape> {
        Ok(self.operand(index)?.shape.clone())
    }

    pub fn dims(&self, index: usize) -> Inferred<&'a [i64]> {
        self.operand(index)?.shape.dims().known()
    }

    /// The dimensions of an operand that must have `rank` of them.
    pub fn ranked(&self, index: usize, rank: usize) -> Inferred<Vec<i64>> {
        let shape = self.shape(index)?.refine(&Shape::of(vec![-1; rank])).valid()?;
        Ok(shape.dims().known()?.to_vec())
    }

    pub fn integers(&self, index: usize) -> Inferred<Vec<i64>> {
        self.operand(index)?.constant().and_then(|tensor| tensor.integers().ok()).known()
    }

    pub fn integer(&self, index: usize) -> Inferred<i64> {
        if let [only] = self.integers(index)?[..] { Ok(only) } else { Err(Stop::Unknown) }
    }

    /// The dimensions that an operand lists, none of which may be negative.
    pub fn sizes(&self, index: usize) -> Inferred<Vec<i64>> {
        require(
            self.operand(index)?.elements().into_iter().flatten().flatten().all(|size| size >= 0),
        )?;
        self.wanted_sizes(index)
    }

    /// The dimensions that an operand lists, with -1 for one that is unknown or left open.
    pub fn wanted_sizes(&self, index: usize) -> Inferred<Vec<i64>> {
        Ok(self.operand(index)?.as_shape().dims().known()?.to_vec())
    }

    pub fn list_attr(&self, key: &str) -> Vec<i64> {
        self.attrs().get(key).and_then(|list| list.as_ints()).unwrap_or_default()
    }
}
