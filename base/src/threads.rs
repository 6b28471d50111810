//! Work on several threads. If the system has none to give, the work is done without them.

use std::cell::{Cell, OnceCell};
use std::num::NonZero;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::{panic, thread};

use crate::{Interrupt, Result};

/// Work for whichever thread comes to it first.
struct SharedJob<F>(Mutex<Option<F>>);

impl<T, F: FnOnce() -> T> SharedJob<F> {
    fn new(work: F) -> Self {
        Self(Mutex::new(Some(work)))
    }

    fn run(&self) -> Option<T> {
        let work = self.0.lock().ok()?.take();
        work.map(|work| work())
    }
}

fn outcome<T>(joined: thread::Result<T>) -> T {
    joined.unwrap_or_else(|cause| panic::resume_unwind(cause))
}

/// Runs `there` on another thread while `here` runs on this one.
pub fn join<A, B: Send>(here: impl FnOnce() -> A, there: impl FnOnce() -> B + Send) -> (A, B) {
    let job = SharedJob::new(Interrupt::passed_to(there));
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, || job.run());
        let first = here();
        let second = job.run().or_else(|| outcome(helper.ok()?.join()));
        (first, second.expect("one of the two has run the job"))
    })
}

/// A value that another thread is working out. Its first use waits for it.
pub struct Background<T> {
    wait: Cell<Option<Wait<T>>>,
    value: OnceCell<T>,
}

type Wait<T> = Box<dyn FnOnce() -> Option<T> + Send>;

impl<T: Send + 'static> Background<T> {
    pub fn new(work: impl FnOnce() -> T + Send + 'static) -> Self {
        let job = Arc::new(SharedJob::new(Interrupt::passed_to(work)));
        let theirs = job.clone();
        let helper = thread::Builder::new().spawn(move || theirs.run());
        let wait = move || job.run().or_else(|| outcome(helper.ok()?.join()));
        Self { wait: Cell::new(Some(Box::new(wait))), value: OnceCell::new() }
    }
}

impl<T> Deref for Background<T> {
    type Target = T;

    fn deref(&self) -> &T {
        let wait = || self.wait.take().and_then(|wait| wait());
        self.value.get_or_init(|| wait().expect("one of the two has run the job"))
    }
}

impl<T> DerefMut for Background<T> {
    fn deref_mut(&mut self) -> &mut T {
        let _ = Self::deref(self);
        self.value.get_mut().expect("it has just been waited for")
    }
}

/// Maps `items` on up to `most_threads` threads, each of which makes a `worker` of its own. Stops
/// at an error, and gives that of the earliest item.
pub fn map_in_parallel<'a, I: Sync, T: Send, W: FnMut(&'a I) -> Result<T>>(
    items: &'a [I],
    most_threads: usize,
    worker: impl Fn() -> W + Sync,
) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let take_items = || {
        let (mut work, mut done) = (worker(), Vec::new());
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(index) else { return done };
            done.push((index, work(item).inspect_err(|_| next.store(items.len(), Relaxed))));
        }
    };
    let threads = match most_threads.min(items.len()) {
        useful @ 2.. => thread::available_parallelism().map_or(1, NonZero::get).min(useful),
        _ => 1,
    };
    let mut done = thread::scope(|scope| {
        let spawn =
            |_| thread::Builder::new().spawn_scoped(scope, Interrupt::passed_to(take_items)).ok();
        let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut done = take_items();
        done.extend(helpers.into_iter().flat_map(|helper| outcome(helper.join())));
        done
    });
    done.sort_unstable_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::err;

    #[test]
    fn a_parallel_map_keeps_the_order_and_gives_the_earliest_error() {
        let items = Vec::from_iter(0..1000);
        let doubled = map_in_parallel(&items, 4, || |item| Ok(2 * item));
        assert_eq!(doubled.unwrap(), Vec::from_iter((0..2000).step_by(2)));
        let fail = |&item: &i32| if item < 500 { Ok(()) } else { Err(err!(Invalid, "at {item}")) };
        assert_eq!(map_in_parallel(&items, 4, || fail).unwrap_err().message(), "at 500");
    }

    #[test]
    fn a_background_value_is_made_once_and_can_be_edited() {
        let mut value = Background::new(|| vec![1]);
        value.push(2);
        assert_eq!(*value, [1, 2]);
    }
}
