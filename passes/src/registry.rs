//! The passes that `opt` can run by name.

use graphfrost_base::{IndexMap, Result};
use graphfrost_ir::Module;

use crate::{Changed, Context};

pub struct Pass {
    pub name: &'static str,
    /// TensorFlow's name for it, if TensorFlow has it.
    pub tensorflow_name: Option<&'static str>,
    pub summary: &'static str,
    /// The name and meaning of each option.
    pub options: &'static [(&'static str, &'static str)],
    pub run: fn(&mut Module, &Options, &mut Context) -> Result<Changed>,
}

/// The `{name=value}` options given to one pass. All are among those it declares.
#[derive(Clone, Debug, Default)]
pub struct Options(pub IndexMap<String, String>);

impl Options {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        match self.get(name) {
            None | Some("false" | "0") => Ok(false),
            Some("" | "true" | "1") => Ok(true),
            Some(other) => Err(graphfrost_base::err!(
                Usage,
                "option {name} is true or false, not {}",
                graphfrost_base::quoted(other)
            )),
        }
    }
}

/// Each pass describes itself in a `PASS` constant in its own file.
pub const PASSES: &[Pass] = &[
    crate::variables::readonly_references::PASS,
    crate::variables::unstack_handles::PASS,
    crate::variables::promote_var_handles::PASS,
    crate::variables::optimize_globals::PASS,
    crate::variables::freeze_globals::PASS,
    crate::variables::drop_unseen_writes::PASS,
    crate::graph::fold_branches::PASS,
    crate::graph::renew_buffers::PASS,
    crate::graph::separate_draws::PASS,
    crate::graph::inline::PASS,
    crate::graph::remove_scaffolding::PASS,
    crate::graph::prune::PASS,
    crate::graph::hide_shapes::PASS,
    crate::graph::lower_entry::PASS,
    crate::shapes::PASS,
    crate::optimize::fold_constants::PASS,
    crate::optimize::fold_dropout::PASS,
    crate::optimize::simplify::PASS,
    crate::optimize::fold_batch_norm::PASS,
    crate::optimize::remove_identities::PASS,
    crate::targets::strip_checks::PASS,
    crate::targets::unpin_calls::PASS,
    crate::targets::spell_out::DEFAULTS,
    crate::targets::spell_out::CONSTANTS,
    crate::targets::expand::PASS,
    crate::targets::list_shapes::PASS,
    crate::targets::seed_draws::PASS,
    crate::targets::onnx::PASS,
    crate::targets::openvino::PASS,
    crate::targets::opencv::channels_last::PASS,
    crate::targets::opencv::broadcasts::PASS,
    crate::targets::opencv::image_views::PASS,
    crate::targets::opencv::channel_ops::PASS,
    crate::targets::opencv::pin_layouts::PASS,
    crate::targets::opencv::constants::PASS,
    crate::state::convert_refs::PASS,
    crate::state::sequence::PASS,
    crate::state::decompose::PASS,
    crate::state::lifting::PASS,
    crate::state::lifting::MAIN_PASS,
    crate::state::promote_resources::PASS,
    crate::state::unsequence::PASS,
];
