//! Doing two things at once.

use std::sync::Mutex;
use std::{panic, thread};

/// Runs `there` on another thread, or after `here` if there is none to be had.
pub fn join<A, B: Send>(here: impl FnOnce() -> A, there: impl FnOnce() -> B + Send) -> (A, B) {
    let there = Mutex::new(Some(there));
    let run = || there.lock().ok()?.take().map(|there| there());
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, run);
        let first = here();
        let second = match helper {
            Ok(helper) => helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)),
            Err(_) => run(),
        };
        (first, second.expect("it is taken only once"))
    })
}
