//! What a Pod may ask for. The cluster's Pod Security judges what it may do on its node.

use serde_json::Value;
use warren_meta::Object;

use super::{Confinement, Privilege, Refusal};
use crate::Home;
use crate::fields::{is_set, try_visit, visit};

/// The kinds of volume for which the node mounts nothing that the tenant has named.
const OWN_VOLUMES: [&str; 8] =
    ["configMap", "secret", "emptyDir", "projected", "downwardAPI", "persistentVolumeClaim", "ephemeral", "image"];
const OWN_PROJECTIONS: [&str; 4] = ["configMap", "secret", "downwardAPI", "clusterTrustBundle"];
/// These labels of nodes say only what a container can run on.
const PLATFORM_LABELS: [&str; 4] =
    ["kubernetes.io/os", "kubernetes.io/arch", "beta.kubernetes.io/os", "beta.kubernetes.io/arch"];
/// Every Pod tolerates these for a while.
const USUAL_TAINTS: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];
/// With these annotations a Pod chooses its address, another network or a cloud's role, or poses as a static one.
const PRIVILEGED_ANNOTATIONS: [&str; 8] = [
    "k8s.v1.cni.cncf.io/",
    "v1.multus-cni.io/",
    "cni.projectcalico.org/",
    "k8s.ovn.org/",
    "ovn.kubernetes.io/",
    "ipam.cilium.io/",
    "iam.amazonaws.com/",
    "kubernetes.io/config.",
];
const AFFINITY_TERMS: [&str; 2] = [
    "requiredDuringSchedulingIgnoredDuringExecution.*",
    "preferredDuringSchedulingIgnoredDuringExecution.*.podAffinityTerm",
];
const NODE_TERMS: [&str; 2] = [
    "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.*",
    "affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.*.preference",
];

impl Confinement {
    pub fn check_pod_annotations(&self, pod: &Value) -> Result<(), Refusal> {
        self.check_annotations(pod, |key| PRIVILEGED_ANNOTATIONS.iter().any(|prefix| key.starts_with(prefix)))
    }

    pub(super) fn confine_pod(&self, template: &mut Value, home: &Home) -> Result<(), Refusal> {
        self.check_pod_annotations(template)?;
        template.set(&["spec", "automountServiceAccountToken"], false);
        let spec = &mut template["spec"];
        if let Some(field) = node_choice(spec) {
            self.require(Privilege::NodeChoice, format_args!("spec.{field}"))?;
        }
        match spec["priorityClassName"].text() {
            "" => {}
            name if name.starts_with("system-") => {
                self.require(Privilege::SystemPriorityClasses, "spec.priorityClassName")?
            }
            _ => self.require(Privilege::PriorityClasses, "spec.priorityClassName")?,
        }
        if is_set(&spec["resourceClaims"]) {
            return Err(Refusal::new("spec.resourceClaims", "a workspace has no ResourceClaims"));
        }
        for affinity in ["podAffinity", "podAntiAffinity"] {
            for terms in AFFINITY_TERMS {
                try_visit(spec, &format!("affinity.{affinity}.{terms}"), |term| confine_term(term, affinity, home))?;
            }
        }
        try_visit(spec, "volumes.*", |volume| self.confine_volume(volume))
    }

    fn confine_volume(&self, volume: &mut Value) -> Result<(), Refusal> {
        let place = format!("spec.volumes[{}]", volume["name"].text());
        if let Some(source) = fields_of(volume).find(|field| *field != "name" && !OWN_VOLUMES.contains(field)) {
            self.require(Privilege::HostVolumes, format_args!("{place}.{source}"))?;
        }
        let projections = volume["projected"]["sources"].items();
        if let Some(source) = projections.iter().flat_map(fields_of).find(|source| !OWN_PROJECTIONS.contains(source)) {
            let field = format_args!("{place}.projected.sources[*].{source}");
            return Err(Refusal::new(field, "it would be a credential of the provider's cluster"));
        }
        try_visit(volume, "ephemeral.volumeClaimTemplate", |claim| {
            self.confine_claim(claim, &format!("{place}.ephemeral.volumeClaimTemplate."), None)
        })
    }
}

fn fields_of(object: &Value) -> impl Iterator<Item = &str> {
    object.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()).map(|(field, _)| field.as_str())
}

/// Returns the first field with which the Pod has a say in where it runs.
fn node_choice(spec: &mut Value) -> Option<&'static str> {
    let mut selects_nodes = false;
    for terms in NODE_TERMS {
        visit(spec, terms, &mut |term| {
            let mut keys = term["matchExpressions"].items().iter().map(|requirement| requirement["key"].text());
            selects_nodes |= is_set(&term["matchFields"]) || keys.any(|key| !PLATFORM_LABELS.contains(&key));
        });
    }
    let mut tolerated = spec["tolerations"].items().iter().map(|toleration| toleration["key"].text());
    let choices = [
        ("nodeName", is_set(&spec["nodeName"])),
        ("nodeSelector", fields_of(&spec["nodeSelector"]).any(|key| !PLATFORM_LABELS.contains(&key))),
        ("affinity.nodeAffinity", selects_nodes),
        ("tolerations", tolerated.any(|key| !USUAL_TAINTS.contains(&key) && !PLATFORM_LABELS.contains(&key))),
        ("runtimeClassName", is_set(&spec["runtimeClassName"])),
        ("schedulerName", !["", "default-scheduler"].contains(&spec["schedulerName"].text())),
    ];
    choices.into_iter().find(|(_, is_chosen)| *is_chosen).map(|(field, _)| field)
}

/// A term about other namespaces would find other tenants' Pods, or keep them off a node.
fn confine_term(term: &mut Value, affinity: &str, home: &Home) -> Result<(), Refusal> {
    if !term["namespaceSelector"].is_null() || term["namespaces"].texts().any(|name| name != home.namespace) {
        return Err(Refusal::new(
            format_args!("spec.affinity.{affinity}"),
            "a term may name only the Pod's own namespace",
        ));
    }
    term.unset(&["namespaces"]);
    Ok(())
}
