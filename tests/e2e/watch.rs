//! Watches and paged lists, where kube-apiserver on the tests' etcd cannot be the judge.

mod revocation;
mod websocket;

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{MERGE_PATCH, Watch};

use crate::support::{
    CONFIG_MAPS, CRDS, WIDGETS, config_map, establish, example_crd, example_widget, names, warren, workspace,
};

async fn next(watch: &mut Watch) -> Result<String> {
    let event = watch.next().await?;
    Ok(format!(
        "{} {}",
        event["type"].as_str().unwrap(),
        event["object"]["metadata"]["name"].as_str().unwrap_or_default()
    ))
}

fn version(object: &Value) -> &str {
    object["metadata"]["resourceVersion"].as_str().unwrap()
}

#[tokio::test]
async fn a_streaming_list_ends_with_a_bookmark_and_goes_on_as_a_watch() -> Result<()> {
    let server = warren().start().await?;
    let client = workspace(&server.admin(), "team").await?;
    let label = async |name: &str, value: Value| {
        client
            .patch(&format!("{CONFIG_MAPS}/{name}"), MERGE_PATCH, &json!({"metadata": {"labels": {"on": value}}}))
            .await?
            .ok()
    };
    for name in ["a", "b"] {
        client.post(CONFIG_MAPS, &config_map(name)).await?.ok()?;
    }
    label("a", json!("1")).await?;
    let query = "labelSelector=on&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";
    let mut watch = client.watch(&format!("{CONFIG_MAPS}?{query}")).await?;
    assert_eq!(next(&mut watch).await?, "ADDED a");
    let bookmark = watch.next().await?;
    assert_eq!((&bookmark["type"], &bookmark["object"]["kind"]), (&json!("BOOKMARK"), &json!("ConfigMap")));
    assert_eq!(bookmark["object"]["metadata"]["annotations"], json!({"k8s.io/initial-events-end": "true"}));

    for (name, value) in [("b", json!("1")), ("b", json!("2")), ("a", Value::Null)] {
        label(name, value).await?;
    }
    let resumed = format!("{CONFIG_MAPS}?labelSelector=on&resourceVersion={}", version(&bookmark["object"]));
    for mut watch in [watch, client.watch(&resumed).await?] {
        assert_eq!(
            [next(&mut watch).await?, next(&mut watch).await?, next(&mut watch).await?],
            ["ADDED b", "MODIFIED b", "DELETED a"]
        );
    }

    let now = client.get(CONFIG_MAPS).await?.ok()?;
    let mut idle = client
        .watch(&format!("{CONFIG_MAPS}?resourceVersion={}&timeoutSeconds=1&allowWatchBookmarks=true", version(&now)))
        .await?;
    assert_eq!(next(&mut idle).await?, "BOOKMARK ");
    assert!(idle.next_line().await?.is_none());
    Ok(())
}

#[tokio::test]
async fn pages_show_one_version_until_it_is_forgotten() -> Result<()> {
    let mut server = warren().start().await?;
    let client = workspace(&server.admin(), "team").await?;
    for name in ["a", "b", "c"] {
        client.post(CONFIG_MAPS, &config_map(name)).await?.ok()?;
    }
    let first = client.get(&format!("{CONFIG_MAPS}?limit=2")).await?.ok()?;
    assert_eq!((names(&first), &first["metadata"]["remainingItemCount"]), (vec!["a", "b"], &json!(2)));
    client.delete(&format!("{CONFIG_MAPS}/c")).await?.ok()?;
    client.post(CONFIG_MAPS, &config_map("d")).await?.ok()?;
    let rest = format!("{CONFIG_MAPS}?limit=2&continue={}", first["metadata"]["continue"].as_str().unwrap());
    let second = client.get(&rest).await?.ok()?;
    assert_eq!(
        (names(&second), &second["metadata"]),
        (vec!["c", "kube-root-ca.crt"], &json!({"resourceVersion": version(&first)}))
    );

    server.restart().await?;
    let client = server.admin().workspace("root:team");
    assert_eq!(client.get(&rest).await?.expect(410)?.json()?["reason"], "Expired");
    let mut stale = client.watch(&format!("{CONFIG_MAPS}?resourceVersion={}", version(&first))).await?;
    let error = stale.next().await?;
    assert_eq!((&error["type"], &error["object"]["code"]), (&json!("ERROR"), &json!(410)));
    assert!(stale.next_line().await?.is_none());
    Ok(())
}

#[tokio::test]
async fn a_watch_sees_the_last_objects_go_and_ends_with_their_crd() -> Result<()> {
    let server = warren().start().await?;
    let client = workspace(&server.admin(), "team").await?;
    establish(&client, &example_crd()).await?;
    client.post(WIDGETS, &example_widget()).await?.ok()?;
    let mut watch = client.watch(WIDGETS).await?;
    client.delete(&format!("{CRDS}/widgets.example.com")).await?.ok()?;
    assert_eq!([next(&mut watch).await?, next(&mut watch).await?], ["ADDED first", "DELETED first"]);
    assert!(watch.next_line().await?.is_none());
    Ok(())
}
