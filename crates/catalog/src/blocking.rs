//! Keeps long work from holding up the I/O threads.

use tokio::runtime::{Handle, RuntimeFlavor};

/// Leaving the thread costs more than small work does.
pub fn off_io_threads_if<T>(is_costly: bool, work: impl FnOnce() -> T) -> T {
    if is_costly { off_io_threads(work) } else { work() }
}

/// Runs work whose cost a tenant chooses, and lets other requests go on meanwhile.
pub fn off_io_threads<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}
