//! Partitions, and the URLs that follow from the Shard objects.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::MERGE_PATCH;
use warren_meta::Object;

use super::pair::{SLICES, bind, export_widgets, until_listed};
use crate::support::{EXPORTS, SHARDS, condition, names, until, warren, workspace, yaml};

const PARTITIONS: &str = "/apis/topology.kcp.io/v1alpha1/partitions";
const SETS: &str = "/apis/topology.kcp.io/v1alpha1/partitionsets";

fn shard(name: &str, labels: Value) -> Value {
    json!({
        "apiVersion": "core.kcp.io/v1alpha1", "kind": "Shard", "metadata": {"name": name, "labels": labels},
        "spec": {"baseURL": format!("https://{name}.invalid")},
    })
}

#[tokio::test]
async fn a_partition_set_keeps_a_partition_for_each_combination() -> Result<()> {
    let server = warren().start().await?;
    let (root, team) = (server.admin(), workspace(&server.admin(), "team").await?);
    let set = yaml(
        "{apiVersion: topology.kcp.io/v1alpha1, kind: PartitionSet, metadata: {name: regions}, spec: {
          dimensions: [region, region], shardSelector: {matchExpressions: [{key: old, operator: DoesNotExist}]}}}",
    );
    team.post(SETS, &set).await?.ok()?;
    let all = [("a", json!({"region": "EU_1"})), ("b", json!({"region": "EU_1"})), ("c", json!({"region": "us"}))];
    for (name, labels) in all.into_iter().chain([("d", json!({"region": "asia", "old": ""}))]) {
        root.post(SHARDS, &shard(name, labels)).await?.ok()?;
    }
    let ready = until(&team, &format!("{SETS}/regions"), |set| set["status"]["count"] == 2).await?;
    assert_eq!(condition(&ready, "PartitionsReady")["status"], "True");
    let list = team.get(PARTITIONS).await?.ok()?;
    let [europe, america] = names(&list)[..] else { panic!("{list}") };
    assert!(europe.starts_with("regions-eu-1-") && america.starts_with("regions-us-"), "{list}");
    let selector = json!({"matchLabels": {"region": "EU_1"}, "matchExpressions": set["spec"]["shardSelector"]["matchExpressions"]});
    assert_eq!(list["items"][0]["spec"]["selector"], selector);

    let path = format!("{PARTITIONS}/{europe}");
    team.patch(&path, MERGE_PATCH, &json!({"spec": {"selector": null}})).await?.ok()?;
    until(&team, &path, |partition| partition["spec"]["selector"] == selector).await?;
    root.delete(&format!("{SHARDS}/c")).await?.ok()?;
    until(&team, PARTITIONS, |list| names(list) == [europe]).await?;
    team.delete(&format!("{SETS}/regions")).await?.ok()?;
    until(&team, PARTITIONS, |list| names(list).is_empty()).await?;

    // No server answers for those Shards, so none gets a workspace.
    for name in ["one", "two", "three", "four"] {
        workspace(&root, name).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_slice_lists_the_shards_of_its_partition() -> Result<()> {
    let server = warren().start().await?;
    let (root, team) = (server.admin(), workspace(&server.admin(), "team").await?);
    export_widgets(&team).await?;
    bind(&team, "root:team", "widgets").await?;
    let slice = yaml(
        "{apiVersion: apis.kcp.io/v1alpha1, kind: APIExportEndpointSlice, metadata: {name: eu},
          spec: {export: {name: widgets}, partition: eu}}",
    );
    let cluster = team.post(SLICES, &slice).await?.ok()?.annotation("kcp.io/cluster").unwrap().to_owned();
    let (path, url) = (format!("{SLICES}/eu"), format!("{}/services/apiexport/{cluster}/widgets", root.at("").url()));
    until(&team, &path, |slice| condition(slice, "PartitionValid")["reason"] == "PartitionInvalidReference").await?;

    let partition = yaml(
        "{apiVersion: topology.kcp.io/v1alpha1, kind: Partition, metadata: {name: eu}, spec: {selector: {
          matchLabels: {region: eu}, matchExpressions: [{key: name, operator: NotIn, values: [b, a]}]}}}",
    );
    team.post(PARTITIONS, &partition).await?.ok()?;
    let valid = until(&team, &path, |slice| condition(slice, "PartitionValid")["status"] == "True").await?;
    assert_eq!(valid["status"]["shardSelector"], "name notin (a,b),region=eu");
    assert!(valid["status"]["endpoints"].is_null());

    let label = async |region| {
        root.patch(&format!("{SHARDS}/root"), MERGE_PATCH, &json!({"metadata": {"labels": {"region": region}}}))
            .await?
            .ok()
    };
    label("eu").await?;
    until_listed(&team, &path, vec![url.clone()]).await?;
    label("us").await?;
    crate::support::settled(&server).await?;
    until_listed(&team, &path, vec![url]).await?;
    team.delete("/apis/apis.kcp.io/v1alpha2/apibindings/widgets").await?.ok()?;
    until_listed(&team, &path, vec![]).await.map(drop)
}

#[tokio::test]
async fn a_gate_lists_every_shard_in_an_export() -> Result<()> {
    const GATE: &str = "--feature-gates=EnableDeprecatedAPIExportVirtualWorkspacesUrls";
    let mut server = warren().flags([format!("{GATE}=true")]).start().await?;
    server.admin().post(SHARDS, &shard("far", json!({}))).await?.ok()?;
    let path = format!("{EXPORTS}/tenancy.kcp.io");
    let urls = [server.admin().at("").url(), "https://far.invalid".into()]
        .map(|base| json!({"url": format!("{base}/services/apiexport/root/tenancy.kcp.io")}));
    until(&server.admin(), &path, |export| export["status"]["virtualWorkspaces"] == json!(urls)).await?;
    let universal = "/apis/tenancy.kcp.io/v1alpha1/workspacetypes/universal";
    until(&server.admin(), universal, |found| found["status"]["virtualWorkspaces"].items().len() == 4).await?;

    server.process.command.arg(format!("{GATE}=false"));
    server.restart().await?;
    until(&server.admin(), &path, |export| export["status"]["virtualWorkspaces"].is_null()).await.map(drop)
}
