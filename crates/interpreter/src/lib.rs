//! What is inside a template, for placing it on many clusters. It does no I/O, and knows no cluster or binding.
//!
//! A *template* is a tenant's object, a *manifest* is what one member cluster is sent for it, and a *copy* is what that
//! member stores. A manifest is made in three steps: [`manifest_of`], [`Interpreter::revise_replicas`] and
//! [`apply_overrides`].
//!
//! Scripts and overrides are a tenant's, and can put anything into a manifest. So whatever confines a tenant must judge
//! the manifest after them, and after [`Interpreter::retain`].

pub mod api;
mod builtin;
mod customization;
mod error;
mod interpreter;
mod lists;
mod lua;
mod overrides;
mod script;
mod size;
#[cfg(test)]
mod tests;
mod workload;

pub use builtin::{References, TEMPLATE_GENERATION, job_completions, manifest_of};
pub use customization::validate_customization;
pub use error::{Error, Limit, ScriptFailure};
pub use interpreter::Interpreter;
pub use overrides::{AppliedOverride, OverrideError, PolicyKind, Selection, applied_annotation, apply_overrides};
pub use workload::{
    AggregatedStatusItem, Component, Dependency, NodeClaim, ReplicaRequirements, Replicas, ResourceHealth,
};
