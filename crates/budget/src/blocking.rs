//! Keeps long work from holding up the I/O threads.

use std::future::poll_fn;
use std::pin::pin;

use tokio::runtime::{Handle, RuntimeFlavor};

/// Leaving the thread costs more than small work does.
pub fn off_io_threads_if<T>(is_costly: bool, work: impl FnOnce() -> T) -> T {
    if is_costly { off_io_threads(work) } else { work() }
}

/// Does the same for each stretch of work that also waits. No thread is held while it does.
pub async fn polled_off_io_threads_if<T>(is_costly: bool, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    poll_fn(|context| off_io_threads_if(is_costly, || work.as_mut().poll(context))).await
}

/// Runs work whose cost a tenant chooses, and lets other requests go on meanwhile.
pub fn off_io_threads<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}
