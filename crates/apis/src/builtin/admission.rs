//! Webhook configurations, admission policies and their bindings.

mod expressions;
mod matching;
mod policies;
mod webhooks;

use serde_json::Value;

pub use self::expressions::admission_env;
pub(super) use self::policies::{MUTATING_BINDING, MUTATING_POLICY, VALIDATING_BINDING, VALIDATING_POLICY};
pub(super) use self::webhooks::{MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS};
use super::rules::Rules;
use crate::wire::definitions::Describe;

const FAILURE_POLICIES: &[&str] = &["Fail", "Ignore"];
const REINVOCATION_POLICIES: &[&str] = &["IfNeeded", "Never"];

const fn base(message: &'static str, plural: &'static str, describe: Describe, default: fn(&mut Value)) -> Rules {
    Rules {
        categories: &["api-extensions"],
        unconditional_update: false,
        qualified_finalizers: false,
        generation_of: Some(&[&["spec"]]),
        compiles: true,
        default,
        ..Rules::new("admissionregistration.k8s.io", message, plural, describe)
    }
}
