//! What webhooks and deprecated versions leave in the audit log and in the metrics.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use regex::Regex;
use serde_json::{Value, json};
use warren_harness::{Launch, Response, eventually};
use warren_meta::Object;

use crate::audit_names::Audited;
use crate::support::hook::{Hook, configuration};
use crate::support::*;

/// The annotations that both servers have under the same keys, with JSON in them parsed.
async fn annotations(audited: &Audited, answer: &Response) -> Result<BTreeMap<String, Value>> {
    let event = audited.event_of(answer).await?;
    let all = event["annotations"].as_object().unwrap().iter();
    let kept = all.filter(|(key, _)| key.contains(".webhook.admission.k8s.io/") || *key == "k8s.io/deprecated");
    Ok(kept.map(|(key, value)| (key.clone(), serde_json::from_str(value.text()).unwrap_or(value.clone()))).collect())
}

async fn transcript(audited: &Audited, hook: &Hook) -> Result<Value> {
    let admin = audited.server.admin();
    let mut crd = example_crd();
    crd["spec"]["versions"][0]["deprecated"] = true.into();
    establish(&admin, &crd).await?;
    let listed = eventually("the kind", async || admin.get(WIDGETS).await?.expect(200)).await?;

    let dead = json!({"url": Hook::dead_url()?});
    for (kind, name, resource, client_config) in [
        ("mutating", "a-for-others", "leases", hook.client_config("allow")),
        ("mutating", "b-changes", "*", hook.client_config("append/x")),
        ("mutating", "c-is-down", "*", dead.clone()),
        ("validating", "a-for-others", "leases", hook.client_config("allow")),
        ("validating", "b-judges", "*", hook.client_config("scripted")),
        ("validating", "c-is-down", "*", dead),
    ] {
        let mut one = configuration(name, resource, client_config);
        one["webhooks"][0]["failurePolicy"] = "Ignore".into();
        one["webhooks"][0]["objectSelector"] = json!({"matchLabels": {"judged": "yes"}});
        admin.post(&format!("{ADMISSION}/{kind}webhookconfigurations"), &one).await?.ok()?;
    }
    let object = json!({"metadata": {"generateName": "a", "labels": {"judged": "yes"}}});
    let with_patch = eventually("all webhooks to be called", async || {
        let seen = annotations(audited, &admin.post(CONFIG_MAPS, &object).await?.expect(201)?).await?;
        ensure!(seen.keys().filter(|key| key.starts_with("failed-open.")).count() == 2, "{seen:?}");
        Ok(seen)
    });
    let with_patch = with_patch.await?;
    let without_patch = annotations(audited, &admin.post(SECRETS, &object).await?.expect(201)?).await?;
    let mut refused = object.clone();
    refused["data"] = json!({"answer": json!({"allowed": false, "status": {"code": 418}}).to_string()});
    admin.post(CONFIG_MAPS, &refused).await?.expect(418)?;

    let metrics = admin.at("").get("/metrics").await?.text();
    ensure!(Regex::new(r"\napiserver_requested_deprecated_apis\{.*\} 1\n")?.is_match(&metrics));
    let series = Regex::new(r"(?m)^apiserver_admission_webhook_\w+_(total|count)\{.*\}")?;
    let name = Regex::new(r#"name="[^"]*","#)?;
    let series: BTreeSet<_> = series.find_iter(&metrics).map(|found| name.replace(found.as_str(), "")).collect();
    Ok(json!([annotations(audited, &listed).await?, with_patch, without_patch, series]))
}

#[tokio::test(flavor = "multi_thread")]
async fn both_are_as_in_kube_apiserver() -> Result<()> {
    let hook = Hook::start().await?;
    let rules = json!([
        {"level": "Request", "verbs": ["create"], "resources": [{"resources": ["configmaps"]}]},
        {"level": "Metadata", "resources": [{"resources": ["secrets"]}, {"group": "example.com"}]},
    ]);
    let (ours, theirs) =
        tokio::try_join!(Audited::start(warren(), rules.clone()), Audited::start(Launch::kube_apiserver(), rules))?;
    let seen = transcript(&ours, &hook).await?;
    assert_eq!(seen[0]["k8s.io/deprecated"], true);
    assert_eq!(seen[1]["patch.webhook.admission.k8s.io/round_0_index_1"]["patch"][0]["value"], "x");
    assert_eq!(seen, transcript(&theirs, &hook).await?);
    Ok(())
}
