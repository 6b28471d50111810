//! What every pass is given and gives back.

use std::ops::BitOrAssign;

use graphfrost_base::{IndexSet, Result};
use graphfrost_ir::{Module, verify};

use crate::registry::{Options, Pass};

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

type Observer<'a> = &'a dyn Fn(&str, &Module);

/// Runs passes, and gathers what they have to say.
#[derive(Default)]
pub struct Context<'a> {
    pub warnings: IndexSet<String>,
    /// Is shown the module after each pass, with the name of the pass.
    pub observer: Option<Observer<'a>>,
}

impl Context<'_> {
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.insert(warning.into());
    }

    /// Shows the observer the module as it is after the step called `name`.
    pub fn show(&self, name: &str, module: &Module) {
        if let Some(observer) = self.observer {
            observer(name, module);
        }
    }

    /// Runs `pass` under its registered name. Debug builds, and so all tests, verify its result.
    pub fn run(
        &mut self,
        name: &str,
        module: &mut Module,
        pass: impl FnOnce(&mut Module, &mut Self) -> Result<Changed>,
    ) -> Result<Changed> {
        let changed = pass(module, self)?;
        self.show(name, module);
        if cfg!(debug_assertions) && changed == Changed::Yes {
            verify::check(module).map_err(|error| error.note(format!("after the pass {name}")))?;
        }
        Ok(changed)
    }

    /// Runs each of `passes`, with no options.
    pub fn run_all(&mut self, passes: &[Pass], module: &mut Module) -> Result<Changed> {
        let mut changed = Changed::No;
        for Pass { name, run, .. } in passes {
            changed |= self
                .run(name, module, |module, context| run(module, &Options::default(), context))?;
        }
        Ok(changed)
    }
}
