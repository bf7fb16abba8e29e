//! PodDisruptionBudgets.

use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use serde_json::Value;

use super::columns::{integer, of_status, plain};
use crate::Subresource;
use crate::builtin::rules::{Rules, status_beside_spec};
use crate::check::Change;
use crate::conditions::conditions;
use crate::metadata::NameRule;
use crate::selector::label_selector;
use crate::table::{AGE, NAME, column};
use crate::wire::definitions::describe;

const BOUNDS: &[&str] = &["minAvailable", "maxUnavailable"];

pub(super) static DISRUPTION_BUDGET: Rules = Rules {
    short_names: &["pdb"],
    namespaced: true,
    subresources: &[Subresource::Status],
    unconditional_update: false,
    name: NameRule::PathSegment,
    qualified_finalizers: false,
    generation_of: Some(&[&["spec"]]),
    reset_fields: status_beside_spec,
    validate,
    columns: &[
        NAME,
        column("Min Available", "The Pods that must stay.", |budget| bound(budget, "minAvailable")),
        column("Max Unavailable", "The Pods that may be away.", |budget| bound(budget, "maxUnavailable")),
        integer("Allowed Disruptions", "The Pods that may go now.", |budget| of_status(budget, "disruptionsAllowed")),
        AGE,
    ],
    ..Rules::new("policy", "PodDisruptionBudget", "poddisruptionbudgets", describe::<PodDisruptionBudget>)
};

fn bound(budget: &Value, field: &str) -> Value {
    budget["spec"].get(field).map_or_else(|| "N/A".into(), plain).into()
}

fn validate(Change { new, subresource, .. }: &Change<'_>) {
    if subresource.is_some() {
        let status = new.at("status");
        conditions(&status.at("conditions"));
        return status.none_negative(&["disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"]);
    }
    let spec = new.at("spec");
    if spec.set_among(BOUNDS).len() > 1 {
        spec.invalid("minAvailable and maxUnavailable cannot be both set");
    }
    for field in BOUNDS {
        spec.at(field).count_or_percent();
        spec.at(field).at_most_all();
    }
    label_selector(&spec.at("selector"));
    spec.at("unhealthyPodEvictionPolicy").optional_choice(&["AlwaysAllow", "IfHealthyBudget"]);
}
