//! The end-to-end tests, in one binary because linking is slow.

mod completions;
mod files;
mod roundtrip;
mod support;
