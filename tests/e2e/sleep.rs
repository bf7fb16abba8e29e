//! Idle workspaces sleep, and nothing of that shows in the API.

mod damage;
mod lists;
mod requests;
mod watches;

use warren_harness::Launch;

use crate::support::{SLEEPY, warren};

/// A server for each backend, with the users `ann` and `operator`.
fn on_both_backends() -> [Launch; 2] {
    [warren(), warren().own_etcd()].map(|launch| launch.flags([SLEEPY]).user("ann", &[]).user("operator", &[]))
}
