//! Each client replaces its own ConfigMap, at the version that it last saw.

use std::cell::Cell;

use anyhow::Result;

use crate::config_map::{ConfigMaps, resource_version};
use crate::load::{Bench, Sample};

pub async fn run(bench: &Bench) -> Result<Sample> {
    let clients = bench.sizes.clients.get();
    let maps = ConfigMaps::prepare(bench, clients).await?;
    let mut versions = Vec::new();
    for client in 0..clients {
        versions.push(Cell::new(resource_version(&maps.get(client).await?)?));
    }
    let update = async |client: usize, serial| {
        let version = &versions[client];
        version.set(maps.update(client, &version.take(), serial).await?);
        Ok(())
    };
    bench.timed(clients, update).await
}
