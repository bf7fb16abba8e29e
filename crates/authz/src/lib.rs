//! Whether a user may do what it asks. It knows no routes.
//!
//! Permission is a value: the registry's verbs take an [`Authorized`], and only this crate can make one.

mod action;
mod authorized;
mod chain;
mod duty;
pub mod escalation;
mod impersonation;
mod rbac;
mod scope;

pub use action::Action;
pub use authorized::{Authorized, Request, authorize, authorize_path};
pub use chain::{Denied, decide, permits};
pub use duty::{enter_on_duty, may_serve};
pub use impersonation::impersonate;
pub use rbac::{Rule, index, rules_of};
pub use scope::as_seen_in;
