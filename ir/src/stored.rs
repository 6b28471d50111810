//! What a file held that the IR does not model, kept so that it is written back as read.
//! Only import and export look inside.

#[derive(Clone, Debug, Default)]
pub struct StoredNode {}

#[derive(Clone, Debug, Default)]
pub struct StoredFunction {}

#[derive(Clone, Debug, Default)]
pub struct StoredGraph {}
