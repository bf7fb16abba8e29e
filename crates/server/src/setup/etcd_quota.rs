//! Learns etcd's quota, which only its metrics tell.

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::join_all;
use tokio::time::{sleep, timeout};
use warren_net::Fetcher;
use warren_store::{Backend, EtcdOptions, EtcdTls};

const SERIES: &str = "etcd_server_quota_backend_bytes ";
const TIMEOUT: Duration = Duration::from_secs(1);
/// The quota changes only when etcd restarts.
const INTERVAL: Duration = Duration::from_secs(30);
/// This stands for a quota that is switched off.
const UNLIMITED: u64 = 1 << 60;

/// Reads the quota once, and then again and again for as long as the process runs.
pub(super) async fn follow(backend: &Backend) -> Result<()> {
    let Backend::Etcd(etcd) = backend else { return Ok(()) };
    let etcd = etcd.clone();
    let mut is_known_or_told = refresh(&etcd).await.is_ok();
    tokio::spawn(async move {
        loop {
            sleep(INTERVAL).await;
            match refresh(&etcd).await {
                Err(error) if !is_known_or_told => {
                    tracing::warn!("cannot read etcd's quota, and assume 2 GiB: {error:#}")
                }
                _ => {}
            }
            is_known_or_told = true;
        }
    });
    Ok(())
}

/// The member with the lowest quota stops all of them.
async fn refresh(etcd: &EtcdOptions) -> Result<()> {
    let fetcher = &Fetcher::new(etcd.tls.as_ref().map(EtcdTls::current))?;
    let answers = join_all(etcd.servers.iter().map(|server| quota_of(fetcher, server))).await;
    match answers.iter().flatten().min() {
        Some(lowest) => etcd.quota.set(*lowest),
        None => answers.into_iter().try_for_each(|answer| answer.map(drop))?,
    }
    Ok(())
}

async fn quota_of(fetcher: &Fetcher, server: &str) -> Result<u64> {
    let page = timeout(TIMEOUT, fetcher.get(&format!("{}/metrics", server.trim_end_matches('/')))).await??;
    let line = str::from_utf8(&page)?.lines().find_map(|line| line.strip_prefix(SERIES));
    let quota: f64 = line.context("its metrics do not have it")?.parse()?;
    Ok(if quota > 0.0 { quota as u64 } else { UNLIMITED })
}
