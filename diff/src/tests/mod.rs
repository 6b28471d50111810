//! Tests on IR built in code.

mod cases;
mod properties;
mod sketch;
mod weights;

use graphfrost_ir::Module;

use crate::{ChangeKind, CompareOptions, Comparison, Program, Report};

fn compare_with(a: &Module, b: &Module, options: CompareOptions) -> Report {
    let mut comparison = Comparison::new(["a".into(), "b".into()], options);
    comparison.programs([Program::whole(a), Program::whole(b)]).unwrap();
    comparison.finish().unwrap()
}

fn compare(a: &Module, b: &Module) -> Report {
    compare_with(a, b, CompareOptions::default())
}

/// The kind and name of every entry, in all sections.
fn entries(report: &Report) -> Vec<(ChangeKind, &str)> {
    let all = report.sections().into_iter().flat_map(|(_, entries)| entries);
    all.map(|entry| (entry.kind, entry.name())).collect()
}
