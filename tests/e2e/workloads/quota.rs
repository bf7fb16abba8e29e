//! Quotas on amounts under concurrency and at their limits. The differential cases have what each kind uses.

use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use warren_harness::eventually;

use super::{PODS, bind, tenant};
use crate::support::*;

const QUOTAS: &str = "/api/v1/namespaces/default/resourcequotas";

fn pod(name: &str) -> Value {
    let container = json!({"name": "web", "image": "nginx", "resources": {"requests": {"cpu": "100m"}}});
    json!({"metadata": {"name": name}, "spec": {"containers": [container]}})
}

fn quota(name: &str) -> Value {
    json!({"metadata": {"name": name}, "spec": {"hard": {"requests.cpu": "1"}}})
}

#[tokio::test]
async fn concurrent_pods_fill_a_quota_exactly_and_give_it_back() -> Result<()> {
    let (mut server, ann) = tenant().await?;
    bind(&ann).await?;
    ann.post(PODS, &pod("before")).await?.ok()?;
    ann.post(QUOTAS, &quota("cpu")).await?.ok()?;
    let create = async |number: usize| ann.post(PODS, &pod(&format!("pod-{number}"))).await.map(|answer| answer.status);
    let mut codes = try_join_all((0..30).map(create)).await?;
    codes.sort_unstable();
    assert_eq!(codes, [[201; 9].as_slice(), &[403; 21]].concat());

    server.restart().await?;
    let refusal = ann.post(PODS, &pod("late")).await?.expect(403)?.text();
    assert!(
        refusal.contains("requested: requests.cpu=100m, used: requests.cpu=1, limited: requests.cpu=1"),
        "{refusal}"
    );
    ann.delete(&format!("{PODS}/before")).await?.ok()?;
    eventually("room for a Pod", async || ann.post(PODS, &pod("late")).await?.expect(201)).await?;
    until(&ann, &format!("{QUOTAS}/cpu"), |quota| quota["status"]["used"]["requests.cpu"] == "1").await.map(drop)
}

#[tokio::test]
async fn more_quotas_than_one_write_can_charge_refuse_it() -> Result<()> {
    let (_server, ann) = tenant().await?;
    bind(&ann).await?;
    for number in 0..16 {
        ann.post(QUOTAS, &quota(&format!("quota-{number}"))).await?.ok()?;
    }
    ann.post(PODS, &pod("first")).await?.ok()?;
    ann.post(QUOTAS, &quota("one-more")).await?.ok()?;
    assert!(ann.post(PODS, &pod("second")).await?.expect(403)?.text().contains("at most 16 quotas"));
    ann.delete(&format!("{PODS}/first")).await?.ok().map(drop)
}
