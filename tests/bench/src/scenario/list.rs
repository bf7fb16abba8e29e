//! Listing a namespace in one answer, at the latest version.

use anyhow::{Result, ensure};
use memchr::memmem;

use crate::config_map::{ConfigMaps, GROUPS};
use crate::load::{Bench, Sample};

const CLIENTS: usize = 2;

pub async fn run(bench: &Bench, by_label: bool) -> Result<Sample> {
    let size = bench.sizes.list_size.get();
    let maps = ConfigMaps::prepare(bench, size).await?;
    let (query, expected) = if by_label { ("?labelSelector=group%3Dg0", size.div_ceil(GROUPS)) } else { ("", size) };
    let path = format!("{}{query}", maps.path);

    // One answer is parsed. In the others, the payloads are counted.
    let first = bench.client.get(&path).await?.ok()?;
    let ours =
        first["items"].as_array().into_iter().flatten().filter(|item| item["data"]["payload"].is_string()).count();
    ensure!(ours == expected, "a list has {ours} items, not {expected}");
    let payloads = memmem::Finder::new(br#""payload":""#);
    let list = async |_, _| {
        let found = payloads.find_iter(&bench.client.get(&path).await?.expect(200)?.body).count();
        ensure!(found == expected, "a list has {found} items, not {expected}");
        Ok(())
    };
    bench.timed(CLIENTS, list).await
}
