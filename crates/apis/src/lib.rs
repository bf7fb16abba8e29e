//! The built-in, workload and kcp kinds, with their rules. It knows neither HTTP nor storage.
//!
//! A write passes through three steps of its [`Kind`]: `normalize`, `prepare` and `validate`.

mod builtin;
mod check;
mod conditions;
pub mod crd;
mod custom;
pub mod k8s;
pub mod kcp;
mod kind;
mod metadata;
mod path;
pub mod pulled;
mod quantity;
mod selector;
mod strategy;
mod subresource;
mod table;
pub mod typed;
mod webhook;
mod wire;
pub mod workloads;

pub use builtin::{admission_env, builtin, builtins, delete_options, scale, token_request};
pub use crd::from_schema::crd_from_resource_schema;
pub use custom::{JsonPath, NAME_VALIDATION, ScalePaths, compare_versions};
pub use kcp::system_kinds;
pub use kind::Kind;
pub use metadata::drop_duplicate_owners;
pub use quantity::Quantity;
pub use subresource::Subresource;
pub use table::Column;
pub use wire::definitions::{Definitions, REF_PREFIX};
