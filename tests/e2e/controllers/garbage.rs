//! How the garbage collector finds owners, and frees dependents.

use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH};
use warren_meta::Object;

use crate::support::{
    CONFIG_MAPS, CRDS, SECRETS, WIDGETS, config_map, establish, example_crd, names, settled, until, until_gone, warren,
    widget, workspace,
};

const CLUSTER_ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";

pub fn reference_to(owner: &Value) -> Value {
    json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.name(), "uid": owner.uid()})
}

pub fn owned(name: &str, references: &[Value]) -> Value {
    json!({"metadata": {"name": name, "ownerReferences": references}})
}

fn missing(api_version: &str, kind: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "name": "missing", "uid": format!("{api_version}-{kind}")})
}

async fn references_of(client: &Client, path: &str) -> Result<Value> {
    Ok(client.get(path).await?.ok()?["metadata"]["ownerReferences"].take())
}

#[tokio::test]
async fn an_owner_that_cannot_be_looked_up_never_causes_a_deletion() -> Result<()> {
    let mut server = warren().start().await?;
    let team = workspace(&server.admin(), "team").await?;
    let mut crd = example_crd();
    let mut retired = crd["spec"]["versions"][0].clone();
    retired["name"] = "v0".into();
    retired["served"] = false.into();
    retired["storage"] = false.into();
    crd["spec"]["versions"].as_array_mut().unwrap().push(retired);
    establish(&team, &crd).await?;
    let mut in_v7 = reference_to(&team.post(CONFIG_MAPS, &config_map("owner")).await?.ok()?);
    in_v7["apiVersion"] = "v7".into();

    let kept = [
        ("a", vec![missing("v7", "ConfigMap")]),
        ("b", vec![missing("example.com/v7", "Widget")]),
        ("c", vec![missing("example.com/v0", "Widget")]),
        ("d", vec![missing("authentication.k8s.io/v1", "TokenReview")]),
        ("e", vec![missing("v1", "ConfigMap"), missing("v7", "ConfigMap")]),
        ("f", vec![in_v7]),
    ];
    for (name, references) in &kept {
        team.post(SECRETS, &owned(name, references)).await?.ok()?;
    }
    team.post(SECRETS, &owned("served", &[missing("example.com/v1", "Widget")])).await?.ok()?;
    team.delete(&format!("{CONFIG_MAPS}/owner")).await?.ok()?;
    settled(&server).await?;
    server.restart().await?;
    settled(&server).await?;

    let team = server.admin().workspace("root:team");
    assert_eq!(names(&team.get(SECRETS).await?.ok()?), kept.each_ref().map(|(name, _)| *name));
    for (name, references) in kept {
        assert_eq!(references_of(&team, &format!("{SECRETS}/{name}")).await?, json!(references));
    }
    Ok(())
}

#[tokio::test]
async fn a_cluster_scoped_dependent_of_a_namespaced_owner_stays_and_an_event_says_why() -> Result<()> {
    let server = warren().start().await?;
    let team = workspace(&server.admin(), "team").await?;
    let owner = team.post(CONFIG_MAPS, &config_map("owner")).await?.ok()?;
    let references = [reference_to(&owner), missing("rbac.authorization.k8s.io/v1", "ClusterRole")];
    team.post(CLUSTER_ROLES, &owned("child", &references)).await?.ok()?;
    settled(&server).await?;

    let events = team.get("/api/v1/namespaces/default/events").await?.ok()?;
    assert_eq!(names(&events).len(), 1);
    let event = &events["items"][0];
    assert_eq!(event["reason"], "OwnerRefInvalidNamespace");
    assert_eq!(event["involvedObject"]["kind"], "ClusterRole");
    let owner = format!("[v1/ConfigMap, namespace: , name: owner, uid: {}]", owner.uid());
    assert_eq!(event["message"], format!("ownerRef {owner} does not exist in namespace \"\""));

    team.delete(&format!("{CONFIG_MAPS}/owner")).await?.ok()?;
    settled(&server).await?;
    assert_eq!(references_of(&team, &format!("{CLUSTER_ROLES}/child")).await?, json!(references));
    Ok(())
}

#[tokio::test]
async fn losing_a_reference_to_another_namespace_causes_an_event() -> Result<()> {
    let server = warren().start().await?;
    let team = workspace(&server.admin(), "team").await?;
    let near = reference_to(&team.post(CONFIG_MAPS, &config_map("near")).await?.ok()?);
    let far = reference_to(&team.post("/api/v1/namespaces/kube-system/configmaps", &config_map("far")).await?.ok()?);
    team.post(SECRETS, &owned("child", &[near.clone(), far])).await?.ok()?;
    settled(&server).await?;
    assert_eq!(references_of(&team, &format!("{SECRETS}/child")).await?, json!([near]));
    assert_eq!(team.get("/api/v1/events").await?.ok()?["items"][0]["reason"], "OwnerRefInvalidNamespace");
    Ok(())
}

