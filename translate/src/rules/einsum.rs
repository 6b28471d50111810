//! `Einsum`: its equation, and the broadcasting under its ellipsis.

use graphfrost_base::{HashMap, IndexSet, Result, err};
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Size, Value};

use crate::node::TfNode;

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
    let (output, lens) = (labels(output, most_unnamed), unnamed_lens(b, &terms)?);
    let mut spelled = Vec::new();
    for (x, labels) in &terms {
        // An axis that is known to be stretched is left out. One that may be is stretched here.
        let (mut kept, mut sizes, mut stretched) = (Vec::new(), Vec::new(), Vec::new());
        for (&label, size) in labels.iter().zip(b.sizes(*x)) {
            let len = lens.get(&label).copied().unwrap_or(size);
            if size != Known(1) || len == Known(1) {
                kept.push(label);
                sizes.push(size);
                stretched.push(len);
            }
        }
        let x = b.reshape(*x, &sizes).and_then(|x| b.broadcast(x, &stretched))?;
        spelled.push((x, numbered(&kept, &mut seen)));
    }
    b.einsum(&spelled, &numbered(&output, &mut seen))
}

/// The length to which each unnamed axis is broadcast.
fn unnamed_lens(
    b: &mut Builder,
    terms: &[(Value, Vec<AxisLabel>)],
) -> Result<HashMap<AxisLabel, Size>> {
    let mut lens = HashMap::default();
    for (x, labels) in terms {
        for (&label, size) in labels.iter().zip(b.sizes(*x)) {
            if let AxisLabel::Letter(_) = label {
                continue;
            }
            let len = b.stretched(*lens.get(&label).unwrap_or(&size), size)?;
            lens.insert(label, len);
        }
    }
    Ok(lens)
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

fn numbered(labels: &[AxisLabel], seen: &mut IndexSet<AxisLabel>) -> Vec<usize> {
    labels.iter().map(|&label| seen.insert_full(label).0).collect()
}
