//! Kubernetes' own kinds, with only the fields that Warren's controllers use. [`crate::typed`] explains how they are
//! written without losing the others.
//!
//! The types of k8s-openapi are slow to compile, and refuse some objects that can be stored.

pub mod admission;
pub mod core;
pub mod crd;
pub mod rbac;
