//! Sums of products over labelled axes, as transposes around one product of matrices.

use graphfrost_base::{Result, err};

use super::{Builder, require};
use crate::{Combine, Size, Value};

/// A tensor with a label for each axis. Axes with one label have one length.
type Term = (Value, Vec<usize>);

impl Builder {
    /// The product of one or two terms, summed over the labels that `output` lacks.
    pub fn einsum(&mut self, terms: &[Term], output: &[usize]) -> Result<Value> {
        let (x, labels) = match terms {
            [only] => self.simplified(only, output)?,
            [left, right] => {
                let left = self.simplified(left, &[output, &right.1].concat())?;
                let right = self.simplified(right, &[output, &left.1].concat())?;
                self.contract(&left, &right, output)?
            }
            _ => return Err(err!(Invalid, "it needs one or two operands")),
        };
        require(labels.len() == output.len(), "its result repeats an axis, or has one of its own")?;
        self.ordered(&(x, labels), output)
    }

    /// The term with each label once, and only those that are `needed`.
    fn simplified(&mut self, term: &Term, needed: &[usize]) -> Result<Term> {
        let (mut x, mut labels) = term.clone();
        while let Some([first, second]) = repeated(&labels) {
            let others = (0..labels.len()).filter(|&axis| axis != first && axis != second);
            let order = Vec::from_iter(others.chain([first, second]));
            labels = order[..order.len() - 1].iter().map(|&axis| labels[axis]).collect();
            x = self.transpose(x, &order).and_then(|matrices| self.diagonal(matrices))?;
        }
        let summed = Vec::from_iter((0..labels.len()).filter(|&it| !needed.contains(&labels[it])));
        labels.retain(|label| needed.contains(label));
        Ok((self.reduce(Combine::Sum, x, &summed, false)?, labels))
    }

    /// The main diagonal of each of a batch of matrices.
    pub fn diagonal(&mut self, x: Value) -> Result<Value> {
        let [ref batch @ .., rows, columns] = self.sizes(x)[..] else {
            return Err(err!(Invalid, "it needs matrices"));
        };
        let (len, step) = (self.smaller(rows, columns), self.plus(columns, 1));
        let sizes = [batch, &[self.times(rows, columns)]].concat();
        let (flat, steps) = (self.reshape(x, &sizes)?, self.iota(len));
        self.mul(steps, step).and_then(|places| self.gather(flat, places, batch.len()))
    }

    fn contract(&mut self, left: &Term, right: &Term, output: &[usize]) -> Result<Term> {
        let (shared, rows): (Vec<usize>, Vec<_>) =
            left.1.iter().partition(|it| right.1.contains(it));
        let (batch, inner): (Vec<usize>, Vec<_>) =
            shared.iter().partition(|it| output.contains(it));
        let columns = Vec::from_iter(right.1.iter().copied().filter(|it| !shared.contains(it)));
        let sizes =
            [lens(self, left, &batch), lens(self, left, &rows), lens(self, right, &columns)];

        // Against one matrix the rows need not be joined, and so keep their unknown sizes apart.
        let keeps_rows = batch.is_empty() && !rows.is_empty();
        let x = if keeps_rows {
            self.grouped(left, &rows, &[&inner])?
        } else {
            self.grouped(left, &batch, &[&rows, &inner])?
        };
        let y = self.grouped(right, &batch, &[&inner, &columns])?;
        let product = self.matmul(x, y)?;
        Ok((self.reshape(product, &sizes.concat())?, [batch, rows, columns].concat()))
    }

    /// The term with an axis for each of `leading`, and then one for each group of labels.
    fn grouped(&mut self, term: &Term, leading: &[usize], groups: &[&[usize]]) -> Result<Value> {
        let mut sizes = lens(self, term, leading);
        for group in groups {
            sizes.push(self.product(&lens(self, term, group)));
        }
        let x = self.ordered(term, &[leading, &groups.concat()].concat())?;
        self.reshape(x, &sizes)
    }

    fn ordered(&mut self, term: &Term, labels: &[usize]) -> Result<Value> {
        self.transpose(term.0, &axes_of(term, labels))
    }
}

fn axes_of((_, own): &Term, labels: &[usize]) -> Vec<usize> {
    labels.iter().filter_map(|label| own.iter().position(|it| it == label)).collect()
}

fn lens(b: &Builder, term: &Term, labels: &[usize]) -> Vec<Size> {
    axes_of(term, labels).into_iter().map(|axis| b.ty(term.0).sizes[axis]).collect()
}

/// Two axes that have one label.
fn repeated(labels: &[usize]) -> Option<[usize; 2]> {
    let earlier = |axis: usize| labels[..axis].iter().position(|&label| label == labels[axis]);
    (0..labels.len()).find_map(|axis| Some([earlier(axis)?, axis]))
}
