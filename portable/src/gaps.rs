//! What stands in the way of an export, gathered so that one message can name all of it.

use graphfrost_base::{IndexMap, IndexSet, Result, err, listing};
use graphfrost_ir::Name;

#[derive(Default)]
pub struct Gaps(IndexMap<String, IndexSet<Name>>);

impl Gaps {
    /// `what` is an op and, if some forms of it can be exported, what is wrong with this one.
    pub fn add(&mut self, what: String, node: &Name) {
        self.0.entry(what).or_default().insert(node.clone());
    }

    pub fn check(self) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut error = err!(Unsupported, "the model has ops that cannot be exported");
        for (what, nodes) in &self.0 {
            error = error.note(format!("{what}, at {}", listing(nodes)));
        }
        Err(error.help("cut these nodes off with --inputs or --outputs"))
    }
}
