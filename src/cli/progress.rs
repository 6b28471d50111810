//! A progress bar that appears only on a terminal, and only once the work has proved long.

use std::io::{IsTerminal, stderr};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(300);

/// Clears the bar when dropped.
pub struct ProgressDisplay(Arc<OnceLock<ProgressBar>>);

impl ProgressDisplay {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// Takes the bytes done and in all.
    pub fn reporter(&self) -> impl Fn(u64, u64) + Send + Sync + 'static {
        let (bar, start) = (self.0.clone(), Instant::now());
        let is_wanted = stderr().is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        move |done, total| {
            if is_wanted && start.elapsed() > PATIENCE {
                let style = || {
                    ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")
                        .unwrap_or_else(|_| ProgressStyle::default_bar())
                };
                bar.get_or_init(|| ProgressBar::new(total).with_style(style())).update(|state| {
                    state.set_len(total);
                    state.set_pos(done);
                });
            }
        }
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.0.get().inspect(|bar| bar.finish_and_clear());
    }
}
