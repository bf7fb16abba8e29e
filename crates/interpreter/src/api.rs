//! Karmada's kinds that say how a template is read and changed. These modules use nothing else of this crate.

pub mod customization;
pub mod override_policy;
mod override_rules;
