//! Joining, scheduling and deleting across shards.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use warren_harness::{Etcd, MERGE_PATCH, Method, eventually, within};
use warren_meta::Object;

use super::pair::{Credentials, Pair, workspace_on};
use crate::identity::workspace_issuers::with_issuer;
use crate::support::{
    CONFIG_MAPS, EXPORTS, Issuer, LOGICAL_CLUSTER, LOGICAL_CLUSTERS, SHARDS, TYPES, WORKSPACES, condition, config_map,
    grant, grant_all, names, until, until_gone, until_ready, warren, yaml,
};

#[tokio::test]
async fn a_workspace_lives_on_the_shard_that_it_selects() -> Result<()> {
    let pair = Pair::start().await?;
    let registered = pair.top().get(&format!("{SHARDS}/other")).await?.ok()?;
    assert_eq!(registered["spec"]["baseURL"], pair.url("other"));
    grant(&pair.top(), "ann", json!({"verbs": ["create", "get"], "apiGroups": ["*"], "resources": ["workspaces"]}))
        .await?;
    let far = pair.workspace(&pair.client("root", "ann", "root"), "far", "other").await?;
    let ann = far.client.with_token("ann")?;
    ann.post(CONFIG_MAPS, &config_map("a")).await?.ok()?;
    let back = pair.workspace(&ann, "back", "root").await?;
    assert_eq!(back.client.get(LOGICAL_CLUSTER).await?.ok()?.annotation("kcp.io/path"), Some("root:far:back"));
    let shown = pair.top().get(&format!("{WORKSPACES}/far")).await?.ok()?;
    assert_eq!(shown.annotation("experimental.tenancy.kcp.io/owner"), Some(r#"{"username":"ann"}"#));

    // Each shard serves only its own, though it has mirrors of the other's.
    for (shard, path) in [("root", "root:far"), ("root", &far.cluster), ("other", "root"), ("other", &back.cluster)] {
        let answer = pair.client(shard, "master", path).get(LOGICAL_CLUSTER).await?.expect(429)?;
        assert_eq!(answer.headers["retry-after"], "1");
    }
    let refusal = ["error: cannot enter root:far: the logical cluster is on another shard"];
    crate::support::expect_on(&pair.root, "kubectl ws far 2>&1 || true", &refusal).await?;
    pair.client("root", "ann", "root:far").without_token().get(LOGICAL_CLUSTER).await?.expect(403)?;
    let all = pair.client("other", "master", "*");
    assert_eq!(names(&all.get(LOGICAL_CLUSTERS).await?.ok()?).len(), 1);
    assert!(names(&all.get(EXPORTS).await?.ok()?).is_empty());
    all.at("").with_token("admin")?.get("/metrics").await?.expect(200)?;

    let mut held = config_map("held");
    held.add_finalizer("example.com/hold");
    back.client.post(CONFIG_MAPS, &held).await?.ok()?;
    pair.top().delete(&format!("{WORKSPACES}/far")).await?.ok()?;
    until(&pair.top(), &format!("{WORKSPACES}/far"), |far| {
        condition(far, "WorkspaceContentDeleted")["status"] == "False"
    })
    .await?;
    let free = json!({"metadata": {"finalizers": null}});
    back.client.patch(&format!("{CONFIG_MAPS}/held"), MERGE_PATCH, &free).await?.ok()?;
    until_gone(&pair.top(), &format!("{WORKSPACES}/far")).await?;
    assert!(names(&all.get(LOGICAL_CLUSTERS).await?.ok()?).is_empty());
    assert_eq!(names(&pair.client("root", "master", "*").get(LOGICAL_CLUSTERS).await?.ok()?).len(), 1);

    // A cluster that a master deletes takes its Workspace along.
    let again = pair.workspace(&pair.top(), "far", "other").await?;
    again.client.with_token("master")?.delete(LOGICAL_CLUSTER).await?.ok()?;
    until_gone(&pair.top(), &format!("{WORKSPACES}/far")).await
}

#[tokio::test]
async fn a_type_and_its_initializer_reach_another_shard() -> Result<()> {
    let pair = Pair::start().await?;
    let types = pair.workspace(&pair.top(), "types", "root").await?;
    let parent = pair.workspace(&pair.top(), "parent", "other").await?;
    let special = yaml(
        "{apiVersion: tenancy.kcp.io/v1alpha1, kind: WorkspaceType, metadata: {name: special},
          spec: {initializer: true, extend: {with: [{path: root, name: universal}]}}}",
    );
    types.client.post(TYPES, &special).await?.ok()?;
    grant_all(&parent.client, "ann").await?;
    let (ann, mut child) = (parent.client.with_token("ann")?, workspace_on("child", "other"));
    child["spec"]["type"] = json!({"path": "root:types", "name": "special"});
    eventually("the type", async || parent.client.post(&format!("{WORKSPACES}?dryRun=All"), &child).await?.ok())
        .await?;
    ann.post(WORKSPACES, &child).await?.expect(403)?;
    let rule =
        json!({"verbs": ["use", "initialize"], "apiGroups": ["tenancy.kcp.io"], "resources": ["workspacetypes"]});
    grant(&types.client, "ann", rule).await?;
    eventually("the right to use it", async || ann.post(WORKSPACES, &child).await?.ok()).await?;

    let url = format!("{}/services/initializingworkspaces/{}:special", pair.url("other"), types.cluster);
    let lists_url =
        |found: &serde_json::Value| found["status"]["virtualWorkspaces"].items().iter().any(|one| one["url"] == url);
    until(&types.client, &format!("{TYPES}/special"), lists_url).await?;
    let waiting = until(&ann.at(&format!("{url}/clusters/*")), LOGICAL_CLUSTERS, |list| names(list).len() == 1).await?;
    let initializer = ann.at(&format!("{url}/clusters/{}", waiting["items"][0].annotation("kcp.io/cluster").unwrap()));
    initializer
        .patch(&format!("{LOGICAL_CLUSTER}/status"), MERGE_PATCH, &json!({"status": {"initializers": []}}))
        .await?
        .ok()?;
    until_ready(&ann, "child").await.map(drop)
}

#[tokio::test]
async fn work_for_a_shard_that_is_down_waits_for_it() -> Result<()> {
    let mut pair = Pair::start().await?;
    pair.workspace(&pair.top(), "old", "other").await?;
    pair.other.process.kill();
    let top = pair.top();
    for name in ["new", "brief"] {
        top.post(WORKSPACES, &workspace_on(name, "other")).await?.ok()?;
        until(&top, &format!("{WORKSPACES}/{name}"), |new| {
            condition(new, "WorkspaceScheduled")["reason"] == "WaitingForShard"
        })
        .await?;
    }
    for name in ["old", "brief"] {
        top.delete(&format!("{WORKSPACES}/{name}")).await?.ok()?;
    }
    pair.workspace(&top, "near", "root").await?;
    assert_eq!(names(&top.get(WORKSPACES).await?.ok()?), ["brief", "near", "new", "old"]);

    pair.other.restart().await?;
    until(&top, WORKSPACES, |list| names(list) == ["near", "new"]).await?;
    until_ready(&top, "new").await?;
    assert_eq!(names(&pair.client("other", "master", "*").get(LOGICAL_CLUSTERS).await?.ok()?).len(), 1);
    Ok(())
}

#[tokio::test]
async fn a_wrong_set_up_is_refused_and_overwrites_nothing() -> Result<()> {
    let mut pair = Pair::start().await?;
    let cases = [
        (warren().flags(["--run-virtual-workspaces=false"]), "virtual workspaces always run in the shard"),
        (warren().flags(["--shard-name=alone"]), "needs --cache-kubeconfig and --root-shard-kubeconfig-file"),
        (warren().flags(["--shard-name=a/b"]), "invalid value 'a/b'"),
        (warren().flags(["--cache-kubeconfig=missing"]), "--cache-kubeconfig missing"),
        (pair.files.joining("other", &pair.root, pair.root.port())?, "knows another shard named \"other\""),
    ];
    for (launch, message) in cases {
        let error = format!("{:#}", launch.start().await.err().unwrap());
        assert!(error.contains(message), "{error}");
    }
    assert_eq!(pair.top().get(&format!("{SHARDS}/other")).await?.ok()?["spec"]["baseURL"], pair.url("other"));

    pair.other.process.command.arg("--shard-name=renamed");
    let error = format!("{:#}", pair.other.restart().await.unwrap_err());
    assert!(error.contains("the stored data is that of the shard \"other\""), "{error}");

    // The way that the message names frees the name.
    pair.client("root", "master", "").at("/services/cache").delete("/shards/other").await?.ok()?;
    pair.other = pair.files.joining("other", &pair.root, pair.root.port())?.start().await?;
    until(&pair.top(), &format!("{SHARDS}/other"), |shard| shard["spec"]["baseURL"] == pair.url("other"))
        .await
        .map(drop)
}

#[tokio::test]
async fn a_types_issuer_counts_on_another_shard() -> Result<()> {
    let (pair, issuer) = (Pair::start().await?, Issuer::start().await?);
    let org = pair.workspace(&pair.top(), "org", "root").await?.client;
    let closed = json!({"metadata": {"annotations": {"experimental.core.kcp.io/unschedulable": ""}}});
    pair.top().patch(&format!("{SHARDS}/root"), MERGE_PATCH, &closed).await?.ok()?;
    let (_, cluster) = with_issuer(&org, "team", issuer.entry("")).await?;
    let team = pair.client("other", "admin", &cluster);
    let visitor = team.with_token(&issuer.token(json!({})))?;
    visitor.get(CONFIG_MAPS).await?.expect(403)?;
    org.delete("/apis/tenancy.kcp.io/v1alpha1/workspaceauthenticationconfigurations/team").await?.ok()?;
    eventually("the issuer to go", async || visitor.get(CONFIG_MAPS).await?.expect(401).map(drop)).await
}

#[tokio::test]
async fn another_replica_of_a_shard_takes_over_the_exchange() -> Result<()> {
    let (files, etcd) = (Credentials::new()?, Etcd::start().await?);
    let root = files.shard().start().await?;
    let flags = [format!("--etcd-servers={}", etcd.url()), "--enable-leader-election".into()];
    let replica = || anyhow::Ok(files.joining("other", &root, root.port())?.flags(&flags));
    let (mut first, other) = (replica()?.start().await?, replica()?.start().await?);
    first.process.terminate().await?;
    let pair = Pair { root, other, files };
    until(&pair.top(), &format!("{SHARDS}/other"), |shard| shard["spec"]["baseURL"] == pair.url("other")).await?;
    pair.workspace(&pair.top(), "team", "other").await?.client.get(CONFIG_MAPS).await?.ok().map(drop)
}

async fn until_access(pair: &Pair, name: &str, wanted: &str) -> Result<()> {
    within(Duration::from_secs(90), "the column ACCESS", async || {
        let top = pair.top();
        let request = top.request(Method::GET, &format!("{WORKSPACES}/{name}"));
        let table = request.header("accept", "application/json;as=Table;v=v1;g=meta.k8s.io").send().await?.ok()?;
        let column = table["columnDefinitions"].items().iter().position(|column| column["name"] == "Access");
        let cell = &table["rows"][0]["cells"][column.expect("there is a column Access")];
        ensure!(cell.text() == wanted, "it is {cell}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_workspace_shows_that_it_is_inactive_or_that_its_shard_is_down() -> Result<()> {
    let mut pair = Pair::start().await?;
    for (name, shard) in [("near", "root"), ("far", "other")] {
        let placed = pair.workspace(&pair.top(), name, shard).await?;
        for (is_inactive, shown) in [("true", "Inactive"), ("false", "")] {
            let mark = json!({"metadata": {"annotations": {"core.kcp.io/inactive": is_inactive}}});
            placed.client.patch(LOGICAL_CLUSTER, MERGE_PATCH, &mark).await?.ok()?;
            until_access(&pair, name, shown).await?;
        }
    }

    pair.other.process.terminate().await?;
    until_access(&pair, "far", "ShardUnreachable").await?;
    pair.root.restart().await?;
    crate::support::expect_on(
        &pair.root,
        "kubectl get workspace far | awk '{print $NF}'",
        &["ACCESS", "ShardUnreachable"],
    )
    .await?;
    until_access(&pair, "near", "").await?;
    pair.other.restart().await?;
    until_access(&pair, "far", "").await
}
