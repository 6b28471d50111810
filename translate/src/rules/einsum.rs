//! `Einsum`, with its equation respelled so that every axis has a lower-case letter.

use graphfrost_base::{IndexSet, Result, err};
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Value};

use crate::node::{TfNode, require};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum AxisLabel {
    Letter(char),
    /// An axis under the ellipsis, counted from the end of those, since they broadcast.
    Unnamed(usize),
}

pub fn einsum(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let malformed = || err!(Invalid, "its equation does not fit its operands");
    let (inputs, output) = op.str("equation")?.split_once("->").ok_or_else(malformed)?;
    if inputs.split(',').count() != op.list("inputs").len() {
        return Err(malformed());
    }
    let (mut seen, mut terms, mut most_unnamed) = (IndexSet::default(), Vec::new(), 0);
    for (term, &x) in inputs.split(',').zip(op.list("inputs")) {
        let unnamed = b.rank(x).checked_sub(labels(term, 0).len()).ok_or_else(malformed)?;
        let labels = labels(term, unnamed);
        if labels.len() != b.rank(x) {
            return Err(malformed());
        }
        most_unnamed = most_unnamed.max(unnamed);
        terms.push((x, labels));
    }
    let mut spelled = Vec::new();
    for (index, (x, labels)) in terms.iter().enumerate() {
        // An unnamed axis of length 1 is stretched, which is to say that the term lacks it.
        let is_stretched = |label: &AxisLabel, size| {
            let is_longer = |(other, (y, theirs)): (usize, &(Value, Vec<AxisLabel>))| {
                let at = theirs.iter().position(|it| it == label);
                other != index && at.is_some_and(|at| b.sizes(*y)[at] != Known(1))
            };
            matches!(label, AxisLabel::Unnamed(_))
                && size == Known(1)
                && terms.iter().enumerate().any(is_longer)
        };
        let axes = labels.iter().copied().zip(b.sizes(*x));
        let (labels, sizes): (Vec<_>, Vec<_>) =
            axes.filter(|(it, size)| !is_stretched(it, *size)).unzip();
        spelled.push((b.reshape(*x, &sizes)?, spell(&labels, &mut seen)?));
    }
    b.einsum(&spelled, &spell(&labels(output, most_unnamed), &mut seen)?)
}

fn labels(term: &str, unnamed: usize) -> Vec<AxisLabel> {
    let letters = |text: &str| Vec::from_iter(text.chars().map(AxisLabel::Letter));
    match term.split_once("...") {
        Some((before, after)) => {
            let middle = (0..unnamed).rev().map(AxisLabel::Unnamed).collect();
            [letters(before), middle, letters(after)].concat()
        }
        None => letters(term),
    }
}

fn spell(labels: &[AxisLabel], seen: &mut IndexSet<AxisLabel>) -> Result<String> {
    let numbers = Vec::from_iter(labels.iter().map(|&label| seen.insert_full(label).0));
    require(seen.len() <= 26, "it has more than 26 axes")?;
    Ok(numbers.into_iter().map(|number| char::from(b'a' + number as u8)).collect())
}
