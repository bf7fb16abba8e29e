//! The objects that a workload or an Ingress needs beside it.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use warren_meta::Object;

use super::kind::Kind;
use crate::workload::Dependency;

/// Returns the kind and name of each ConfigMap, Secret and ServiceAccount that a Pod or an Ingress names.
///
/// `warren_apply::references` knows where those names are. That crate does I/O, so the caller hands the function in.
pub type References = fn(&mut Value) -> Vec<(&'static str, String)>;

pub(crate) fn dependencies(template: &Value, references: References) -> Vec<Dependency> {
    let kind = Kind::of(template);
    if kind == Kind::Ingress {
        return in_namespace(references(&mut template.clone()), template.namespace());
    }
    let Some(spec) = kind.pod_spec(template) else { return Vec::new() };
    let mut all = pod_dependencies(spec, template.namespace(), references);
    if kind == Kind::StatefulSet {
        // Each member makes these claims itself.
        let own: BTreeSet<&str> = template["spec"]["volumeClaimTemplates"].items().iter().map(Object::name).collect();
        all.retain(|dependency| dependency.kind != "PersistentVolumeClaim" || !own.contains(dependency.name.as_str()));
    }
    all
}

pub(crate) fn pod_dependencies(spec: &Value, namespace: &str, references: References) -> Vec<Dependency> {
    let mut named = references(&mut json!({"apiVersion": "v1", "kind": "Pod", "spec": spec}));
    // Every namespace of a member has its own default account.
    named.retain(|(kind, name)| *kind != "ServiceAccount" || name != "default");
    for volume in spec["volumes"].items() {
        let claim = volume["persistentVolumeClaim"]["claimName"].text();
        if !claim.is_empty() {
            named.push(("PersistentVolumeClaim", claim.into()));
        }
    }
    in_namespace(named, namespace)
}

fn in_namespace(named: Vec<(&str, String)>, namespace: &str) -> Vec<Dependency> {
    let dependency = |(kind, name): (&str, String)| Dependency {
        api_version: "v1".into(),
        kind: kind.into(),
        namespace: namespace.into(),
        name,
        label_selector: None,
    };
    BTreeSet::from_iter(named).into_iter().map(dependency).collect()
}
