//! Pods' subresources and tokens, and the permission claims on them. No cluster is needed for these.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH, Method};
use warren_meta::Object;

use super::{PODS, bind, tenant};
use crate::support::*;

const ACCOUNTS: &str = "/api/v1/namespaces/default/serviceaccounts";

fn pod(name: &str) -> Value {
    json!({"metadata": {"name": name}, "spec": {"containers": [{"name": "web", "image": "nginx"}]}})
}

fn for_pod(name: &str) -> Value {
    json!({"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": name}}})
}

async fn refusal(answer: impl Future<Output = Result<warren_harness::Response>>, code: u16) -> Result<String> {
    Ok(answer.await?.expect(code)?.json()?["message"].text().into())
}

#[tokio::test]
async fn a_binding_gives_a_pod_its_node_once() -> Result<()> {
    let (_server, ann) = tenant().await?;
    bind(&ann).await?;
    ann.post(PODS, &pod("web")).await?.ok()?;
    let path = format!("{PODS}/web/binding");
    let to = |node: &str| json!({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": "web"}, "target": {"name": node}});
    assert!(refusal(ann.post(&path, &to("")), 422).await?.contains("target.name"));
    ann.post(&format!("{path}?dryRun=All"), &to("tried")).await?.expect(201)?;
    ann.post(&path, &to("one")).await?.expect(201)?;
    assert!(refusal(ann.post(&path, &to("two")), 409).await?.contains(r#"already assigned to node "one""#));
    let bound = ann.get(&format!("{PODS}/web")).await?.ok()?;
    assert_eq!([&bound["spec"]["nodeName"], &condition(&bound, "PodScheduled")["status"]], ["one", "True"]);

    assert!(refusal(ann.get(&format!("{PODS}/web/log")), 400).await?.contains("kubectl kcp bind workloads"));
    ann.get(&format!("{PODS}/other/log")).await?.expect(404).map(drop)
}

#[tokio::test]
async fn a_token_and_its_watches_end_with_its_pod() -> Result<()> {
    let (mut server, ann) = tenant().await?;
    bind(&ann).await?;
    ann.post(PODS, &pod("web")).await?.ok()?;
    ann.post(ACCOUNTS, &json!({"metadata": {"name": "other"}})).await?.ok()?;
    let other = refusal(ann.post(&format!("{ACCOUNTS}/other/token"), &for_pod("web")), 400).await?;
    assert!(other.contains("different serviceaccount"), "{other}");
    ann.post(&format!("{ACCOUNTS}/default/token"), &for_pod("missing")).await?.expect(404)?;
    let issued = ann.post(&format!("{ACCOUNTS}/default/token"), &for_pod("web")).await?.ok()?;
    grant_all(&ann, "system:serviceaccount:default:default").await?;

    server.restart().await?;
    // A Pod's client names no workspace.
    let in_pod = ann.with_token(issued["status"]["token"].text())?.at("");
    let mut watch = in_pod.watch(&format!("{SECRETS}?resourceVersion=0")).await?;
    ann.delete(&format!("{PODS}/web")).await?.ok()?;
    while watch.next_line().await?.is_some() {}
    ann.post(PODS, &pod("web")).await?.ok()?;
    in_pod.get(SECRETS).await?.expect(401).map(drop)
}

/// Returns the export's virtual workspace for `consumer`, which accepts the claims with these selectors.
async fn claiming(provider: &Client, consumer: &Client, name: &str, claims: &[(Value, Value)]) -> Result<Client> {
    let asked = Vec::from_iter(claims.iter().map(|(claim, _)| claim));
    let export = json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIExport", "metadata": {"name": name}, "spec": {"permissionClaims": asked}});
    provider.post(EXPORTS, &export).await?.ok()?;
    let answer = |(claim, selector): &(Value, Value)| {
        let mut answer = claim.clone();
        answer["state"] = if selector.is_null() { "Rejected" } else { "Accepted" }.into();
        answer["selector"] = if selector.is_null() { json!({"matchAll": true}) } else { selector.clone() };
        answer
    };
    let home = cluster_name(provider).await?;
    let spec = json!({"reference": {"export": {"path": home, "name": name}}, "permissionClaims": Vec::from_iter(claims.iter().map(answer))});
    let binding =
        json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIBinding", "metadata": {"name": name}, "spec": spec});
    consumer.post(BINDINGS, &binding).await?.ok()?;
    until(consumer, &format!("{BINDINGS}/{name}"), |binding| binding["status"]["phase"] == "Bound").await?;
    Ok(provider.at(&format!("/services/apiexport/{home}/{name}/clusters/{}", cluster_name(consumer).await?)))
}

#[tokio::test]
async fn tokens_need_a_claim_of_their_own_and_only_the_selected_accounts_have_them() -> Result<()> {
    let (server, provider) = tenant().await?;
    let consumer = workspace(&server.admin(), "consumer").await?;
    consumer.post(ACCOUNTS, &json!({"metadata": {"name": "lent", "labels": {"lent": "yes"}}})).await?.ok()?;
    let accounts = (json!({"resource": "serviceaccounts", "verbs": ["get"]}), json!({"matchLabels": {"lent": "yes"}}));
    let tokens = json!({"resource": "serviceaccounts/token", "verbs": ["create"]});
    let all = json!({"matchAll": true});
    let ask = async |view: &Client, account: &str, request: Value| {
        anyhow::Ok(view.post(&format!("{ACCOUNTS}/{account}/token"), &request).await?.status)
    };

    let everything = (json!({"resource": "serviceaccounts", "verbs": ["*"]}), all.clone());
    let without = claiming(&provider, &consumer, "without", &[everything]).await?;
    let rejected =
        claiming(&provider, &consumer, "rejected", &[accounts.clone(), (tokens.clone(), Value::Null)]).await?;
    let with = claiming(&provider, &consumer, "with", &[accounts, (tokens.clone(), all)]).await?;
    assert_eq!([ask(&without, "lent", json!({})).await?, ask(&rejected, "lent", json!({})).await?], [403, 403]);
    assert_eq!([ask(&with, "lent", json!({})).await?, ask(&with, "default", json!({})).await?], [201, 404]);
    assert!(with.get("/api/v1").await?.text().contains("serviceaccounts/token"));
    assert!(!without.get("/api/v1").await?.text().contains("serviceaccounts/token"));

    // It has no claim on Secrets, and so cannot learn which there are.
    consumer.post(SECRETS, &json!({"metadata": {"name": "private"}})).await?.ok()?;
    let tied = json!({"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "private"}}});
    assert_eq!(ask(&with, "lent", tied).await?, 404);

    let alone = json!({"spec": {"permissionClaims": [tokens]}});
    let refused = refusal(provider.patch(&format!("{EXPORTS}/with"), MERGE_PATCH, &alone), 422).await?;
    assert!(refused.contains("serviceaccounts must be claimed too"), "{refused}");
    Ok(())
}

#[tokio::test]
async fn only_one_provider_that_may_serve_runs_a_workspaces_pods() -> Result<()> {
    let (server, provider) = tenant().await?;
    let consumer = workspace(&server.admin(), "consumer").await?;
    bind(&consumer).await?;
    consumer.post(PODS, &pod("web")).await?.ok()?;
    let kinds = consumer.get(&format!("{BINDINGS}/workloads.warren.io")).await?.ok()?;
    let identity = &kinds["status"]["boundResources"][0]["schema"]["identityHash"];
    let on_pods = |verb: &str| {
        [(json!({"resource": "pods", "identityHash": identity, "verbs": [verb]}), json!({"matchAll": true}))]
    };

    claiming(&provider, &consumer, "everything", &on_pods("*")).await?;
    consumer.get(&format!("{PODS}/web/log")).await?.expect(400)?;
    claiming(&provider, &consumer, "first", &on_pods("serve")).await?;
    stays_for_its_grace_period(&consumer).await?;
    let second = claiming(&provider, &consumer, "second", &on_pods("serve")).await;
    assert!(second.is_err_and(|error| error.to_string().contains("runs this workspace's pods already")));

    let_in(&provider, "bob").await?;
    grant(
        &provider,
        "bob",
        json!({"apiGroups": ["apis.kcp.io"], "resources": ["apiexports/content"], "verbs": ["get", "list", "watch"]}),
    )
    .await?;
    let tunnel = format!("/services/apiexport/{}/first/clusters/*/tunnel", cluster_name(&provider).await?);
    server.user("bob")?.at("").request(Method::GET, &tunnel).send().await?.expect(403)?;
    assert!(refusal(provider.at("").get(&tunnel), 400).await?.contains("Upgrade: warren-tunnel/1"));
    Ok(())
}

/// The workspace has a provider that serves its Pods, whose agent never comes.
async fn stays_for_its_grace_period(workspace: &Client) -> Result<()> {
    let mut running = pod("running");
    running["spec"]["nodeName"] = "one".into();
    workspace.post(PODS, &running).await?.ok()?;
    let path = format!("{PODS}/running");
    for (query, seconds) in [("", 30), ("?gracePeriodSeconds=900", 30), ("?gracePeriodSeconds=20", 20)] {
        assert_eq!(
            workspace.delete(&format!("{path}{query}")).await?.ok()?["metadata"]["deletionGracePeriodSeconds"],
            seconds
        );
    }
    workspace.patch(&path, MERGE_PATCH, &json!({"metadata": {"labels": {"a": "b"}}})).await?.ok()?;
    workspace.get(&path).await?.expect(200)?;
    workspace.delete(&format!("{path}?gracePeriodSeconds=1")).await?.ok()?;
    until_gone(workspace, &path).await
}
