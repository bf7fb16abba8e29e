//! An acknowledged write survives a crash, and its resourceVersion is never used again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::json;
use tempfile::TempDir;
use tokio::sync::Semaphore;
use warren_harness::{Client, MERGE_PATCH, Server};

use crate::support::{CONFIG_MAPS, config_map, preloadable, version_of, warren};

const WRITERS: usize = 8;

/// What one writer knows of its own objects.
#[derive(Default)]
struct Ledger {
    /// The version of each object as last acknowledged; `None` once it is deleted.
    objects: BTreeMap<String, Option<u64>>,
    /// The write that got no answer may or may not have happened.
    in_doubt: Option<String>,
    versions: Vec<u64>,
}

impl Ledger {
    /// Creates, updates and deletes until the server is gone.
    async fn write(&mut self, client: &Client, prefix: String, acknowledged: &Semaphore) -> Result<()> {
        for step in 0..10_000 {
            let name = format!("{prefix}-{}", step / 3);
            let path = format!("{CONFIG_MAPS}/{name}");
            let deletes = step % 6 == 5;
            let answer = match step % 3 {
                0 => client.post(CONFIG_MAPS, &config_map(&name)).await,
                _ if deletes => client.delete(&path).await,
                _ => client.patch(&path, MERGE_PATCH, &json!({"data": {"step": step.to_string()}})).await,
            };
            let Ok(answer) = answer else {
                self.in_doubt = Some(name);
                break;
            };
            let answer = answer.ok()?;
            let written = (!deletes).then(|| version_of(&answer));
            self.versions.extend(written);
            self.objects.insert(name, written);
            acknowledged.add_permits(1);
        }
        Ok(())
    }

    fn check(&mut self, stored: &BTreeMap<String, u64>) -> Result<()> {
        if let Some(name) = self.in_doubt.take() {
            let (now, before) = (stored.get(&name).copied(), self.objects.get(&name).copied().flatten());
            ensure!(now.is_none() || now >= before, "{name} went back from {before:?} to {now:?}");
            self.objects.insert(name, now);
        }
        for (name, acknowledged) in &self.objects {
            ensure!(
                stored.get(name) == acknowledged.as_ref(),
                "lost: {name} was at {acknowledged:?}, and is at {:?}",
                stored.get(name)
            );
        }
        Ok(())
    }
}

/// Kills the server under concurrent writes, again and again. `damage` runs while it is down.
async fn crash(mut server: Server, rounds: usize, damage: impl Fn(&Server) -> Result<()>) -> Result<()> {
    let mut random = StdRng::seed_from_u64(1);
    let mut ledgers: Vec<Ledger> = (0..WRITERS).map(|_| Ledger::default()).collect();
    let mut highest = 0;
    for round in 0..rounds {
        let (client, acknowledged) = (server.admin(), Semaphore::new(0));
        let writers = ledgers
            .iter_mut()
            .enumerate()
            .map(|(writer, ledger)| ledger.write(&client, format!("r{round}-w{writer}"), &acknowledged));
        let killer = async {
            acknowledged.acquire_many(random.random_range(10..60)).await?.forget();
            server.process.kill();
            Ok(())
        };
        tokio::try_join!(try_join_all(writers), killer)?;
        let versions: Vec<u64> = ledgers.iter_mut().flat_map(|ledger| ledger.versions.drain(..)).collect();
        ensure!(versions.iter().collect::<BTreeSet<_>>().len() == versions.len(), "two writes share a version");
        ensure!(versions.iter().all(|version| *version > highest), "a version from before the crash was used again");

        damage(&server)?;
        server.restart().await?;
        let list = server.admin().get(CONFIG_MAPS).await?.ok()?;
        let items = list["items"].as_array().unwrap().iter();
        let stored =
            items.map(|item| (item["metadata"]["name"].as_str().unwrap().to_owned(), version_of(item))).collect();
        ledgers.iter_mut().try_for_each(|ledger| ledger.check(&stored))?;
        highest = version_of(&list);
        ensure!(versions.iter().all(|version| *version <= highest), "the store's version went back");
    }
    Ok(())
}

#[tokio::test]
async fn kill_9_loses_nothing_on_the_embedded_store() -> Result<()> {
    crash(warren().start().await?, 50, |_| Ok(())).await
}

#[tokio::test]
async fn kill_9_loses_nothing_on_etcd() -> Result<()> {
    crash(warren().own_etcd().start().await?, 50, |_| Ok(())).await
}

/// After each kill, the store's files are put back to what they were at their last sync.
async fn cut_power(rounds: usize, disk_lies: bool) -> Result<()> {
    let scratch = TempDir::new()?;
    let (library, synced) = (preloadable("lose_unsynced.c", scratch.path()).await?, scratch.path().join("synced"));
    fs::create_dir(&synced)?;
    let mut server = warren().env("LD_PRELOAD", &library).env("SYNCED_COPIES", &synced).start().await?;
    if disk_lies {
        server.process.command.env("IGNORE_SYNCS", "1");
        server.restart().await?;
    }
    crash(server, rounds, |server| {
        for name in ["warren.db", "warren.db-wal"] {
            fs::copy(synced.join(name), server.root_directory().join(name))?;
        }
        Ok(())
    })
    .await
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn discarding_all_unsynced_writes_loses_nothing() -> Result<()> {
    cut_power(50, false).await
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_power_cut_test_notices_a_missing_sync() {
    let error = cut_power(1, true).await.unwrap_err().to_string();
    assert!(error.starts_with("lost: "), "{error}");
}
