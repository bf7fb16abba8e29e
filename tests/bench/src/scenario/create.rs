//! Creating ConfigMaps. The count is fixed, so that every server ends up holding the same data.

use anyhow::Result;

use crate::config_map::ConfigMaps;
use crate::load::{Bench, Sample, Until};

pub async fn run(bench: &Bench, clients: usize, count: usize) -> Result<Sample> {
    let maps = ConfigMaps::prepare(bench, count / 10).await?;
    let sample =
        bench.measure(bench.drive(clients, Until::Count(count), async |_, serial| maps.create(serial).await)).await?;
    maps.get(bench.next_serial.get() - 1).await?;
    Ok(sample)
}
