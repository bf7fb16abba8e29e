//! The rules of the kinds that their schemas do not express. Each function expects an object that its schema accepts.

mod binding;
mod cluster;
mod errors;
mod failover;
mod placement;
mod propagation;
mod quota;

pub use self::binding::binding;
pub use self::cluster::{cluster, taint_policy};
pub use self::placement::cluster_affinity;
pub use self::propagation::{propagation_policy, resource_selectors};
pub use self::quota::federated_quota;
