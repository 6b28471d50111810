//! Errors, limits and input files.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

mod erfc;
mod error;
mod excerpt;
pub mod foreign;
mod input;
mod interrupt;
pub mod limits;
mod reads;
mod text;
mod threads;
mod wording;

pub use erfc::ERFC_FIT;
pub use error::{Error, ErrorKind, Position, Result};
pub use input::InputFile;
pub use interrupt::Interrupt;
pub use reads::Reads;
pub use text::decode_text;
pub use threads::{Background, join, map_in_parallel};
pub use wording::{byte_size, count, did_you_mean, escaped, listing, quoted};

// Randomly seeded, so that no file can be built to collide. Their order must reach no output:
// iterate over an `IndexMap` or `IndexSet` instead.
pub use foldhash::fast::RandomState;
pub use foldhash::{HashMap, HashSet};

/// A map that iterates in insertion order.
pub type IndexMap<K, V> = indexmap::IndexMap<K, V, RandomState>;
/// A set that iterates in insertion order.
pub type IndexSet<T> = indexmap::IndexSet<T, RandomState>;
