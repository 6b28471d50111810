//! Passes on the shape of a graph: its calls, its branches, its ends and what it can do without.

pub mod break_up_islands;
pub mod externalize;
pub mod fold_branches;
pub mod hide_shapes;
pub mod inline;
pub mod lower_entry;
pub mod prune;
pub mod raise_loops;
pub mod remove_scaffolding;
pub mod renew_buffers;
pub mod separate_draws;
pub mod strip_checks;
pub mod tensor_arrays;
pub mod unpin_calls;
