//! The ConfigMaps, Secrets and ServiceAccounts that an object names.

use std::collections::BTreeSet;

use serde_json::Value;
use warren_meta::Object;

use crate::copy::pod_template;
use crate::fields::visit;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Referred {
    ConfigMap,
    Secret,
    ServiceAccount,
}

const IN_POD_SPEC: [(Referred, &str); 9] = [
    (Referred::ServiceAccount, "serviceAccountName"),
    (Referred::Secret, "imagePullSecrets.*.name"),
    (Referred::ConfigMap, "volumes.*.configMap.name"),
    (Referred::Secret, "volumes.*.secret.secretName"),
    (Referred::ConfigMap, "volumes.*.projected.sources.*.configMap.name"),
    (Referred::Secret, "volumes.*.projected.sources.*.secret.name"),
    (Referred::Secret, "volumes.*.csi.nodePublishSecretRef.name"),
    (Referred::Secret, "volumes.*.iscsi.secretRef.name"),
    (Referred::Secret, "volumes.*.azureFile.secretName"),
];

const IN_CONTAINER: [(Referred, &str); 4] = [
    (Referred::ConfigMap, "env.*.valueFrom.configMapKeyRef.name"),
    (Referred::Secret, "env.*.valueFrom.secretKeyRef.name"),
    (Referred::ConfigMap, "envFrom.*.configMapRef.name"),
    (Referred::Secret, "envFrom.*.secretRef.name"),
];

impl Referred {
    pub const ALL: [Self; 3] = [Self::ConfigMap, Self::Secret, Self::ServiceAccount];

    pub fn plural(self) -> &'static str {
        match self {
            Self::ConfigMap => "configmaps",
            Self::Secret => "secrets",
            Self::ServiceAccount => "serviceaccounts",
        }
    }
}

/// Calls `found` with each field of a Pod's spec that holds such a name.
pub fn visit_references(spec: &mut Value, found: &mut dyn FnMut(Referred, &mut Value)) {
    for (referred, pattern) in IN_POD_SPEC {
        visit(spec, pattern, &mut |name| found(referred, name));
    }
    for containers in ["containers.*", "initContainers.*"] {
        visit(spec, containers, &mut |container| {
            for (referred, pattern) in IN_CONTAINER {
                visit(container, pattern, &mut |name| found(referred, name));
            }
        });
    }
}

/// It changes nothing in the object.
pub fn references(object: &mut Value) -> BTreeSet<(Referred, String)> {
    let mut all = BTreeSet::new();
    let mut add = |referred: Referred, name: &mut Value| {
        if !name.text().is_empty() {
            all.insert((referred, name.text().to_owned()));
        }
    };
    match object.kind() {
        "Ingress" => visit(object, "spec.tls.*.secretName", &mut |name| add(Referred::Secret, name)),
        "ServiceAccount" => visit(object, "imagePullSecrets.*.name", &mut |name| add(Referred::Secret, name)),
        // It only remembers a template.
        "ControllerRevision" => {}
        _ => {
            if let Some(spec) = pod_template(object).and_then(|template| template.get_mut("spec")) {
                visit_references(spec, &mut add);
                if spec["serviceAccountName"].text().is_empty() {
                    add(Referred::ServiceAccount, &mut "default".into());
                }
            }
        }
    }
    all
}
