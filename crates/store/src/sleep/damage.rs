//! The clusters that cannot be loaded, because what is stored of them is damaged or incomplete.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use warren_meta::{ClusterName, Status};

use crate::{Snapshot, metrics};

/// A damaged cluster is read again after this time, since somebody may have repaired it.
const RETRY_INTERVAL: Duration = Duration::from_secs(5);

/// Each cluster comes with its error, and the time when that was last found.
#[derive(Default)]
pub(crate) struct Damage(Mutex<HashMap<ClusterName, (Status, Instant)>>);

impl Damage {
    /// Returns the answer to requests for the cluster.
    pub fn note(&self, state: &Snapshot, cluster: &ClusterName, why: &str) -> Status {
        let workspace = state.listing(cluster).map_or(cluster.as_str(), |listing| listing.path.as_str());
        let error = Status::internal(format_args!(
            "the workspace {workspace} (logical cluster {cluster}) cannot be loaded: {why}"
        ));
        if self.0.lock().insert(cluster.clone(), (error.clone(), Instant::now())).is_none() {
            tracing::error!(%cluster, workspace, why, "a workspace is damaged; `warren check-store` lists all damage");
            metrics::DAMAGED.inc();
        }
        error
    }

    pub fn clear(&self, cluster: &ClusterName) {
        if self.0.lock().remove(cluster).is_some() {
            metrics::DAMAGED.dec();
        }
    }

    pub fn has(&self, cluster: &ClusterName) -> bool {
        self.0.lock().contains_key(cluster)
    }

    /// Fails if the cluster was found damaged a moment ago.
    pub fn check(&self, cluster: &ClusterName) -> Result<(), Status> {
        match self.0.lock().get(cluster) {
            Some((error, at)) if at.elapsed() < RETRY_INTERVAL => Err(error.clone()),
            _ => Ok(()),
        }
    }
}
