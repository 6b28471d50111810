//! Holds the rows to TensorFlow's own table of ops.

use graphfrost_base::HashSet;
use graphfrost_ir::{DType, op};
use graphfrost_proto::ops;
use graphfrost_proto::tf::OpDef;

use crate::{Effect, Row, Trait, all_rows, row};

/// Ops that TensorFlow has dropped, and that old files may still hold.
const RETIRED: [&str; 2] = ["Rpc", "TryRpc"];

fn defined() -> impl Iterator<Item = (&'static OpDef, &'static Row)> {
    ops::names().filter_map(ops::builtin).map(|def| (def, row(&def.name)))
}

#[test]
fn each_op_has_one_row_and_is_in_the_op_table() {
    let mut seen = HashSet::default();
    for name in all_rows().flat_map(Row::names) {
        assert!(seen.insert(name), "{name} has two rows");
        assert_eq!(ops::builtin(name).is_none(), RETIRED.contains(&name), "{name}");
    }
    for name in all_rows().flat_map(|row| row.filled_by.split_whitespace()) {
        assert!(ops::builtin(name).is_some(), "{name}");
    }
}

#[test]
fn ranks_name_operands_of_their_ops() {
    for (def, row) in defined() {
        for (name, _) in row.ranks {
            assert!(def.input_arg.iter().any(|arg| arg.name == *name), "{} lacks {name}", def.name);
        }
    }
}

#[test]
fn an_op_with_an_effect_takes_a_handle_or_a_ref() {
    for (def, row) in defined().filter(|(_, row)| row.effect != Effect::Unknown) {
        let first = &def.input_arg[0];
        assert!(first.is_ref || first.r#type == DType::RESOURCE.to_proto(), "{}", def.name);
        assert!(!(first.is_ref && row.is(Trait::TakesVariable)), "{}", def.name);
    }
}

/// Fails when a new op table brings such an op.
#[test]
fn each_op_of_a_family_that_matters_for_safety_has_its_trait() {
    for (def, row) in defined() {
        let name = def.name.as_str();
        assert_eq!(
            row.is(Trait::CallsPython),
            def.attr.iter().any(|it| it.name == "token"),
            "{name}"
        );
        let steers = row.passing.is_some() && op::is_v1_control_flow(name);
        assert_eq!(row.is(Trait::Steers), steers, "{name}");
        assert!(!name.starts_with("Inplace") || row.is(Trait::ChangesInPlace), "{name}");
        assert!(!name.starts_with("Anonymous") || row.is(Trait::MakesNewResource), "{name}");
    }
}

/// Fails when a new op table brings such an op.
#[test]
fn each_op_that_takes_a_path_an_address_or_a_module_reaches_outside() {
    let words = ["file", "path", "dir", "url", "uri", "address", "module", "graph", "_source"];
    for (def, row) in defined() {
        let inputs = def.input_arg.iter().filter(|arg| arg.r#type == DType::STRING.to_proto());
        let attrs = def
            .attr
            .iter()
            .filter(|it| it.r#type.contains("string") && it.allowed_values.is_none());
        let mut names = inputs.map(|arg| &arg.name).chain(attrs.map(|attr| &attr.name));
        if let Some(name) = names.find(|name| words.iter().any(|word| name.contains(word))) {
            assert!(!row.outside.is_empty(), "{} takes {name}", def.name);
        }
    }
}

#[test]
fn each_version_of_an_op_reaches_as_far_as_the_others() {
    for (def, own) in defined().filter(|(def, _)| def.name != "DebugNumericSummaryV2") {
        let name = def.name.strip_prefix("Experimental").unwrap_or(&def.name);
        let first = ["V2", "V3", "V4"].iter().find_map(|it| name.strip_suffix(it)).unwrap_or(name);
        let oldest = row(first).outside;
        assert!(oldest.is_empty() || own.outside == oldest, "{}", def.name);
    }
}
