//! Creating ConfigMaps. The count is fixed, so that every server ends up holding the same data.

use anyhow::{Context, Result};
use warren_harness::Launch;

use crate::config_map::ConfigMaps;
use crate::load::{Bench, Sample, Until};
use crate::tree::tenant;

const ISSUER: &str = "https://warren.example";

pub async fn run(bench: &Bench, clients: usize, count: usize) -> Result<Sample> {
    let maps = ConfigMaps::prepare(bench, count / 10).await?;
    let sample =
        bench.measure(bench.drive(clients, Until::Count(count), async |_, serial| maps.create(serial).await)).await?;
    maps.get(bench.next_serial.get() - 1).await?;
    Ok(sample)
}

/// The clients write to one workspace, half of them through each replica.
pub async fn on_two_replicas(bench: &mut Bench) -> Result<Sample> {
    let (first, count) = (&bench.own_server()?.0, bench.sizes.objects.get());
    let shared = [
        format!("--etcd-servers={}", first.etcd.as_ref().context("the server is not on etcd")?.url()),
        format!("--service-account-private-key-file={}", first.root_directory().join("sa.key").display()),
        format!("--service-account-issuer={ISSUER}"),
        "--enable-leader-election".into(),
    ];
    // Replicas must agree on these, and an earlier release has no election by default.
    if let Some((first, _)) = &mut bench.server {
        first.process.command.args(&shared[2..]);
        first.restart().await?;
        bench.pids = first.pids();
    }
    let launch = Launch::warren(bench.own_server()?.0.process.command.get_program());
    let second = launch.user("bench", &[]).flags(shared).start().await?;
    bench.pids.extend(second.pids());
    let other = second.user("bench")?.workspace("root:tenant");
    let tenant = tenant(bench, "tenant").await?;
    let maps = ConfigMaps::prepare_in(bench, &tenant, count / 10).await?;
    let replicas = [maps.through(&other), maps];
    let create = async |client: usize, serial| replicas[client % 2].create(serial).await;
    bench.measure(bench.drive(bench.sizes.clients.get(), Until::Count(count), create)).await
}
