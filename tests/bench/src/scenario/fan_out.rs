//! One update, timed until the last of many watchers has it.

use std::cell::Cell;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use tokio::sync::Mutex;
use tokio::try_join;
use warren_harness::Watch;

use crate::config_map::{ConfigMaps, holds, resource_version};
use crate::load::{Bench, Sample};

pub async fn run(bench: &Bench) -> Result<Sample> {
    let maps = ConfigMaps::prepare(bench, 1).await?;
    let version = resource_version(&maps.get(0).await?)?;
    // The selector keeps out what a server's controllers put into the namespace.
    let path = format!("{}?labelSelector=group&resourceVersion={version}", maps.path);
    let mut watches = Vec::new();
    for _ in 0..bench.sizes.watchers.get() {
        watches.push(bench.client.watch(&path).await?);
    }
    let (version, watches) = (Cell::new(version), Mutex::new(watches));
    let write = async |_, serial| {
        let (seen, mut watches) = (version.take(), watches.lock().await);
        let delivered = try_join_all(watches.iter_mut().map(|watch| receive(watch, serial)));
        version.set(try_join!(maps.update(0, &seen, serial), delivered)?.0);
        Ok(())
    };
    bench.timed(1, write).await
}

async fn receive(watch: &mut Watch, serial: usize) -> Result<()> {
    let event = watch.next_line().await?.context("the server ended a watch")?;
    ensure!(holds(&event, serial), "unexpected event: {}", String::from_utf8_lossy(&event));
    Ok(())
}
