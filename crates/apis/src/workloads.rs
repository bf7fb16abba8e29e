//! Kubernetes' workload kinds. No workspace has them by itself: an APIResourceSchema with the mark [`BUILT_IN`] stands
//! for one, and root exports such a schema for each.
//!
//! The rules are those of kube-apiserver's own storage. What its admission plugins and allocators add, such as a Pod's
//! token volume or a Service's address, is left to the cluster that runs the workload.

pub mod agent;
mod autoscaler;
mod claim;
mod classes;
mod columns;
mod cron_job;
mod daemon_set;
mod deployment;
mod disruption_budget;
mod endpoints;
mod fields;
mod ingress;
mod job;
mod limit_range;
pub mod limits;
mod network_policy;
mod persistent_volume;
mod pod;
mod replicas;
mod resources;
mod schedule;
mod service;
mod stateful_set;
pub mod usage;
mod volume_drivers;

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use warren_meta::Object;

pub use self::pod::subresources::ConnectOptions;
pub(crate) use self::pod::subresources::body_of;
use crate::builtin::rules::Rules;
use crate::check::At;
use crate::crd::groups::{APPROVAL, is_protected_group, name};
use crate::{Kind, Subresource};

/// The name of root's export.
pub const EXPORT: &str = "workloads.warren.io";
/// With the value `true`, this annotation of an APIResourceSchema makes it stand for the kind that it names.
pub const BUILT_IN: &str = "apis.warren.io/built-in";

static RULES: &[&Rules] = &[
    &endpoints::ENDPOINTS,
    &limit_range::LIMIT_RANGE,
    &claim::CLAIM,
    &persistent_volume::PERSISTENT_VOLUME,
    &pod::POD,
    &pod::POD_TEMPLATE,
    &replicas::REPLICATION_CONTROLLER,
    &service::SERVICE,
    &stateful_set::CONTROLLER_REVISION,
    &daemon_set::DAEMON_SET,
    &deployment::DEPLOYMENT,
    &replicas::REPLICA_SET,
    &stateful_set::STATEFUL_SET,
    &autoscaler::AUTOSCALER,
    &cron_job::CRON_JOB,
    &job::JOB,
    &classes::INGRESS_CLASS,
    &ingress::INGRESS,
    &network_policy::NETWORK_POLICY,
    &disruption_budget::DISRUPTION_BUDGET,
    &classes::STORAGE_CLASS,
    &classes::PRIORITY_CLASS,
    &endpoints::ENDPOINT_SLICE,
];

pub fn kinds() -> &'static [Arc<Kind>] {
    static KINDS: LazyLock<Vec<Arc<Kind>>> = LazyLock::new(|| RULES.iter().map(|rules| rules.kind()).collect());
    &KINDS
}

/// Returns one of [`kinds`], which is the version that is stored, and then the older versions that are served too.
pub fn versions_of(kind: &'static Arc<Kind>) -> impl Iterator<Item = &'static Arc<Kind>> {
    static OLDER: LazyLock<[Arc<Kind>; 1]> = LazyLock::new(|| [autoscaler::v1::AUTOSCALER.kind()]);
    [kind].into_iter().chain(OLDER.iter().filter(|older| older.resource == kind.resource))
}

/// Returns the kind that has the group, plural, kind, scope and versions of a schema's or a CRD's spec. The spec may
/// leave out a version that is not stored.
pub fn named_by(spec: &Value) -> Option<&'static Arc<Kind>> {
    let versions = spec["versions"].items();
    let stored = versions.iter().find(|version| version["storage"] == true)?;
    kinds().iter().find(|kind| {
        kind.group == spec["group"].text()
            && kind.plural == spec["names"]["plural"].text()
            && kind.kind == spec["names"]["kind"].text()
            && kind.namespaced == (spec["scope"] == "Namespaced")
            && kind.version == stored["name"].text()
            && versions.iter().all(|version| versions_of(kind).any(|own| own.version == version["name"].text()))
    })
}

pub fn is_marked(schema: &Value) -> bool {
    schema.annotation(BUILT_IN) == Some("true")
}

/// The mark decides what a schema means, so it is as immutable as the spec.
pub(crate) fn check_mark(schema: &At<'_>, old: Option<&Value>) {
    let metadata = schema.at("metadata");
    let annotations = metadata.at("annotations");
    let mark = annotations.key(BUILT_IN);
    if let Some(old) = old {
        mark.unchanged(&old["metadata"]["annotations"][BUILT_IN]);
    } else if !mark.is_null() && mark.one_of(&["true"]) && named_by(&schema["spec"]).is_none() {
        mark.invalid("the spec must have the group, plural, kind, scope and stored version of a workload kind");
    }
}

/// Returns the schemas of root's export. They hold only names, since the mark gives them all the rest.
pub(crate) fn schemas() -> Vec<Value> {
    kinds().iter().map(|kind| schema(kind)).collect()
}

fn schema(kind: &Kind) -> Value {
    let mut names =
        json!({"kind": kind.kind, "listKind": kind.list_kind, "plural": kind.plural, "singular": kind.singular});
    for (field, words) in [("shortNames", &kind.short_names), ("categories", &kind.categories)] {
        if !words.is_empty() {
            names[field] = json!(**words);
        }
    }
    let version = json!({
        "name": kind.version,
        "served": true,
        "storage": true,
        "schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        "subresources": if kind.has(Subresource::Status) { json!({"status": {}}) } else { json!({}) },
    });
    let mut schema = json!({
        "apiVersion": "apis.kcp.io/v1alpha1",
        "kind": "APIResourceSchema",
        "metadata": {"name": format!("built-in.{}", name(&kind.plural, &kind.group)), "annotations": {BUILT_IN: "true"}},
        "spec": {
            "group": kind.group,
            "names": names,
            "nameValidation": "DNS1123Subdomain",
            "scope": if kind.namespaced { "Namespaced" } else { "Cluster" },
            "versions": [version],
        },
    });
    if is_protected_group(&kind.group) {
        schema.set_annotation(APPROVAL, "https://github.com/kubernetes/api");
    }
    schema
}
