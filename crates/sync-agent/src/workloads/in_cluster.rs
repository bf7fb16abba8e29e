//! Makes the in-cluster configuration of a Pod lead to its tenant's workspace, and undoes that for a mirror.
//!
//! The cluster's controllers make many Pods from one template, and each needs a token of its own. So the template reads
//! the token from an annotation of the Pod, and has a scheduling gate that the agent lifts once it has set that. The
//! kubelet rewrites the file whenever the annotation changes.

use serde_json::{Value, json};
use warren_apply::{Referred, Refusal, visit, visit_references};
use warren_meta::Object;
use warren_meta::digest::sha256_hex;

pub(super) const GATE: &str = "workloads.warren.io/prepared";
/// Each token of a Pod has a key. These two, with the key, are the annotations that hold its audience and the token.
pub(super) const AUDIENCE_PREFIX: &str = "audience.workloads.warren.io/";
pub(super) const TOKEN_PREFIX: &str = "token.workloads.warren.io/";
/// The key of the token that is mounted unless the Pod or its account declines it.
pub(super) const USUAL_TOKEN: &str = "usual";
/// An annotation that has what the tenant said in `automountServiceAccountToken`, if anything.
pub(super) const AUTOMOUNT: &str = "workloads.warren.io/automount";
/// An annotation that has the tenant's name for the namespace.
const NAMESPACE: &str = "workloads.warren.io/namespace";

const VOLUME: &str = "warren-api-access";
const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const HOST_VARIABLE: &str = "KUBERNETES_SERVICE_HOST";
const PORT_VARIABLE: &str = "KUBERNETES_SERVICE_PORT";
const ROOT_CA: &str = "kube-root-ca.crt";
/// The cluster keeps its own authority under the usual name.
const ROOT_CA_COPY: &str = "warren-root-ca.crt";
const MAX_TOKENS: usize = 8;

const CONTAINERS: [&str; 2] = ["containers.*", "initContainers.*"];
const SOURCES: &str = "volumes.*.projected.sources.*";
const FIELD_PATHS: [&str; 4] = [
    "containers.*.env.*.valueFrom.fieldRef.fieldPath",
    "initContainers.*.env.*.valueFrom.fieldRef.fieldPath",
    "volumes.*.downwardAPI.items.*.fieldRef.fieldPath",
    "volumes.*.projected.sources.*.downwardAPI.items.*.fieldRef.fieldPath",
];

/// Where Pods reach the server. A token says which workspace it is for.
pub(super) struct Address {
    pub host: String,
    pub port: u16,
}

pub(super) fn config_map_in_cluster(name: &str) -> &str {
    if name == ROOT_CA { ROOT_CA_COPY } else { name }
}

pub(super) fn config_map_in_workspace(name: &str) -> &str {
    if name == ROOT_CA_COPY { ROOT_CA } else { name }
}

fn annotation_path(key: &str) -> String {
    format!("metadata.annotations['{key}']")
}

fn field_source(path: &Value, field_path: &str) -> Value {
    json!({"downwardAPI": {"items": [{"path": path, "fieldRef": {"apiVersion": "v1", "fieldPath": field_path}}]}})
}

fn append(object: &mut Value, list: &str, item: Value) {
    object[list] = [object[list].items(), &[item]].concat().into();
}

/// Keeps some items of a list, and removes the list if none is left.
fn retain(object: &mut Value, list: &str, is_kept: impl FnMut(&Value) -> bool) {
    if let Some(Value::Array(mut items)) = object.unset(&[list]) {
        items.retain(is_kept);
        if !items.is_empty() {
            object[list] = items.into();
        }
    }
}

/// `template` has a Pod's metadata and spec.
pub(super) fn lead_to_workspace(template: &mut Value, namespace: &str, address: &Address) -> Result<(), Refusal> {
    let mut spec = template["spec"].take();
    let automount = spec["automountServiceAccountToken"].as_bool();
    let mut tokens = Vec::new();
    visit(&mut spec, SOURCES, &mut |source| {
        if let Some(asked) = source.unset(&["serviceAccountToken"]) {
            let audience = asked["audience"].text().to_owned();
            let key = sha256_hex(&audience)[..16].to_owned();
            *source = field_source(&asked["path"], &annotation_path(&format!("{TOKEN_PREFIX}{key}")));
            tokens.push((key, audience));
        }
    });
    if tokens.len() > MAX_TOKENS {
        return Err(Refusal::new("volumes", format_args!("a Pod may project {MAX_TOKENS} tokens at most")));
    }
    if automount != Some(false) {
        mount_usual_token(&mut spec);
        tokens.push((USUAL_TOKEN.into(), String::new()));
    }
    for containers in CONTAINERS {
        visit(&mut spec, containers, &mut |container| name_server(container, address));
    }
    swap_names(&mut spec, ("metadata.namespace", &annotation_path(NAMESPACE)), config_map_in_cluster);
    // A Pod that names its node passes no scheduler, so its token comes a moment after its start.
    if spec["nodeName"].is_null() {
        append(&mut spec, "schedulingGates", json!({"name": GATE}));
    }
    template["spec"] = spec;
    template.set_annotation(NAMESPACE, namespace);
    for (key, audience) in &tokens {
        template.set_annotation(&format!("{AUDIENCE_PREFIX}{key}"), audience);
    }
    if let Some(automount) = automount {
        template.set_annotation(AUTOMOUNT, &automount.to_string());
    }
    Ok(())
}

