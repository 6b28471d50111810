//! Facts that several passes need. None of these edits the module, and an edit outdates them.

pub mod effects;
pub mod resources;
