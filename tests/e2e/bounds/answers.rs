//! An answer may be far larger than what is stored, since it is made as the client reads it.

use anyhow::Result;
use futures_util::future::try_join_all;
use http_body_util::BodyExt;
use serde_json::{Value, json};
use warren_harness::{MERGE_PATCH, Method};
use warren_meta::Object;

use super::check_peak;
use crate::support::*;

const THINGS: &str = "/apis/example.com/v1/things";
const COUNT: usize = 300;
const DEFAULT_BYTES: usize = 1_000_000;

fn things(field: Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"text": field}}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    let names = json!({"plural": "things", "kind": "Thing"});
    let spec = json!({"group": "example.com", "scope": "Cluster", "names": names, "versions": versions});
    json!({"metadata": {"name": "things.example.com"}, "spec": spec})
}

#[tokio::test]
async fn a_list_and_a_watch_larger_than_the_memory_arrive_whole() -> Result<()> {
    let server = capped(warren().user("ann", &[]).flags(["--memory-limit=256Mi"])).await?;
    let tenant = hand_over(&server, &workspace(&server.admin(), "tenant").await?, "ann").await?;
    establish(&tenant, &things(json!({"type": "string"}))).await?;
    let thing = json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"generateName": "t"}});
    try_join_all((0..COUNT).map(async |_| tenant.post(THINGS, &thing).await?.ok())).await?;
    let defaulted = things(json!({"type": "string", "default": "x".repeat(DEFAULT_BYTES)}));
    tenant.patch(&format!("{CRDS}/things.example.com"), MERGE_PATCH, &defaulted).await?.ok()?;

    let (mut list, mut bytes) = (tenant.request(Method::GET, THINGS).unread().await?.into_body(), 0);
    while let Some(frame) = list.frame().await {
        bytes += frame?.data_ref().map_or(0, |data| data.len());
    }
    assert_eq!(bytes / DEFAULT_BYTES, COUNT);
    let mut watch = tenant.watch(THINGS).await?;
    for _ in 0..COUNT {
        assert_eq!(watch.next().await?["object"]["text"].text().len(), DEFAULT_BYTES);
    }
    check_peak(&server)
}

#[tokio::test]
async fn top_shows_a_tenants_memory_controller_time_and_writes() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let tenant = hand_over(&server, &workspace(&server.admin(), "tenant").await?, "ann").await?;
    workspace(&server.admin(), "idle").await?;
    tenant.post(CONFIG_MAPS, &sized("large", 1_000_000)).await?.ok()?;
    tenant.post("/api/v1/namespaces", &json!({"metadata": {"name": "app"}})).await?.ok()?;
    let has_controller_time = |usage: &Value| usage["items"][0]["controllerCpu"].as_f64() > Some(0.0);
    let usage = &until(&tenant, "/usage", has_controller_time).await?["items"][0];
    let figure = |name: &str| usage[name].as_f64().unwrap();
    assert!((1e6..2e6).contains(&figure("memory")), "{usage}");
    assert!(figure("written") > 1e6 / 60.0, "{usage}");
    for column in ["memory", "written"] {
        let expected = ["WORKSPACE CPU REQUESTS/S REFUSALS/S WATCHES OBJECTS BYTES MEMORY CONTROLLERS", "root:tenant"];
        expect_on(&server, &format!("warren top --sort-by {column} --limit 1"), &expected).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_caller_whose_rights_are_costly_to_check_pays_for_it() -> Result<()> {
    let server = warren().user("ann", &[]).user("bob", &[]).start().await?;
    let tenant = hand_over(&server, &workspace(&server.admin(), "tenant").await?, "ann").await?;
    let_in(&tenant, "bob").await?;
    let rule =
        json!({"verbs": ["get"], "apiGroups": [""], "resources": ["secrets"], "resourceNames": ["x".repeat(300_000)]});
    grant(&tenant, "bob", rule).await?;
    let requests_in_root = async || {
        let usage = server.admin().get("/usage").await?.ok()?;
        let root = usage["items"].items().iter().find(|row| row["workspace"] == "root").unwrap();
        anyhow::Ok(root["requests"].as_f64().unwrap())
    };
    assert_eq!(requests_in_root().await?, 0.0);
    for _ in 0..2 {
        tenant.with_token(server.token("bob")?)?.get(CONFIG_MAPS).await?.expect(403)?;
    }
    assert!(requests_in_root().await? > 0.0);
    Ok(())
}