fn mount_usual_token(spec: &mut Value) {
    let sources = [
        field_source(&"token".into(), &annotation_path(&format!("{TOKEN_PREFIX}{USUAL_TOKEN}"))),
        json!({"configMap": {"name": ROOT_CA, "items": [{"key": "ca.crt", "path": "ca.crt"}]}}),
        field_source(&"namespace".into(), "metadata.namespace"),
    ];
    append(spec, "volumes", json!({"name": VOLUME, "projected": {"sources": sources}}));
    for containers in CONTAINERS {
        visit(spec, containers, &mut |container| {
            if container["volumeMounts"].items().iter().all(|mount| mount["mountPath"] != MOUNT_PATH) {
                append(container, "volumeMounts", json!({"name": VOLUME, "mountPath": MOUNT_PATH, "readOnly": true}));
            }
        });
    }
}

/// They come first, so that other variables can use them. A container that names a server itself keeps that.
fn name_server(container: &mut Value, address: &Address) {
    if container["env"].items().iter().any(|variable| [HOST_VARIABLE, PORT_VARIABLE].contains(&variable["name"].text()))
    {
        return;
    }
    let host = json!({"name": HOST_VARIABLE, "value": address.host});
    let port = json!({"name": PORT_VARIABLE, "value": address.port.to_string()});
    container["env"] = [&[host, port], container["env"].items()].concat().into();
}

fn swap_names(spec: &mut Value, (old_path, new_path): (&str, &str), config_map: fn(&str) -> &str) {
    for pattern in FIELD_PATHS {
        visit(spec, pattern, &mut |path| {
            if path == old_path {
                *path = new_path.into();
            }
        });
    }
    visit_references(spec, &mut |referred, name| {
        if referred == Referred::ConfigMap {
            *name = config_map(name.text()).into();
        }
    });
}

/// Undoes [`lead_to_workspace`] in the spec. `kubectl rollout undo` applies a mirror's template to its owner.
pub(super) fn restore(template: &mut Value, address: &Address) {
    let mut spec = template["spec"].take();
    retain(&mut spec, "schedulingGates", |gate| gate["name"] != GATE);
    retain(&mut spec, "volumes", |volume| volume["name"] != VOLUME);
    for containers in CONTAINERS {
        visit(&mut spec, containers, &mut |container| {
            retain(container, "volumeMounts", |mount| mount["name"] != VOLUME);
            let is_named = container["env"][0] == json!({"name": HOST_VARIABLE, "value": address.host});
            retain(container, "env", |variable| {
                !is_named || ![HOST_VARIABLE, PORT_VARIABLE].contains(&variable["name"].text())
            });
        });
    }
    visit(&mut spec, SOURCES, &mut |source| {
        let item = &source["downwardAPI"]["items"][0];
        let annotation = item["fieldRef"]["fieldPath"].text().split('\'').nth(1).unwrap_or_default();
        if let Some(key) = annotation.strip_prefix(TOKEN_PREFIX) {
            let mut asked = json!({"path": item["path"], "expirationSeconds": 3600});
            if let Some(audience) = template.annotation(&format!("{AUDIENCE_PREFIX}{key}")).filter(|it| !it.is_empty())
            {
                asked["audience"] = audience.into();
            }
            *source = json!({"serviceAccountToken": asked});
        }
    });
    swap_names(&mut spec, (&annotation_path(NAMESPACE), "metadata.namespace"), config_map_in_workspace);
    spec.unset(&["automountServiceAccountToken"]);
    if let Some(automount) = template.annotation(AUTOMOUNT) {
        spec["automountServiceAccountToken"] = (automount == "true").into();
    }
    template["spec"] = spec;
}

#[cfg(test)]
mod tests {
    use warren_apply::{Confinement, Home, clean_metadata};

    use super::*;

    #[test]
    fn a_template_asks_the_cluster_for_no_token_and_comes_back_as_it_was() {
        let address = Address { host: "warren.example.com".into(), port: 443 };
        let home = Home { workspace: "ann".into(), namespace: "shop".into() };
        for spec in [
            "{containers: [{name: a}]}",
            "{containers: [{name: a, env: [{name: KUBERNETES_SERVICE_HOST, value: b}]}], automountServiceAccountToken: true}",
            "{automountServiceAccountToken: false, schedulingGates: [{name: own}],
              initContainers: [{name: a, env: [{name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]}],
              volumes: [{name: v, projected: {sources: [
                {serviceAccountToken: {path: one, expirationSeconds: 3600}},
                {serviceAccountToken: {path: two, expirationSeconds: 3600, audience: vault}},
                {configMap: {name: kube-root-ca.crt}}]}}]}",
        ] {
            let text = format!("{{kind: Pod, metadata: {{}}, spec: {spec}}}");
            let original = warren_meta::yaml::parse_all(text.as_bytes()).unwrap().remove(0);
            let mut pod = original.clone();
            lead_to_workspace(&mut pod, &home.namespace, &address).unwrap();
            Confinement::default().confine(&mut pod, &home, None).unwrap();
            for word in ["serviceAccountToken\"", "\"kube-root-ca.crt", "\"metadata.namespace"] {
                assert!(!pod.to_string().contains(word), "{pod}");
            }
            restore(&mut pod, &address);
            clean_metadata(&mut pod);
            assert_eq!(pod, original);
        }
    }
}
