//! The audit log and webhook.

mod admission;
mod failures;

use std::fs;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use warren_harness::{JSON, Method, eventually};
use warren_meta::Object;

use crate::support::hook::{Hook, configuration};
use crate::support::{CONFIG_MAPS, SECRETS, VALIDATING_WEBHOOKS, config_map, file, warren, workspace};

const POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitManagedFields: true
rules:
  - {level: RequestResponse, resources: [{group: '', resources: [configmaps, secrets]}]}
";

#[tokio::test(flavor = "multi_thread")]
async fn an_event_is_in_the_file_before_its_request_is_answered() -> Result<()> {
    let (policy, logs, hook) = (file(POLICY)?, TempDir::new()?, Hook::start().await?);
    let log = logs.path().join("audit.log");
    let flags =
        [format!("--audit-policy-file={}", policy.path().display()), format!("--audit-log-path={}", log.display())];
    let server = warren()
        .user("ann", &[])
        .flags(flags)
        .flags(["--audit-log-maxsize=1", "--audit-log-maxbackup=1"])
        .start()
        .await?;
    let last = || anyhow::Ok(serde_json::from_str::<Value>(fs::read_to_string(&log)?.lines().last().unwrap())?);
    let team = workspace(&server.admin(), "team").await?;
    team.post(VALIDATING_WEBHOOKS, &configuration("notes", "configmaps", hook.client_config("scripted")))
        .await?
        .ok()?;

    let mut sent = config_map("first");
    sent["data"]["answer"] = json!({"auditAnnotations": {"note": "two\nlines"}}).to_string().into();
    let request = team
        .request(Method::POST, CONFIG_MAPS)
        .header("impersonate-user", "kcp-admin")
        .header("impersonate-group", "system:kcp:admin");
    let answer = request.body(JSON, sent.to_string()).send().await?.expect(201)?;
    let event = last()?;
    assert_eq!(event["auditID"], answer.headers["audit-id"].to_str()?);
    assert_eq!(
        [&event["stage"], &event["verb"], &event["user"]["username"]],
        ["ResponseComplete", "create", "kcp-admin"]
    );
    assert_eq!(
        event["objectRef"],
        json!({"apiVersion": "v1", "resource": "configmaps", "namespace": "default", "name": "first"})
    );
    assert_eq!(event["sourceIPs"], json!(["127.0.0.1"]));
    assert!(event["impersonatedUser"]["extra"].is_object());
    assert_eq!((&event["requestObject"], event["responseObject"].uid()), (&sent, answer.json()?.uid()));
    assert!(event["responseObject"]["metadata"]["managedFields"].is_null());
    assert_eq!(event["annotations"]["kcp.io/path"], "root:team");
    assert_eq!(event["annotations"]["request.auth.kcp.io/05-bootstrap-decision"], "Allowed");
    assert_eq!(event["annotations"]["hook.example.com/note"], "two\nlines");

    server.user("ann")?.workspace("root:team").get(CONFIG_MAPS).await?.expect(403)?;
    assert_eq!(last()?["annotations"]["request.auth.kcp.io/02-content-decision"], "Denied");
    team.with_token("wrong")?.get(CONFIG_MAPS).await?.expect(401)?;
    assert_eq!((&last()?["responseStatus"]["code"], &last()?["user"]), (&json!(401), &json!({})));
    let secret = json!({"metadata": {"name": "key"}, "stringData": {"key": "never-logged"}});
    team.post(SECRETS, &secret).await?.ok()?;
    assert!(last()?["level"] == "Metadata" && !fs::read_to_string(&log)?.contains("never-logged"));

    let watch = team.watch(CONFIG_MAPS).await?;
    assert_eq!(last()?["stage"], "ResponseStarted");
    drop(watch);
    eventually("the end of the watch", async || {
        ensure!(last()?["stage"] == "ResponseComplete");
        Ok(())
    })
    .await?;

    for round in 0..6 {
        let large = json!({"metadata": {"name": format!("large-{round}")}, "data": {"text": "x".repeat(300_000)}});
        server.admin().post(CONFIG_MAPS, &large).await?.ok()?;
    }
    assert_eq!(fs::read_dir(logs.path())?.count(), 2, "the log and one backup");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_webhook_gets_batches_and_a_strict_one_that_fails_stops_the_request() -> Result<()> {
    let (policy, hook) = (file(POLICY)?, Hook::start().await?);
    let start = async |path: &str, mode: &str| {
        let config = hook.kubeconfig(path)?;
        let files = [("policy", &policy), ("webhook-config", &config)];
        let flags = files.map(|(name, file)| format!("--audit-{name}-file={}", file.path().display()));
        warren().flags(flags).flags(["--audit-webhook-mode", mode, "--audit-webhook-batch-max-wait=1h"]).start().await
    };
    let mut batching = start("allow", "batch").await?;
    batching.admin().post(CONFIG_MAPS, &config_map("first")).await?.ok()?;
    assert!(hook.take_requests().is_empty());
    batching.process.terminate().await?;
    let [batch] = &hook.take_requests()[..] else { panic!("a stop sends what waits, as one batch") };
    assert_eq!(
        Vec::from_iter(batch["items"].items().iter().map(|event| &event["stage"])),
        ["RequestReceived", "ResponseComplete"]
    );

    let strict = start("status/500", "blocking-strict").await?;
    let refusal = strict.admin().post(CONFIG_MAPS, &config_map("unseen")).await?.expect(500)?.text();
    assert!(refusal.contains("cannot be audited"), "{refusal}");
    Ok(())
}
