//! What the front-proxy adds to one client's get, in the set-up of `make cluster`.

use anyhow::Result;
use warren_harness::LocalCluster;

use super::Outcome;
use crate::config_map::ConfigMaps;
use crate::load::Bench;
use crate::report::{Fact, Unit};

pub async fn run(bench: &Bench) -> Result<Outcome> {
    let (server, _) = bench.own_server()?;
    let cluster = LocalCluster::start(server.process.command.get_program().as_ref()).await?;
    let proxied = ConfigMaps::prepare_in(bench, &cluster.admin, 1).await?;
    let median = async |maps: &ConfigMaps<'_>| {
        anyhow::Ok(bench.timed(1, async |_, _| maps.get(0).await.map(drop)).await?.p50_seconds)
    };
    let direct = median(&proxied.through(&cluster.unproxied)).await?;
    let facts = vec![
        Fact::new("median without it", direct, Unit::Time),
        Fact::new("added to that", median(&proxied).await? - direct, Unit::Time),
    ];
    Ok(Outcome { sample: None, facts })
}
