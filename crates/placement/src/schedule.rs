//! Chooses a binding's clusters, and the replicas of each.
//!
//! For each affinity term in turn, the clusters are filtered, ranked, narrowed by the spread constraints, and given
//! their replicas. The first term that works wins. The cost grows with the placement's size times the number of
//! clusters, and never with the number of replicas.

mod attempt;
mod candidate;
mod capacity;
mod decide;
mod divide;
mod explain;
mod filter;
pub mod reasons;
mod record;
mod regions;
mod request;
mod spread;
mod surroundings;
mod terms;
mod trigger;
mod webster;

pub use self::capacity::MemberQuota;
pub(crate) use self::decide::decide_after_eviction;
pub use self::decide::{Decision, decide};
pub use self::explain::{Explanation, Standing, TermReport, Verdict, explain};
pub(crate) use self::record::record;
pub use self::record::reschedule;
pub use self::surroundings::Surroundings;
pub(crate) use self::trigger::is_ours;
pub use self::trigger::{Trigger, is_scheduled, trigger};
