//! Stopping work from another thread, for a caller whose process must live on.
//!
//! The flag belongs to the thread, so that no function has to pass it down, and the helpers in
//! `threads` hand it to the threads that they start. Work looks at it when it reads a file, ends a
//! pass, writes and commits: after [`Interrupt::raise`], no output appears.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use crate::{Result, err};

thread_local! {
    static CURRENT: RefCell<Option<Interrupt>> = const { RefCell::new(None) };
}

/// A request to stop. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn raise(&self) {
        self.0.store(true, SeqCst);
    }

    /// Runs `work` under this flag. Its result means nothing once the flag is raised, because code
    /// that expects failures, such as `verify`, takes the interruption for one of them.
    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(Some(self.clone()));
        let result = work();
        CURRENT.set(outer);
        result
    }

    /// Fails if the flag that this thread works under is raised.
    pub fn check() -> Result<()> {
        let is_raised = |interrupt: &Self| interrupt.0.load(SeqCst);
        if CURRENT.with_borrow(|current| current.as_ref().is_some_and(is_raised)) {
            return Err(err!(Io, "interrupted"));
        }
        Ok(())
    }

    /// Makes `work` run under this thread's flag, on whichever thread calls it.
    pub(crate) fn passed_to<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
        let current = CURRENT.with_borrow(Clone::clone);
        move || match current {
            Some(interrupt) => interrupt.watch(work),
            None => work(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::InputFile;

    #[test]
    fn stops_reads_under_the_flag_and_no_others() {
        let (file, interrupt) = (InputFile::from_bytes("f", vec![1]), Interrupt::default());
        assert_eq!(interrupt.watch(|| file.read_all()).unwrap(), [1]);
        interrupt.raise();
        assert_eq!(interrupt.watch(|| file.read_all()).unwrap_err().message(), "interrupted");
        assert_eq!(file.read_all().unwrap(), [1]);
    }

    #[test]
    fn reaches_a_thread_that_the_work_starts() {
        let interrupt = Interrupt::default();
        let work = interrupt.watch(|| Interrupt::passed_to(Interrupt::check));
        interrupt.raise();
        assert!(std::thread::spawn(work).join().unwrap().is_err());
    }
}
