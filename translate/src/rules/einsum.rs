//! `Einsum`, with its equation respelled so that every axis has a lower-case letter.

use graphfrost_base::{HashMap, IndexSet, Result, err};
use graphfrost_portable::Size::{Dynamic, Known};
use graphfrost_portable::{Builder, Size, Value};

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
        spelled.push((x, spell(&kept, &mut seen)?));
    }
    let output = spell(&output, &mut seen)?;
    // Runtimes sum such an axis as doubles.
    let is_lone = |letter| spelled.iter().filter(|(_, term)| term.contains(letter)).count() == 1;
    let mut letters = spelled.iter().flat_map(|(_, term)| term.chars());
    let sums_alone = letters.any(|letter| is_lone(letter) && !output.contains(letter));
    let is_inexact = sums_alone && b.dtype(op.first()).is_integer();
    require(!is_inexact, "it sums integers along an axis that only one operand has")?;
    b.einsum(&spelled, &output)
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
            let len = match (*lens.get(&label).unwrap_or(&size), size) {
                (len, Known(1)) | (Known(1), len) => len,
                (len @ Dynamic(_), Dynamic(_)) if len != size => {
                    Dynamic(b.equal(len, 1.0).and_then(|is_one| b.select(is_one, size, len))?)
                }
                (len, size) => b.agreed(len, size)?,
            };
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

fn spell(labels: &[AxisLabel], seen: &mut IndexSet<AxisLabel>) -> Result<String> {
    let numbers = Vec::from_iter(labels.iter().map(|&label| seen.insert_full(label).0));
    require(seen.len() <= 26, "it has more than 26 axes")?;
    Ok(numbers.into_iter().map(|number| char::from(b'a' + number as u8)).collect())
}
