//! What tells an operator why something fails: the log, the probes and the metrics.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::Server;
use warren_meta::Object;

use super::{metric, scrape};
use crate::support::hook::{Hook, configuration};
use crate::support::*;

fn logged_failures(server: &Server, user: &str) -> Vec<Value> {
    let logs = server.process.logs();
    let lines = logs.lines().map(|line| serde_json::from_str::<Value>(line).expect(line));
    lines.filter(|line| line["message"] == "request" && line["user"] == user).collect()
}

#[tokio::test]
async fn a_5xx_is_logged_with_its_cause_and_user_and_a_flood_hides_nobody_elses() -> Result<()> {
    let server = warren().user("loud", &[]).user("quiet", &[]).flags(["--logging-format=json"]).start().await?;
    assert!(server.process.logs().contains(concat!("Warren ", env!("CARGO_PKG_VERSION"))));
    let dead = configuration("dead", "configmaps", json!({"url": Hook::dead_url()?}));
    let mut series = Vec::new();
    for (user, requests) in [("loud", 100), ("quiet", 1)] {
        let tenant = hand_over(&server, &workspace(&server.admin(), user).await?, user).await?;
        let mut own = dead.clone();
        own["webhooks"][0]["name"] = format!("{user}.example.com").into();
        tenant.post(VALIDATING_WEBHOOKS, &own).await?.ok()?;
        for _ in 0..requests {
            tenant.post(CONFIG_MAPS, &config_map("a")).await?.expect(500)?;
        }
        series.push(scrape(&server).await?.matches("\napiserver_admission_webhook_").count());
    }
    assert_eq!(series[0], series[1], "a second tenant's webhook has added series");
    assert_eq!(metric(&server, r#"rejection_count{error_type="calling_webhook_error""#).await?, 101.0);

    let (loud, quiet) = (logged_failures(&server, "loud"), logged_failures(&server, "quiet"));
    let cause = quiet[0]["cause"].text();
    assert!(cause.contains(r#"failed calling webhook "quiet.example.com""#) && cause.contains("refused"), "{cause}");
    assert_eq!(quiet[0]["path"], format!("/clusters/root:quiet{CONFIG_MAPS}"));
    let left_out: u64 = loud.iter().chain(&quiet).filter_map(|line| line["left_out"].as_u64()).sum();
    assert!(left_out > 0 && loud.len() as u64 + left_out == 100, "{} and {left_out}", loud.len());
    Ok(())
}

#[tokio::test]
async fn the_probes_list_their_checks() -> Result<()> {
    let mut server = warren().own_etcd().start().await?;
    let (admin, anonymous) = (server.admin(), server.admin().at("").without_token());
    let text = async |path: &str, status| anyhow::Ok(anonymous.get(path).await?.expect(status)?.text());
    assert_eq!(text("/readyz?verbose", 200).await?, "[+]ping ok\n[+]etcd ok\n[+]shutdown ok\nreadyz check passed\n");
    assert_eq!(text("/livez?verbose=1", 200).await?, "[+]ping ok\nlivez check passed\n");
    assert_eq!(admin.get("/readyz/etcd").await?.expect(200)?.text(), "ok");
    admin.get("/readyz/other").await?.expect(404)?;
    text("/readyz/etcd", 403).await?;

    server.etcd.as_mut().unwrap().process.kill();
    let failed = "[+]ping ok\n[-]etcd failed: reason withheld\n[+]shutdown ok\nreadyz check failed\n";
    assert_eq!(text("/readyz", 503).await?, failed);
    until_logged(&server.process, r#"cause="etcd: "#, 1).await?;
    let excluded = "[+]ping ok\n[+]etcd excluded: ok\n[+]shutdown ok\n\
                    warn: some health checks cannot be excluded: no matches for \"other\"\nreadyz check passed\n";
    assert_eq!(text("/readyz?verbose&exclude=etcd&exclude=other", 200).await?, excluded);
    Ok(())
}
