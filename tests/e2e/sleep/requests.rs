//! Reads and writes of one workspace.

use anyhow::Result;
use serde_json::json;
use warren_harness::{MERGE_PATCH, Method};
use warren_meta::Object;

use super::on_both_backends;
use crate::support::{
    CLUSTER_ROLE_BINDINGS, CONFIG_MAPS, WIDGETS, asleep, config_map, establish, example_crd, hand_over, loads, names,
    until, widget, workspace,
};

#[tokio::test]
async fn every_verb_finds_a_sleeping_workspace_as_it_was() -> Result<()> {
    for launch in on_both_backends() {
        let server = launch.start().await?;
        let ann = hand_over(&server, &workspace(&server.admin(), "tenant").await?, "ann").await?;
        establish(&ann, &example_crd()).await?;
        let first = format!("{WIDGETS}/first");

        asleep(&server).await?;
        let created = ann.post(WIDGETS, &widget("first", 1)).await?.ok()?;
        asleep(&server).await?;
        assert_eq!(ann.get(&first).await?.ok()?, created);
        asleep(&server).await?;
        ann.post(WIDGETS, &widget("first", 1)).await?.expect(409)?;
        asleep(&server).await?;
        let patched = ann.patch(&first, MERGE_PATCH, &json!({"spec": {"size": 2}})).await?.ok()?;
        asleep(&server).await?;
        ann.put(&first, &created).await?.expect(409)?;
        asleep(&server).await?;
        assert_eq!(ann.get(WIDGETS).await?.ok()?["items"], json!([patched]));
        asleep(&server).await?;
        assert!(ann.get("/apis/example.com/v1").await?.expect(200)?.text().contains("widgets"));
        asleep(&server).await?;
        assert_eq!(names(&ann.delete(WIDGETS).await?.ok()?), ["first"]);
        asleep(&server).await?;
        ann.get(&first).await?.expect(404)?;
    }
    Ok(())
}

#[tokio::test]
async fn a_request_wakes_only_its_own_workspace_and_only_after_its_login() -> Result<()> {
    for launch in on_both_backends() {
        let server = launch.start().await?;
        let team = workspace(&workspace(&server.admin(), "company").await?, "team").await?;
        let ann = hand_over(&server, &team, "ann").await?.workspace("root:company:team");

        let before = asleep(&server).await?;
        let stranger = ann.with_token("unknown")?;
        stranger.get(CONFIG_MAPS).await?.expect(401)?;
        stranger.workspace("root:company:missing").get(CONFIG_MAPS).await?.expect(401)?;
        stranger.get("/readyz").await?.expect(200)?;
        server.admin().get("/usage").await?.expect(200)?;
        assert_eq!(loads(&server).await?, before);

        ann.get(CONFIG_MAPS).await?.ok()?;
        assert_eq!(loads(&server).await?, before + 1.0);
    }
    Ok(())
}

#[tokio::test]
async fn a_revoked_role_and_a_deleted_account_fail_the_next_request() -> Result<()> {
    const ACCOUNTS: &str = "/api/v1/namespaces/default/serviceaccounts";
    for launch in on_both_backends() {
        let server = launch.start().await?;
        let tenant = workspace(&server.admin(), "tenant").await?;
        let ann = hand_over(&server, &tenant, "ann").await?;
        tenant.post(ACCOUNTS, &json!({"metadata": {"name": "robot"}})).await?.ok()?;
        asleep(&server).await?;
        let issued = ann.post(&format!("{ACCOUNTS}/robot/token"), &json!({"spec": {}})).await?.ok()?;
        let robot = tenant.with_token(issued["status"]["token"].text())?;
        asleep(&server).await?;
        robot.get("/api").await?.expect(200)?;

        tenant.delete(&format!("{CLUSTER_ROLE_BINDINGS}/ann")).await?.ok()?;
        tenant.delete(&format!("{ACCOUNTS}/robot")).await?.ok()?;
        asleep(&server).await?;
        ann.get(CONFIG_MAPS).await?.expect(403)?;
        asleep(&server).await?;
        robot.get("/api").await?.expect(401)?;
    }
    Ok(())
}

#[tokio::test]
async fn a_quota_stays_exact() -> Result<()> {
    const QUOTAS: &str = "/api/v1/namespaces/default/resourcequotas";
    for launch in on_both_backends() {
        let server = launch.start().await?;
        let ann = hand_over(&server, &workspace(&server.admin(), "tenant").await?, "ann").await?;
        // The namespace has one ConfigMap from the start.
        let quota = json!({"metadata": {"name": "few"}, "spec": {"hard": {"count/configmaps": "6"}}});
        ann.post(QUOTAS, &quota).await?.ok()?;
        until(&ann, &format!("{QUOTAS}/few"), |quota| quota["status"]["used"]["count/configmaps"] == "1").await?;
        ann.post(CONFIG_MAPS, &config_map("early")).await?.ok()?;

        asleep(&server).await?;
        let create = async |number| ann.post(CONFIG_MAPS, &config_map(&format!("n{number}"))).await;
        let answers = futures_util::future::try_join_all((0..12).map(create)).await?;
        let count = |code: u16| answers.iter().filter(|answer| answer.status == code).count();
        assert_eq!([count(201), count(403)], [4, 8]);
        asleep(&server).await?;
        ann.post(&format!("{CONFIG_MAPS}?dryRun=All"), &config_map("late")).await?.expect(403)?;
    }
    Ok(())
}

/// A field of a protobuf message.
fn field(number: u8, content: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = vec![number << 3 | 2];
    prost::encode_length_delimiter(content.len(), &mut bytes)?;
    bytes.extend(content);
    Ok(bytes)
}

#[tokio::test]
async fn a_config_map_of_1_mib_is_stored_however_its_json_is_escaped() -> Result<()> {
    const BYTES: usize = 1_040_000;
    for launch in on_both_backends() {
        let server = launch.start().await?;
        let ann = hand_over(&server, &workspace(&server.admin(), "tenant").await?, "ann").await?;
        let csv = "\"a\",\"b\"\n".repeat(BYTES / 8);
        ann.post(CONFIG_MAPS, &json!({"metadata": {"name": "csv"}, "data": {"text": csv}})).await?.expect(201)?;

        // As JSON this is twice what a body may be, here as in Kubernetes.
        let controls = String::from_iter((0..BYTES).map(|_| char::from(rand::random_range(14..32u8))));
        let entry = [field(1, b"text")?, field(2, controls.as_bytes())?].concat();
        let object = [field(1, &field(1, b"controls")?)?, field(2, &entry)?].concat();
        let kind = [field(1, b"v1")?, field(2, b"ConfigMap")?].concat();
        let body = [b"k8s\0".to_vec(), field(1, &kind)?, field(2, &object)?].concat();
        let request = ann.request(Method::POST, CONFIG_MAPS).body("application/vnd.kubernetes.protobuf", body);
        request.send().await?.expect(201)?;

        for (name, text) in [("csv", csv), ("controls", controls)] {
            let path = format!("{CONFIG_MAPS}/{name}");
            asleep(&server).await?;
            ann.patch(&path, MERGE_PATCH, &json!({"metadata": {"labels": {"seen": "yes"}}})).await?.expect(200)?;
            asleep(&server).await?;
            assert!(ann.get(&path).await?.ok()?["data"]["text"] == text, "{name} has changed");
            ann.delete(&path).await?.expect(200)?;
        }
    }
    Ok(())
}
