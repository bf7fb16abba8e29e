//! The rules of a Cluster and of a ClusterTaintPolicy.

use std::collections::BTreeMap;

use url::Url;
use warren_meta::{FieldError, names};

use super::errors::Errors;
use super::placement::cluster_affinity;
use crate::kinds::cluster::{Cluster, ResourceModel};
use crate::kinds::common::TaintEffect;
use crate::kinds::taint_policy::ClusterTaintPolicy;
use crate::names::MAX_CLUSTER_NAME_BYTES;

/// Whether the member's addresses may be reached is for the egress rules to say, when a connection is made.
pub fn cluster(cluster: &Cluster) -> Vec<FieldError> {
    let spec = &cluster.spec;
    let mut errors = Errors::default();
    errors.check("metadata.name", &cluster.metadata.name, names::dns_label);
    if cluster.metadata.name.len() > MAX_CLUSTER_NAME_BYTES {
        errors.push(FieldError::too_long("metadata.name", MAX_CLUSTER_NAME_BYTES as u64));
    }
    if let Some(url) = address("spec.apiEndpoint", &spec.api_endpoint, &["https", "http"], &mut errors)
        && (!url.username().is_empty() || url.password().is_some())
    {
        errors.forbid("spec.apiEndpoint", "may have no user; credentials belong in the Secret");
    }
    address("spec.proxyURL", &spec.proxy_url, &["https", "http", "socks5"], &mut errors);
    for (field, value) in [("provider", &spec.provider), ("region", &spec.region), ("zone", &spec.zone)] {
        errors.check(format_args!("spec.{field}"), value, names::label_value);
    }
    for (index, zone) in spec.zones.iter().enumerate() {
        errors.check(format_args!("spec.zones[{index}]"), zone, names::label_value);
    }
    if !spec.zone.is_empty() && !spec.zones.is_empty() {
        errors.forbid("spec.zone", "may not be set together with zones");
    }
    let all: Vec<_> = spec.taints.iter().map(|taint| (&*taint.key, &*taint.value, &taint.effect)).collect();
    taints(&all, &mut errors);
    resource_models(&spec.resource_models, &mut errors);
    errors.0
}

pub fn taint_policy(policy: &ClusterTaintPolicy) -> Vec<FieldError> {
    let spec = &policy.spec;
    let mut errors = Errors::default();
    if let Some(affinity) = &spec.target_clusters {
        errors.extend(cluster_affinity("spec.targetClusters", affinity));
    }
    let all: Vec<_> = spec.taints.iter().map(|taint| (&*taint.key, &*taint.value, &taint.effect)).collect();
    taints(&all, &mut errors);
    errors.0
}

/// The error does not show the URL, which may hold a password.
fn address(path: &str, text: &str, schemes: &[&str], errors: &mut Errors) -> Option<Url> {
    let is_plain = |url: &Url| url.has_host() && url.query().is_none() && url.fragment().is_none();
    let url = Url::parse(text).ok().filter(|url| is_plain(url) && schemes.contains(&url.scheme()));
    if url.is_none() && !text.is_empty() {
        let schemes = schemes.join(", ");
        errors
            .forbid(path, format_args!("must be a URL with a host, no query or fragment, and a scheme of: {schemes}"));
    }
    url
}

/// Each taint is its key, value and effect.
fn taints(taints: &[(&str, &str, &TaintEffect)], errors: &mut Errors) {
    errors.unique("spec.taints", "key", taints.iter().map(|(key, _, effect)| format!("{key}:{}", effect.as_str())));
    for (index, (key, value, _)) in taints.iter().enumerate() {
        errors.check(format_args!("spec.taints[{index}].key"), key, names::qualified_name);
        errors.check(format_args!("spec.taints[{index}].value"), value, names::label_value);
    }
}

/// Every node must fall into exactly one grade.
fn resource_models(models: &[ResourceModel], errors: &mut Errors) {
    errors.unique("spec.resourceModels", "grade", models.iter().map(|model| model.grade.to_string()));
    let mut by_grade: Vec<_> = models.iter().enumerate().collect();
    by_grade.sort_by_key(|(_, model)| model.grade);
    let Some(&(_, lowest)) = by_grade.first() else { return };
    // This is where each resource's next range must start.
    let mut starts: BTreeMap<_, i128> = lowest.ranges.iter().map(|range| (&range.name, 0)).collect();
    for (index, model) in by_grade {
        let path = format!("spec.resourceModels[{index}].ranges");
        if model.ranges.len() != starts.len() || model.ranges.iter().any(|range| !starts.contains_key(&range.name)) {
            return errors.forbid(path, "every grade must name the same resources, once each");
        }
        for (index, range) in model.ranges.iter().enumerate() {
            let Some(min) = errors.amount(format_args!("{path}[{index}].min"), &range.min) else { return };
            let Some(max) = errors.amount(format_args!("{path}[{index}].max"), &range.max) else { return };
            if starts.insert(&range.name, max.thousandths()) != Some(min.thousandths()) {
                let detail = "must be the max of the grade below, or 0 in the lowest";
                errors.push(FieldError::invalid(format!("{path}[{index}].min"), min.to_string(), detail));
            }
            if !max.exceeds(min) {
                errors.push(FieldError::invalid(
                    format!("{path}[{index}].max"),
                    max.to_string(),
                    "must be more than min",
                ));
            }
        }
    }
    if starts.values().any(|end| end / 1000 < i64::MAX.into()) {
        errors.forbid("spec.resourceModels", format_args!("each max of the highest grade must be {}", i64::MAX));
    }
}
