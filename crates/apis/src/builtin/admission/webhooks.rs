//! Mutating and validating webhook configurations.

use std::collections::HashSet;

use k8s_openapi::api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use serde_json::Value;
use warren_meta::{Object, names};
use warren_schema::cel::Env;

use super::{FAILURE_POLICIES, REINVOCATION_POLICIES, admission_env, base, matching};
use crate::builtin::rules::Rules;
use crate::check::{At, Change};
use crate::strategy::{default, items_mut};
use crate::table::{AGE, BuiltinColumn, NAME, column, count};
use crate::webhook;
use crate::wire::definitions::describe;

const COLUMNS: &[BuiltinColumn] = &[
    NAME,
    column("Webhooks", "The number of webhooks.", |object| count(&object["webhooks"]).into()).of_type("integer"),
    AGE,
];

pub(crate) static VALIDATING_WEBHOOKS: Rules = Rules {
    generation_of: Some(&[&["webhooks"]]),
    validate,
    columns: COLUMNS,
    ..base(
        "ValidatingWebhookConfiguration",
        "validatingwebhookconfigurations",
        describe::<ValidatingWebhookConfiguration>,
        |object| items_mut(object, "webhooks").iter_mut().for_each(set_defaults),
    )
};

pub(crate) static MUTATING_WEBHOOKS: Rules = Rules {
    generation_of: Some(&[&["webhooks"]]),
    validate,
    columns: COLUMNS,
    ..base(
        "MutatingWebhookConfiguration",
        "mutatingwebhookconfigurations",
        describe::<MutatingWebhookConfiguration>,
        |object| {
            for hook in items_mut(object, "webhooks") {
                set_defaults(hook);
                default(hook, "reinvocationPolicy", "Never");
            }
        },
    )
};

fn set_defaults(hook: &mut Value) {
    matching::set_defaults(hook);
    default(hook, "failurePolicy", "Fail");
    default(hook, "timeoutSeconds", 10);
    if let Some(service) = hook["clientConfig"].get_mut("service") {
        default(service, "port", 443);
    }
}

fn validate(change: &Change<'_>) {
    let (hooks, mut seen) = (change.new.at("webhooks"), HashSet::new());
    let mut env = admission_env(false).for_new_object();
    for hook in hooks.each() {
        validate_hook(&hook, &mut env);
        if !hook.at("name").is_blank() && !seen.insert(hook.value["name"].text()) {
            hook.at("name").duplicate();
        }
    }
}

fn validate_hook(hook: &At<'_>, env: &mut Env) {
    let name = hook.at("name");
    if name.require() && name.satisfies_all(names::dns_subdomain) && name.str().split('.').count() < 3 {
        name.invalid("should be a domain with at least three segments separated by dots");
    }
    matching::rules(hook);
    hook.at("failurePolicy").one_of(FAILURE_POLICIES);
    matching::policy(hook);
    let (effects, timeout) = (hook.at("sideEffects"), hook.at("timeoutSeconds"));
    if effects.is_null() {
        effects.required("must specify one of None, NoneOnDryRun");
    } else {
        effects.one_of(&["None", "NoneOnDryRun"]);
    }
    if !(1..=30).contains(&timeout.as_i64().unwrap_or(0)) {
        timeout.invalid("the timeout value must be between 1 and 30 seconds");
    }
    matching::selectors(hook);
    if !hook["reinvocationPolicy"].is_null() {
        hook.at("reinvocationPolicy").one_of(REINVOCATION_POLICIES);
    }
    webhook::client_config(&hook.at("clientConfig"));
    matching::conditions(&hook.at("matchConditions"), env);
    match hook.at("admissionReviewVersions") {
        versions if versions.is_blank() => versions.required("must specify one of v1, v1beta1"),
        versions => webhook::review_versions(&versions),
    }
}
