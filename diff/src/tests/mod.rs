//! Tests on IR built in code.

mod cases;
mod properties;
mod sketch;
mod weights;

use graphfrost_ir::Module;

use crate::{Comparison, Kind, Options, Program, Report};

fn compare_with(a: &Module, b: &Module, options: Options) -> Report {
    let mut comparison = Comparison::new(["a".into(), "b".into()], options);
    comparison.programs([Program::whole(a), Program::whole(b)]).unwrap();
    comparison.finish().unwrap()
}

fn compare(a: &Module, b: &Module) -> Report {
    compare_with(a, b, Options::default())
}

/// The kind and name of every entry, in all sections.
fn entries(report: &Report) -> Vec<(Kind, &str)> {
    let all = report.sections().into_iter().flat_map(|(_, entries)| entries);
    all.map(|entry| (entry.kind, entry.name())).collect()
}
