//! Makes sure that a signal leaves no half-written output behind.

use std::sync::Arc;
use std::thread;

use graphfrost_export::{before_first_stage, discard_outputs_and_exit};
use signal_hook::{consts, flag};

pub fn install() {
    // With any handler, a write past `ulimit -f` fails like one to a full disk, and does not kill.
    #[cfg(unix)]
    let _ = flag::register(consts::SIGXFSZ, Arc::default());
    // Until then there is nothing to remove, and a process with one thread allocates faster.
    before_first_stage(watch);
}

/// Windows has no way to wait for a signal but to look for it.
#[cfg(windows)]
fn watch() {
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::SeqCst;
    use std::time::Duration;

    const PULSE: Duration = Duration::from_millis(20);
    const STATUS_CONTROL_C_EXIT: u32 = 0xC000_013A;
    let is_raised = Arc::new(AtomicBool::new(false));
    let watched = is_raised.clone();
    let waiter = thread::Builder::new().spawn(move || {
        while !watched.load(SeqCst) {
            thread::sleep(PULSE);
        }
        discard_outputs_and_exit(|| STATUS_CONTROL_C_EXIT.cast_signed());
    });
    if waiter.is_ok() {
        let _ = flag::register(consts::SIGINT, is_raised);
    }
}

#[cfg(unix)]
fn watch() {
    use consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level;

    let wanted = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal));
    let Ok(mut signals) = Signals::new([0; 0]) else { return };
    let handle = signals.handle();
    let waiter = thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            discard_outputs_and_exit(|| {
                // A shell stops its script only if the signal itself ended the command.
                let _ = low_level::emulate_default_handler(signal);
                128 + signal
            });
        }
    });
    // With nobody to wait for them, signals must keep their default action.
    if waiter.is_ok() {
        for signal in wanted {
            let _ = handle.add_signal(signal);
        }
    }
}

/// Whether the parent, such as `nohup`, has asked for a signal to have no effect. Only Linux tells
/// without `unsafe`; elsewhere a hang-up is left alone.
#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    match mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()) {
        Some(mask) => mask & (1 << (signal - 1)) != 0,
        None => signal == consts::SIGHUP,
    }
}
