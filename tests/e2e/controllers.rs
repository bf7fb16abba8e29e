//! Kubernetes' own controllers in a workspace: namespaces, quotas, the expiry of events and garbage collection.

mod garbage;
mod kills;
mod restarts;
mod sleeping;

use anyhow::Result;
use futures_util::future::{join_all, try_join_all};
use serde_json::json;

use crate::support::{CONFIG_MAPS, config_map, names, until, until_gone, warren, workspace};

#[tokio::test]
async fn nothing_slips_into_a_namespace_that_is_being_deleted() -> Result<()> {
    let server = warren().start().await?;
    let client = workspace(&server.admin(), "team").await?;
    for round in 0..10 {
        let namespace = format!("/api/v1/namespaces/n{round}");
        client.post("/api/v1/namespaces", &json!({"metadata": {"name": format!("n{round}")}})).await?.ok()?;
        let maps = format!("{namespace}/configmaps");
        let requests = (0..40).map(async |n| match n {
            20 => client.delete(&namespace).await,
            _ => client.post(&maps, &config_map(&format!("c{n}"))).await,
        });
        for answer in join_all(requests).await {
            let answer = answer?;
            assert!([200, 201, 403, 404].contains(&answer.status), "{}", answer.text());
        }
        until_gone(&client, &namespace).await?;
        assert_eq!(names(&client.get(&maps).await?.ok()?), [""; 0]);
    }
    Ok(())
}

#[tokio::test]
async fn a_hundred_concurrent_creates_against_a_quota_of_ten_yield_ten() -> Result<()> {
    for launch in [warren(), warren().own_etcd()] {
        let server = launch.start().await?;
        let client = workspace(&server.admin(), "team").await?;
        // The workspace-wide quota also counts what is in the other namespace.
        for (resource, annotations, namespaces) in [
            ("secrets", json!({}), ["default"; 2]),
            (
                "count/leases.coordination.k8s.io",
                json!({"experimental.quota.kcp.io/cluster-scoped": "true"}),
                ["default", "kube-system"],
            ),
        ] {
            let quota = json!({"metadata": {"generateName": "q", "annotations": annotations}, "spec": {"hard": {resource: "10"}}});
            let quotas = "/api/v1/namespaces/default/resourcequotas";
            let quota = client.post(quotas, &quota).await?.ok()?;
            let (group, plural) =
                if resource == "secrets" { ("api", "secrets") } else { ("apis/coordination.k8s.io", "leases") };
            let creates = (0..100).map(async |n| {
                client
                    .post(
                        &format!("/{group}/v1/namespaces/{}/{plural}", namespaces[n % 2]),
                        &json!({"metadata": {"name": format!("o{n}")}}),
                    )
                    .await
            });
            let codes: Vec<u16> = try_join_all(creates).await?.iter().map(|answer| answer.status).collect();
            assert_eq!([201, 403].map(|wanted| codes.iter().filter(|code| **code == wanted).count()), [10, 90]);
            let path = format!("{quotas}/{}", quota["metadata"]["name"].as_str().unwrap());
            until(&client, &path, |quota| quota["status"]["used"][resource] == "10").await?;
        }
    }
    Ok(())
}

#[tokio::test]
async fn events_expire() -> Result<()> {
    let server = warren().flags(["--event-ttl=1s"]).start().await?;
    let event = json!({"metadata": {"name": "e"}, "involvedObject": {"namespace": "default"}});
    server.admin().post("/api/v1/namespaces/default/events", &event).await?.ok()?;
    until_gone(&server.admin(), "/apis/events.k8s.io/v1/namespaces/default/events/e").await
}

#[tokio::test]
async fn an_owner_in_another_namespace_counts_as_gone_and_an_event_says_so() -> Result<()> {
    let server = warren().start().await?;
    let root = server.admin();
    let owner = root.post("/api/v1/namespaces/kcp-system/configmaps", &config_map("owner")).await?.ok()?;
    for (name, kind, owners_name) in [("child", "ConfigMap", "owner"), ("confused", "Secret", "other")] {
        let mut child = config_map(name);
        child["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "v1", "kind": kind, "name": owners_name, "uid": owner["metadata"]["uid"]}]);
        root.post(CONFIG_MAPS, &child).await?.ok()?;
        until_gone(&root, &format!("{CONFIG_MAPS}/{name}")).await?;
        let about = format!("/api/v1/events?fieldSelector=involvedObject.name%3D{name}");
        assert_eq!(root.get(&about).await?.ok()?["items"][0]["reason"], "OwnerRefInvalidNamespace");
    }
    Ok(())
}
