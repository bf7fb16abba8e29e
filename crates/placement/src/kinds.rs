//! Karmada's kinds. Their comments and `schemars` attributes become the served schemas.
//!
//! They follow the rules of [`warren_apis::typed`]: whatever a schema accepts can be decoded. These modules import
//! nothing else of this crate.

pub mod binding;
pub mod cluster;
pub mod common;
pub mod failover;
pub mod placement;
pub mod propagation;
pub mod quota;
pub mod rebalancer;
pub mod remedy;
pub mod taint_policy;
pub mod values;
pub mod work;
