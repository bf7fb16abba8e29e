//! Each client changes its own custom resource by server-side apply. The schema has one CEL rule.

use anyhow::{Context, Result};
use serde_json::json;
use warren_harness::{APPLY_PATCH, Client, Method, eventually};

use crate::config_map::{check, payload};
use crate::load::{Bench, Sample, Until};

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const MAX_REPLICAS: usize = 100;

pub fn group(bench: &Bench) -> String {
    format!("{}.example.com", bench.name)
}

pub fn definition_path(bench: &Bench) -> String {
    format!("{DEFINITIONS}/widgets.{}", group(bench))
}

/// Widgets with this rule on their spec. Returns their path.
pub async fn define(bench: &Bench, client: &Client, rule: &str) -> Result<String> {
    let group = group(bench);
    let spec = json!({
        "type": "object",
        "properties": {"replicas": {"type": "integer"}, "maxReplicas": {"type": "integer"}, "payload": {"type": "string"}},
        "x-kubernetes-validations": [{"rule": rule}],
    });
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("widgets.{group}")},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {"plural": "widgets", "kind": "Widget"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    client.post(DEFINITIONS, &definition).await?.ok()?;
    let path = format!("/apis/{group}/v1/widgets");
    eventually("the CRD to be served", async || client.get(&path).await?.expect(200)).await?;
    Ok(path)
}

pub async fn run(bench: &Bench) -> Result<Sample> {
    let (group, clients) = (group(bench), bench.sizes.clients.get());
    let path = define(bench, &bench.client, "self.replicas <= self.maxReplicas").await?;
    let apply = async |number: usize, replicas: usize, serial: usize| {
        let spec = format!(r#"{{"replicas":{replicas},"maxReplicas":{MAX_REPLICAS},{}}}"#, payload(serial));
        let body =
            format!(r#"{{"apiVersion":"{group}/v1","kind":"Widget","metadata":{{"name":"o{number}"}},"spec":{spec}}}"#);
        let request = bench.client.request(Method::PATCH, &format!("{path}/o{number}?fieldManager=bench"));
        request.body(APPLY_PATCH, body).send().await
    };
    let create = async |_, serial| check(apply(serial, 0, serial).await?, 201, serial).map(drop);
    bench.drive(clients, Until::Count(clients), create).await?;
    apply(0, MAX_REPLICAS + 1, 0).await?.expect(422).context("the rule is not enforced")?;
    let change =
        async |client, serial| check(apply(client, serial % MAX_REPLICAS, serial).await?, 200, serial).map(drop);
    bench.timed(clients, change).await
}
