//! Runs the library while Python goes on: other threads have the interpreter, and Ctrl-C works.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use graphfrost_base::Interrupt;
use pyo3::prelude::*;

/// How often signals are looked for.
const PULSE: Duration = Duration::from_millis(50);

/// How long interrupted work is given to remove what it has staged. Work that writes stops at once.
/// Work that takes longer is parsing or waiting, and is left to end alone, unable to write.
const GRACE: Duration = Duration::from_secs(1);

/// What the command has on Linux, and what the limits on nesting are tested in.
const STACK_BYTES: usize = 8 << 20;

/// Python handles signals on its main thread alone, so the work goes to another.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> graphfrost::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (interrupt, (sender, receiver)) = (Interrupt::default(), mpsc::channel());
    let watcher = interrupt.clone();
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        // After an interruption, nobody may be listening.
        let _ = sender.send(watcher.watch(work));
    })?;
    let outcome = py.detach(move || {
        loop {
            match receiver.recv_timeout(PULSE) {
                Ok(outcome) => return Ok(outcome),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    panic::resume_unwind(worker.join().expect_err("only a panic sends nothing"))
                }
            }
            if let Err(exception) = Python::attach(|py| py.check_signals()) {
                interrupt.raise();
                let _ = receiver.recv_timeout(GRACE);
                return Err(exception);
            }
        }
    })?;
    outcome.map_err(|error| exception(py, &error))
}

/// The `graphfrost.Error` of the error's kind.
pub fn exception(py: Python<'_>, error: &graphfrost::Error) -> PyErr {
    let json = serde_json::json!(error).to_string();
    let made = py.import("graphfrost._errors").and_then(|it| it.call_method1("from_json", (json,)));
    made.map_or_else(|failure| failure, PyErr::from_value)
}
