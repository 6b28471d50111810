//! What every pass is given and gives back.

use std::ops::BitOrAssign;

use graphfrost_base::{IndexSet, Interrupt, Result};
use graphfrost_ir::{Function, Module, NodeId, verify};

use crate::findings::Findings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Changed {
    No,
    Yes,
}

impl From<bool> for Changed {
    fn from(changed: bool) -> Self {
        if changed { Self::Yes } else { Self::No }
    }
}

impl BitOrAssign for Changed {
    fn bitor_assign(&mut self, other: Self) {
        *self = (*self == Self::Yes || other == Self::Yes).into();
    }
}

/// A module just after a pass or another step.
pub struct Snapshot<'a> {
    pub step: &'a str,
    /// Why the step left each node alone that it might have rewritten.
    pub declined: &'a [String],
    pub module: &'a Module,
}

/// Gathers what passes have to say.
#[derive(Default)]
pub struct Context<'a> {
    pub warnings: IndexSet<String>,
    /// What a pass decided, where its result does not show why.
    pub notes: Vec<String>,
    pub findings: Findings,
    observer: Option<&'a dyn Fn(Snapshot)>,
    declined: Vec<String>,
    skips_checks: bool,
}

impl<'a> Context<'a> {
    pub fn observed_by(observer: Option<&'a dyn Fn(Snapshot)>) -> Self {
        Self { observer, ..Self::default() }
    }

    /// For a module that need not pass the verifier, as when a faulty graph is converted.
    pub fn unchecked() -> Self {
        Self { skips_checks: true, ..Self::default() }
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.insert(warning.into());
    }

    pub(crate) fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    pub(crate) fn note_declined(&mut self, func: &Function, node: NodeId, reason: &str) {
        if self.observer.is_some() {
            self.declined.push(format!("{} stays: {reason}", func.describe(node)));
        }
    }

    /// Shows the module to the observer. Debug builds, and so all tests, verify it too.
    pub(crate) fn finish_step(
        &mut self,
        step: &str,
        module: &Module,
        changed: Changed,
    ) -> Result<()> {
        Interrupt::check()?;
        if let Some(observer) = self.observer {
            observer(Snapshot { step, declined: &std::mem::take(&mut self.declined), module });
        }
        if cfg!(debug_assertions) && changed == Changed::Yes && !self.skips_checks {
            verify::check(module).map_err(|error| error.note(format!("after the pass {step}")))?;
        }
        Ok(())
    }
}
