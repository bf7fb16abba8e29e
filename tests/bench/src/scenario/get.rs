//! Reading ConfigMaps by name.

use anyhow::Result;

use crate::config_map::ConfigMaps;
use crate::load::{Bench, Sample};

pub async fn run(bench: &Bench) -> Result<Sample> {
    let count = bench.sizes.objects.get().min(1000);
    let maps = ConfigMaps::prepare(bench, count).await?;
    bench.timed(bench.sizes.clients.get(), async |_, serial| maps.get(serial % count).await.map(drop)).await
}
