//! The flags that say how much of the server a workspace may take.

use clap::{ArgAction, Args};
use tokio::runtime::Handle;
use warren_budget::MemoryBudget;
use warren_catalog::Limits;
use warren_fairness::Fairness;

#[derive(Debug, Args)]
#[command(next_help_heading = "Workspaces")]
pub(super) struct FairnessFlags {
    /// Share the processors and the store equally between tenants that want more than there is
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set, num_args = 0..=1)]
    #[arg(require_equals = true, default_missing_value = "true")]
    fairness: bool,
    /// The most JSON that a workspace may hold; 0 is no limit
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    max_bytes_per_workspace: usize,
    /// The most watches that a workspace may have open on one replica; 0 is no limit
    #[arg(long, value_name = "COUNT", default_value_t = 50_000)]
    max_watches_per_workspace: usize,
    /// The most workspaces below any workspace but root, at all levels together; 0 is no limit
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    max_workspaces_per_workspace: usize,
}

impl FairnessFlags {
    pub fn start(&self) -> Fairness {
        let cores = Handle::current().metrics().num_workers();
        let memory = MemoryBudget::current().requests;
        if self.fairness { Fairness::new(cores, memory) } else { Fairness::off(memory) }
    }

    pub fn limits(&self) -> Limits {
        Limits {
            bytes: Some(self.max_bytes_per_workspace),
            watches: Some(self.max_watches_per_workspace),
            workspaces: Some(self.max_workspaces_per_workspace),
        }
    }
}
