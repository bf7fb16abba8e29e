//! Whether a user may do what it asks. It knows no routes.
//!
//! Permission is a value: the registry's verbs take an [`Authorized`], and only this crate can make one.

mod action;
mod authorized;
mod chain;
mod denied;
mod effort;
pub mod escalation;
mod explain;
mod explain_view;
mod export;
mod grounds;
mod impersonation;
mod inactive;
mod lifecycle_hook;
mod lifecycle_roles;
mod order;
mod rbac;
mod rule;
mod scope;
mod warrant;
mod webhook;

pub use action::{Action, Selector};
pub use authorized::{Authorized, Request, Selectors, authorize, authorize_path, authorize_unresolved};
pub use chain::{Check, decide, permits};
pub use denied::Denied;
pub use effort::with_effort;
pub use explain::{Step, explain};
pub use explain_view::{explain_claims, explain_in_view};
pub use grounds::grounds;
pub use impersonation::impersonate;
pub use lifecycle_hook::{enter_as_hook, may_serve};
pub use order::{Authorizer, Authorizers, is_open_path};
pub use rbac::{HeldRules, index, rules_of};
pub use rule::Rule;
pub use scope::{as_seen_in, is_everywhere_in, is_operator};
pub use webhook::AccessWebhook;
