//! The workload kinds beside kube-apiserver's: written cases, every verb on each kind, and random objects from Go.

use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use warren_apis::{Subresource, workloads};
use warren_harness::Launch;
use warren_meta::Object;

use super::{bind, tenant};
use crate::differential::Suite;
use crate::support::source;

const VALID: &str = include_str!("../../interop/go/testdata/workloads.yaml");

/// The reference keeps every field, as Warren does, and adds nothing that is up to the cluster which runs a workload.
const REFERENCE_FLAGS: [&str; 3] = [
    "--allow-privileged",
    "--disable-admission-plugins=DefaultIngressClass,DefaultStorageClass,DefaultTolerationSeconds,\
     PersistentVolumeClaimResize,PodSecurity,Priority,RuntimeClass,ServiceAccount,StorageObjectInUseProtection",
    "--feature-gates=ClusterTrustBundle=true,ClusterTrustBundleProjection=true,ContainerRestartRules=true,\
     ContainerStopSignals=true,CrossNamespaceVolumeDataSource=true,DeploymentReplicaSetTerminatingReplicas=true,\
     EnvFiles=true,HPAConfigurableTolerance=true,HostnameOverride=true,ImageVolume=true,PodCertificateRequest=true,\
     ResourceHealthStatus=true",
];

#[tokio::test(flavor = "multi_thread")]
async fn each_kind_answers_as_in_kube_apiserver() -> Result<()> {
    let mut suite = Suite::load("workloads/cases")?.with_workloads().reference_flags(REFERENCE_FLAGS);
    // The reference assigns addresses to Services, so those have written cases that bring their own.
    for object in
        warren_meta::yaml::parse_all(VALID.as_bytes())?.into_iter().filter(|object| object.kind() != "Service")
    {
        suite = suite.case(format!("verbs/{} {}", object.kind(), object.name()), every_verb(object));
    }
    suite.run().await
}

fn every_verb(mut object: Value) -> Vec<Value> {
    let kind = workloads::kinds().iter().find(|kind| kind.kind == object.kind()).unwrap();
    let root = if kind.group.is_empty() { "/api/v1".into() } else { format!("/apis/{}", kind.api_version) };
    let all = format!("{root}{}/{}", if kind.namespaced { "/namespaces/$ns" } else { "" }, kind.plural);
    let one = format!("{all}/{}", object.name());
    object.unset(&["metadata", "namespace"]);
    let status = object.unset(&["status"]);
    let label = |name: &str| json!({"metadata": {"labels": {name: "yes"}}});
    let mut steps = vec![
        json!({format!("APPLY {one}"): object}),
        json!({format!("APPLY {one}?fieldManager=other"): object, "timeless": true}),
        json!(format!("TABLE {one}?includeObject=None")),
        json!({format!("MERGE {one}"): label("merged")}),
        json!({format!("STRATEGIC {one}"): label("strategic")}),
        json!({format!("JSONPATCH {one}"): [{"op": "remove", "path": "/metadata/labels/merged"}]}),
        json!({format!("EDIT {one}"): {"metadata": {"annotations": {"edited": "yes"}}}}),
    ];
    if let Some(status) = status {
        steps.extend([
            json!({format!("MERGE {one}/status"): {"status": status}}),
            json!(format!("TABLE {one}?includeObject=None")),
        ]);
    }
    if kind.has(Subresource::Scale) {
        steps.push(json!({format!("MERGE {one}/scale"): {"spec": {"replicas": 3}}}));
        steps.push(json!(format!("GET {one}/scale")));
    }
    steps.push(json!(format!("GET {all}?fieldSelector=metadata.name={}", object.name())));
    steps.push(json!({format!("DELETE {one}"): {"propagationPolicy": "Background"}, "pick": "kind"}));
    steps.push(json!({format!("POST {all}"): object, "pick": "spec"}));
    // Pods have more subresources in a cluster.
    steps.push(json!({format!("GET {root}"): null, "pick": format!("resources name={}", kind.plural)}));
    steps
}

#[tokio::test(flavor = "multi_thread")]
async fn random_objects_and_the_schemas_are_those_of_kube_apiserver() -> Result<()> {
    let (reference, (server, ann)) =
        tokio::try_join!(Launch::kube_apiserver().flags(REFERENCE_FLAGS).start(), tenant())?;
    bind(&ann).await?;
    let kubeconfig = server.root_directory().join("ann");
    fs::write(&kubeconfig, server.kubeconfig_for(&ann.url(), server.token("ann")?)?)?;
    let mut command = Command::new(source("../../.tools/bin/go-clients.test"));
    command.args(["-test.v", "-test.timeout=30m", "-test.run=^TestWorkload"]).env_clear();
    command.env("KUBECONFIG", kubeconfig).env("REFERENCE_KUBECONFIG", reference.kubeconfig());
    command.envs(["SEED", "ROUNDS"].into_iter().filter_map(|name| Some((name, env::var(name).ok()?))));
    let output = tokio::process::Command::from(command).kill_on_drop(true).output().await?;
    let text = String::from_utf8(output.stdout)?;
    let findings = text.lines().filter(|line| !line.starts_with("===") && !line.ends_with(" refused"));
    let has_passed = output.status.success() && text.matches("\n--- PASS: TestWorkload").count() == 2;
    ensure!(has_passed, "{:.30000}", Vec::from_iter(findings).join("\n"));
    Ok(())
}
