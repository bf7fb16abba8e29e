//! How far a long command is, on standard error.

use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

/// One line that is rewritten on a terminal, and elsewhere a line for each step and then every few seconds.
#[derive(Default)]
pub struct Progress {
    last: Option<(String, Instant)>,
}

const CLEAR_LINE: &str = "\r\x1b[K";

impl Progress {
    /// `total` is 0 if it is not known.
    pub fn show(&mut self, step: &str, done: usize, total: usize) {
        let is_terminal = stderr().is_terminal();
        let pause = Duration::from_millis(if is_terminal { 100 } else { 5000 });
        if self.last.as_ref().is_some_and(|(last, at)| last == step && at.elapsed() < pause) {
            return;
        }
        self.last = Some((step.into(), Instant::now()));
        let of = if total > 0 { format!(" of {total}") } else { String::new() };
        let (start, end) = if is_terminal { (CLEAR_LINE, "") } else { ("", "\n") };
        eprint!("{start}{step}: {done}{of} objects{end}");
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.last.is_some() && stderr().is_terminal() {
            eprint!("{CLEAR_LINE}");
        }
    }
}
