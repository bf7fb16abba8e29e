//! Applies tenants' objects to a real cluster, the *target*, and keeps them apart there. It knows no workspace's API.
//!
//! A tenant's object is the *original*, and what stands for it in the target is its *copy*. Each namespace of a tenant
//! has one namespace there, in which objects keep their names. [`bare_copy`] and [`Confinement`] say what a copy may
//! hold, and [`Target`] reads and writes the cluster.

mod cache;
mod confine;
mod copy;
mod fields;
mod home;
mod hosts;
pub mod marks;
mod references;
mod resource;
mod target;

pub use cache::{Cache, Id, by_id};
pub use confine::{Confinement, Privilege, Refusal, isolation};
pub use copy::{bare_copy, clean_metadata, pod_template};
pub use fields::visit;
pub use home::Home;
pub use references::{Referred, references, visit_references};
pub use resource::Resource;
pub use target::{Noticed, Target};
