//! etcd's quota.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use warren_harness::Etcd;

use super::*;

const QUOTA: f64 = (64 << 20) as f64;

async fn on_small_etcd() -> Result<(Etcd, Launch)> {
    let etcd = Etcd::with_flags(&[&format!("--quota-backend-bytes={QUOTA}")]).await?;
    let launch = warren().flags([format!("--etcd-servers={}", etcd.url())]);
    Ok((etcd, launch))
}

#[tokio::test]
async fn a_tenant_that_rewrites_a_large_object_is_slowed_before_etcd_fills() -> Result<()> {
    let (_etcd, launch) = on_small_etcd().await?;
    let (mut server, loud, quiet) = tenants(launch).await?;
    assert_eq!(gauge(&server, "warren_etcd_quota_bytes").await?, QUOTA);
    loud.post(CONFIG_MAPS, &sized("large", 1_000_000)).await?.ok()?;
    quiet.post(CONFIG_MAPS, &sized("large", 100_000)).await?.ok()?;
    for round in 0..100 {
        unless_slowed(async || touch(&loud, round).await).await?.expect(200)?;
        touch(&quiet, round).await?.expect(200)?;
    }
    assert!(gauge(&server, "warren_etcd_size_bytes").await? < QUOTA);

    assert!(fill(&quiet, 1_000_000).await?.contains("its share"));
    server.restart().await?;
    loud.post(CONFIG_MAPS, &config_map("small")).await?.ok().map(drop)
}

/// Returns the refusal that the tenant then gets for the ConfigMap `refused`.
async fn fill_with_foreign_data(etcd: &Etcd, tenant: &Client) -> Result<String> {
    let value = BASE64_STANDARD.encode("x".repeat(500_000));
    for number in 0..400 {
        let put = json!({"key": BASE64_STANDARD.encode(format!("other/{number}")), "value": value});
        if !etcd.call("/v3/kv/put", &put).await?.contains("database space exceeded") {
            continue;
        }
        let answer = tenant.post(CONFIG_MAPS, &config_map("refused")).await?;
        if answer.status != 201 {
            return Ok(answer.expect(507)?.text());
        }
        // The server clears the alarm if defragmenting gives enough room back, so etcd needs more.
        tenant.delete(&format!("{CONFIG_MAPS}/refused")).await?.ok()?;
    }
    anyhow::bail!("etcd never stayed full")
}

#[tokio::test]
async fn a_full_etcd_refuses_growth_takes_deletes_and_is_brought_back() -> Result<()> {
    let (etcd, launch) = on_small_etcd().await?;
    let (mut server, loud, _) = tenants(launch).await?;
    for name in ["a", "b"] {
        loud.post(CONFIG_MAPS, &config_map(name)).await?.ok()?;
    }
    let refusal = fill_with_foreign_data(&etcd, &loud).await?;
    assert!(refusal.contains("etcd"), "{refusal}");
    loud.get(&format!("{CONFIG_MAPS}/refused")).await?.expect(404)?;
    loud.delete(&format!("{CONFIG_MAPS}/a")).await?.ok()?;
    server.restart().await?;
    loud.delete(&format!("{CONFIG_MAPS}/b")).await?.ok()?;
    server.admin().delete(&format!("{WORKSPACES}/quiet")).await?.ok()?;
    until_gone(&server.admin(), &format!("{WORKSPACES}/quiet")).await?;

    let range = json!({"key": BASE64_STANDARD.encode("other/"), "range_end": BASE64_STANDARD.encode("other0")});
    assert!(etcd.call("/v3/kv/deleterange", &range).await?.contains("deleted"));
    eventually("room", async || loud.post(CONFIG_MAPS, &sized("large", 1_000_000)).await?.ok().map(drop)).await?;
    let alarms = etcd.call("/v3/maintenance/alarm", &json!({"action": "GET"})).await?;
    assert!(alarms.contains("200 OK") && !alarms.contains("NOSPACE"), "{alarms}");
    Ok(())
}