#[tokio::test]
async fn a_foreground_deletion_ends_with_a_blocking_dependent_whose_reference_has_the_wrong_name() -> Result<()> {
    let server = warren().start().await?;
    let team = workspace(&server.admin(), "team").await?;
    let mut reference = reference_to(&team.post(CONFIG_MAPS, &config_map("owner")).await?.ok()?);
    reference["name"] = "mistyped".into();
    reference["blockOwnerDeletion"] = true.into();
    let mut child = owned("child", &[reference]);
    child.add_finalizer("example.com/hold");
    team.post(SECRETS, &child).await?.ok()?;
    team.delete(&format!("{CONFIG_MAPS}/owner?propagationPolicy=Foreground")).await?.ok()?;
    settled(&server).await?;
    team.patch(&format!("{SECRETS}/child"), MERGE_PATCH, &json!({"metadata": {"finalizers": null}})).await?.ok()?;
    settled(&server).await?;
    team.get(&format!("{CONFIG_MAPS}/owner")).await?.expect(404).map(drop)
}

#[tokio::test]
async fn a_reference_that_is_put_back_after_orphaning_gets_the_child_collected() -> Result<()> {
    let server = warren().start().await?;
    let team = workspace(&server.admin(), "team").await?;
    let race = async |name: String| {
        let reference = reference_to(&team.post(CONFIG_MAPS, &config_map(&name)).await?.ok()?);
        let child = owned(&name, &[reference]);
        let version = team.post(SECRETS, &child).await?.ok()?["metadata"]["resourceVersion"].take();
        let query = format!("fieldSelector=metadata.name%3D{name}&resourceVersion={}", version.text());
        let mut changes = team.watch(&format!("{SECRETS}?{query}")).await?;
        team.delete(&format!("{CONFIG_MAPS}/{name}?propagationPolicy=Orphan")).await?.ok()?;
        assert!(changes.next().await?["object"]["metadata"]["ownerReferences"].is_null());
        team.patch(&format!("{SECRETS}/{name}"), MERGE_PATCH, &child).await?.ok()?;
        assert_eq!(changes.next().await?["type"], "MODIFIED");
        assert_eq!(changes.next().await?["type"], "DELETED", "the reference was stripped again");
        anyhow::Ok(())
    };
    let lane = async |lane: usize| {
        for round in 0..20 {
            race(format!("o{lane}-{round}")).await?;
        }
        anyhow::Ok(())
    };
    try_join_all((0..40).map(lane)).await.map(drop)
}

#[tokio::test]
async fn an_object_that_owns_itself_can_be_deleted_with_orphan() -> Result<()> {
    let server = warren().start().await?;
    let root = server.admin();
    let reference = reference_to(&root.post(CONFIG_MAPS, &config_map("a")).await?.ok()?);
    root.patch(&format!("{CONFIG_MAPS}/a"), MERGE_PATCH, &owned("a", &[reference])).await?.ok()?;
    root.delete(&format!("{CONFIG_MAPS}/a?propagationPolicy=Orphan")).await?.ok()?;
    until_gone(&root, &format!("{CONFIG_MAPS}/a")).await
}

#[tokio::test]
async fn a_deleted_crd_leaves_no_reference_to_its_objects() -> Result<()> {
    let server = warren().start().await?;
    let team = workspace(&server.admin(), "team").await?;
    establish(&team, &example_crd()).await?;
    let plain = reference_to(&team.post(WIDGETS, &widget("plain", 1)).await?.ok()?);
    let mut orphaning = widget("orphaning", 1);
    orphaning.add_finalizer("orphan");
    let orphaning = reference_to(&team.post(WIDGETS, &orphaning).await?.ok()?);
    let unknown = missing("other.example.com/v1", "Gadget");
    team.post(SECRETS, &owned("collected", std::slice::from_ref(&plain))).await?.ok()?;
    team.post(SECRETS, &owned("orphaned", &[orphaning])).await?.ok()?;
    team.post(SECRETS, &owned("shared", &[plain, unknown.clone()])).await?.ok()?;

    team.delete(&format!("{CRDS}/widgets.example.com")).await?.ok()?;
    until(&team, CRDS, |all| names(all).is_empty()).await?;
    assert_eq!(names(&team.get(SECRETS).await?.ok()?), ["orphaned", "shared"]);
    assert!(references_of(&team, &format!("{SECRETS}/orphaned")).await?.is_null());
    assert_eq!(references_of(&team, &format!("{SECRETS}/shared")).await?, json!([unknown]));
    Ok(())
}
