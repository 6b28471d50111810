//! The end-to-end tests, in one binary because linking is slow.

mod completions;
mod cutting;
mod diff;
mod edited;
mod encodings;
mod freeze;
mod gates;
mod inspect;
mod limits;
mod load;
mod manual;
mod measuring;
mod mlir;
mod names;
mod outputs;
mod passes;
mod roundtrip;
mod scratch;
mod support;
mod text_models;
mod verify;
mod views;
mod weights;
