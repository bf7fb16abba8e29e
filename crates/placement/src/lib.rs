//! Decides which clusters run a workload, with Karmada's kinds and rules. It does no I/O, and reads no clock.
//!
//! A policy [claims](claim) an ordinary object, the *template*. A binding records the policy's settings, and
//! [`schedule`] chooses its clusters from a [`Fleet`]. [`failover`] says when a workload leaves one of them.
//!
//! Nothing is removed for lack of capacity, health or reach. If no other placement can be found, the last one stays,
//! and the result says why. A cluster that is deleted, or that the policy no longer selects, does lose its copy.
//!
//! A cluster-wide policy or binding has the same fields as a namespaced one. The functions here take both as the
//! namespaced type, and tell them apart by the empty namespace.

mod affinity;
pub mod claim;
pub mod failover;
mod fleet;
mod grace;
pub mod kinds;
pub mod marks;
pub mod names;
pub mod quota;
pub mod rebalance;
pub mod rules;
pub mod schedule;
mod selectors;
mod shape;
mod strategy;
pub mod templates;
mod time;
mod tolerations;

pub use affinity::Affinity;
pub use fleet::{Fleet, Member};
pub use selectors::{ResourceSelectors, Specificity};
