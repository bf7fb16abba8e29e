//! What one tenant causes is charged to it, and cannot exhaust the server.

mod answers;
pub mod connections;
mod control;
mod derived;
mod store;
mod webhooks;

use anyhow::{Result, ensure};
use warren_harness::Server;

const LIMIT_MIB: u64 = 256;

/// Fails if the server's heap has ever been near [`LIMIT_MIB`]. The pages of the program itself do not count.
fn check_peak(server: &Server) -> Result<()> {
    if cfg!(target_os = "linux") {
        let (peak, program) = server.process.peak_and_program_bytes()?;
        let peak = (peak - program) >> 20;
        ensure!(peak < LIMIT_MIB * 2 / 3, "the server took {peak} MiB");
    }
    Ok(())
}
