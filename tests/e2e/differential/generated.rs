//! Seeded inputs in the small languages that the server reads: YAML, CEL and the paths of printer columns.
//!
//! `SEED` chooses other inputs, and `ROUNDS` multiplies their number.

mod cel;
mod columns;
mod yaml;

use anyhow::{Result, ensure};
use rand::prelude::*;
use serde_json::{Value, json};
use warren_harness::{Client, Launch, eventually};

use crate::support::{establish, setting, warren, workspace};

/// Requests that wait for a server at one time.
const CONCURRENT: usize = 8;

/// kube-apiserver, and then a workspace.
type Servers = [Client; 2];

#[tokio::test(flavor = "multi_thread")]
async fn generated_yaml_cel_and_columns_mean_what_they_do_to_kube_apiserver() -> Result<()> {
    let (reference, warren) = tokio::try_join!(Launch::kube_apiserver().start(), warren().start())?;
    let servers = [reference.admin(), workspace(&warren.admin(), "generated").await?];
    // The reference holds back the first creates of a new kind, so the other parts run meanwhile.
    let things = define(&servers, &definition("yaml", json!({}))).await?;

    let mut differences = Vec::new();
    let first = setting("SEED").unwrap_or(0);
    for seed in first..first + setting("ROUNDS").unwrap_or(1) {
        let dice = || Dice(StdRng::seed_from_u64(seed));
        differences.extend(cel::differences(&servers, dice()).await?);
        differences.extend(columns::differences(&servers, dice(), seed).await?);
        differences.extend(yaml::differences(&servers, dice(), &things).await?);
    }
    ensure!(differences.is_empty(), "{}\n{} inputs differ", differences.join("\n"), differences.len());
    Ok(())
}

fn difference(input: &str, reference: impl std::fmt::Display, warren: impl std::fmt::Display) -> String {
    format!("{input}\n    reference: {reference}\n    warren:    {warren}")
}

/// A CRD of things without a namespace, which take any spec. `version` is a merge patch of its only version.
fn definition(group: &str, version: Value) -> Value {
    let spec = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let mut only = json!({"name": "v1", "served": true, "storage": true, "schema": schema});
    json_patch::merge(&mut only, &version);
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("things.{group}.example.com")},
        "spec": {
            "group": format!("{group}.example.com"), "scope": "Cluster",
            "names": {"plural": "things", "kind": "Thing"}, "versions": [only],
        },
    })
}

/// Returns the path of the collection, once both serve it.
async fn define(servers: &Servers, crd: &Value) -> Result<String> {
    let path = format!("/apis/{}/v1/things", crd["spec"]["group"].as_str().unwrap());
    for server in servers {
        establish(server, crd).await?;
        eventually("the kind to be served", async || server.get(&path).await?.ok()).await?;
    }
    Ok(path)
}

struct Dice(StdRng);

impl Dice {
    fn pick<'a, T>(&mut self, options: &'a [T]) -> &'a T {
        options.choose(&mut self.0).expect("there is an option")
    }

    /// Joins between one and `most` of the pieces.
    fn text(&mut self, pieces: &[&str], most: usize) -> String {
        (0..self.0.random_range(1..=most)).map(|_| *self.pick(pieces)).collect()
    }
}
