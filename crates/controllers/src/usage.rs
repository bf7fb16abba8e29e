//! Tells fairness what the controllers have done for each workspace, in batches, since requests share its lock.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;
use warren_catalog::LogicalCluster;
use warren_fairness::{Fairness, Tenant};
use warren_meta::ClusterName;
use warren_store::Snapshot;

const PERIOD: Duration = Duration::from_millis(250);
/// A workspace for which nothing was written, and that took less in a period, is not worth an account.
const NOTED_FROM: Duration = Duration::from_millis(1);

pub(crate) struct Usage {
    fairness: Fairness,
    /// Time, and bytes written.
    untold: HashMap<ClusterName, (Duration, usize)>,
    due: Option<Instant>,
}

impl Usage {
    pub fn new(fairness: Fairness) -> Self {
        Self { fairness, untold: HashMap::new(), due: None }
    }

    pub fn add(&mut self, cluster: ClusterName, time: Duration, written_bytes: usize) {
        self.due.get_or_insert_with(|| Instant::now() + PERIOD);
        let sum = self.untold.entry(cluster).or_default();
        *sum = (sum.0 + time, sum.1 + written_bytes);
    }

    /// Hands the batch over if its time has come. Returns when the next one's does.
    pub fn tell(&mut self, state: &Snapshot) -> Option<Instant> {
        if self.due.take_if(|due| *due <= Instant::now()).is_some() {
            for (cluster, (time, written_bytes)) in std::mem::take(&mut self.untold) {
                if written_bytes > 0 || time >= NOTED_FROM {
                    let tenant = Tenant::Workspace(LogicalCluster::path_of(state, &cluster));
                    self.fairness.note_controllers(&tenant, time, written_bytes);
                }
            }
        }
        self.due
    }
}
