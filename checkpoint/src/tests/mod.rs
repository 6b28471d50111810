//! Each way a checkpoint can be wrong, on files built here.

mod bundle;
mod locate;
mod table;
mod v1;
mod writer;

use graphfrost_base::Result;

pub use writer::slice;

#[track_caller]
fn assert_says<T: std::fmt::Debug>(outcome: Result<T>, words: &[&str]) {
    let said = outcome.unwrap_err().to_string();
    assert!(words.iter().all(|word| said.contains(word)), "{said}");
}
