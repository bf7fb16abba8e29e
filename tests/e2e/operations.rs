//! Metrics, alert rules and the log.

mod causes;
mod certificates;
#[cfg(target_os = "linux")]
mod full_log;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde_json::Value;
use warren_harness::{Method, Server, eventually};
use warren_meta::Object;

use crate::support::{CONFIG_MAPS, Files, config_map, establish, settled, warren, workspace, yaml};

async fn scrape(server: &Server) -> Result<String> {
    Ok(server.admin().at("").get("/metrics").await?.expect(200)?.text())
}

/// The value of the first series that has `text` in its name or its labels.
pub async fn metric(server: &Server, text: &str) -> Result<f64> {
    let metrics = scrape(server).await?;
    let line = metrics.lines().find(|line| !line.starts_with('#') && line.contains(text));
    let (_, value) = line.and_then(|line| line.rsplit_once(' ')).with_context(|| format!("{text} is not served"))?;
    Ok(value.parse()?)
}

#[tokio::test]
async fn the_series_do_not_grow_with_workspaces() -> Result<()> {
    let server = warren().start().await?;
    let mut seen = Vec::new();
    for count in 1..=3 {
        let name = format!("tenant-{count}");
        let tenant = workspace(&server.admin(), &name).await?;
        let crd = include_str!("../../config/examples/widgets-crd.yaml").replace("example.com", &format!("{name}.io"));
        establish(&tenant, &yaml(&crd)).await?;
        let widget = include_str!("../../config/examples/widget.yaml").replace("example.com", &format!("{name}.io"));
        tenant.post(&format!("/apis/{name}.io/v1/namespaces/default/widgets"), &yaml(&widget)).await?.ok()?;
        settled(&server).await?;
        let wanted = [
            format!(r#"kcp_logicalcluster_count{{phase="Ready",shard="root"}} {}"#, count + 1),
            format!(r#"kcp_workspace_count{{phase="Ready",shard="root"}} {count}"#),
            r#"apiserver_storage_objects{resource="customresourcedefinitions.apiextensions.k8s.io"} "#.into(),
            r#"kcp_apibinding_phase{phase="Bound",shard="root"} "#.into(),
            r#"kcp_apiexport_condition_status{condition="IdentityValid",shard="root",status="True"} 6"#.into(),
            r#"apiserver_current_inflight_requests{request_kind="readOnly"} 1"#.into(),
            r#"workqueue_work_duration_seconds_count{name="apibinding"} "#.into(),
        ];
        let metrics = eventually("the counts", async || {
            let metrics = scrape(&server).await?;
            let missing = wanted.iter().find(|line| !metrics.contains(*line));
            ensure!(missing.is_none(), "{missing:?} is not in {metrics}");
            Ok(metrics)
        });
        let metrics = metrics.await?;
        assert!(!metrics.contains("tenant-"), "{metrics}");
        // Phases and conditions come and go.
        let lasting =
            metrics.lines().filter(|line| !line.starts_with("kcp_") && !line.starts_with("workqueue_retries"));
        seen.push(lasting.filter(|line| !line.starts_with('#')).count());
    }
    assert_eq!(seen[1], seen[2]);
    Ok(())
}

#[tokio::test]
async fn the_alert_rules_are_sound_and_name_real_series() -> Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/prometheus");
    for arguments in [["check", "rules", "alerts.yaml"], ["test", "rules", "alerts.test.yaml"]] {
        let output = Command::new("promtool").args(arguments).current_dir(&folder).output()?;
        ensure!(output.status.success(), "{output:?}");
    }
    let files = Files::new();
    let policy = "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata}]}";
    let encryption = "{apiVersion: apiserver.config.k8s.io/v1, kind: EncryptionConfiguration, \
                      resources: [{resources: [secrets], providers: [identity: {}]}]}";
    let flags = [
        files.flag("audit-policy-file", policy),
        files.flag("audit-log-path", ""),
        files.flag("encryption-provider-config", encryption),
        "--encryption-provider-config-automatic-reload".into(),
    ];
    let (embedded, on_etcd) = tokio::try_join!(warren().flags(flags).start(), warren().own_etcd().start())?;
    let metrics = scrape(&embedded).await? + &scrape(&on_etcd).await? + &crate::front_proxy::metrics().await?;
    assert!(metrics.contains(r#"verb="LIST",le="1.024"}"#), "the rule for slow requests needs this bucket");
    let served: BTreeSet<&str> = metrics.lines().filter_map(|line| line.split(['{', ' ']).next()).collect();
    let (rules, manual) =
        (std::fs::read_to_string(folder.join("alerts.yaml"))?, include_str!("../../docs/operations.md"));
    for used in Regex::new(r"(\w+)\{job=")?.captures_iter(&rules) {
        assert!(&used[1] == "up" || served.contains(&used[1]), "{} is not served", &used[1]);
    }
    for alert in Regex::new(r"alert: (\w+)")?.captures_iter(&rules) {
        assert!(manual.contains(&alert[1]), "{} is not documented", &alert[1]);
    }
    Ok(())
}

#[tokio::test]
async fn a_json_log_has_an_object_on_each_line_and_the_id_of_each_request() -> Result<()> {
    const CHOSEN: &str = "6f1d2a3e-0000-4000-8000-123456789abc";
    let mut server = warren().flags(["--logging-format=json", "--v=4", "--external-hostname=x"]).start().await?;
    let admin = server.admin();
    let made = admin.post(CONFIG_MAPS, &config_map("a")).await?.headers["audit-id"].to_str()?.to_owned();
    let ask = async |id: &str| admin.request(Method::GET, "/api/%22%0A").header("audit-id", id).send().await;
    assert_eq!(ask(CHOSEN).await?.headers["audit-id"], CHOSEN);
    assert_eq!(ask("\"} forged").await?.headers["audit-id"].len(), CHOSEN.len());
    assert!(server.process.terminate().await?.success());
    server.process.command.arg("--token-auth-file=/nowhere");
    server.process.restart()?;
    assert!(!server.process.exited().await?.success());

    let lines: Vec<Value> = server.process.logs().lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    let of = |id: &str| lines.iter().find(|line| line["span"]["id"] == id && line["message"] == "request").expect(id);
    assert_eq!((&of(&made)["method"], &of(&made)["code"]), (&"POST".into(), &201.into()));
    assert_eq!(of(CHOSEN)["method"], "GET");
    assert_eq!(of(CHOSEN)["path"], "/clusters/root/api/%22%0A");
    assert!(lines.iter().any(|line| line["message"].text().starts_with("Warren is ready") && line["level"] == "INFO"));
    assert!(lines.last().unwrap()["message"].text().contains("--token-auth-file /nowhere"));
    Ok(())
}
