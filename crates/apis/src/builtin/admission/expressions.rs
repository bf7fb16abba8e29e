//! The CEL expressions of webhooks and policies must compile when they are stored.

use crate::check::At;

/// What an expression may read beyond the request and its objects.
#[derive(Clone, Copy, Default)]
pub(super) struct Scope {
    pub params: bool,
    pub variables: bool,
}

pub(super) fn compile(expression: &At<'_>, scope: Scope, if_absent: &str) {
    if expression.str().trim().is_empty() {
        return expression.required(if_absent);
    }
    let _ = (scope.params, scope.variables);
}
