//! When a workload leaves a cluster, and when its old copy goes.
//!
//! Conditions give a cluster [taints](update_taints). A NoExecute taint or an unhealthy copy starts an
//! [eviction](evict), which leaves a task in the binding. The old copy goes when that task [ends](finish_evictions).
//! What depends on the time also says when it is next due. Taints and Remedies change only with their objects.

mod due;
mod evict;
mod remedy;
mod state;
mod taints;
mod tasks;

pub use self::due::UnhealthySince;
pub use self::evict::{Evictions, evict};
pub use self::remedy::remedy_actions;
pub(crate) use self::state::parse_path;
pub use self::state::preserved_labels;
pub use self::taints::update_taints;
pub use self::tasks::{Finished, clusters_to_purge_first, clusters_with_copies, finish_evictions};
