//! What is deleted or replaced leaves the files of the root directory.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use serde_json::{Value, json};
use warren_harness::{Server, eventually};

use crate::support::{
    CONFIG_MAPS, EXPORTS, WORKSPACES, config_map, legible, master, names, noise, until, until_gone, warren, workspace,
};
use crate::tenancy::deletion::embedded_rows;

/// The numbers of the marks that can be read in any file.
fn marks(server: &Server) -> Result<BTreeSet<u32>> {
    let pattern = regex::bytes::Regex::new(r"<mark (\d+)>")?;
    let mut found = BTreeSet::new();
    for entry in fs::read_dir(server.root_directory())? {
        for mark in pattern.captures_iter(&legible(&fs::read(entry?.path())?)) {
            found.insert(str::from_utf8(&mark[1])?.parse()?);
        }
    }
    Ok(found)
}

/// A value that is larger than a page is stored in pieces, and [`marks`] does not find it.
fn marked(name: &str, mark: u32, bytes: usize) -> Value {
    json!({"metadata": {"name": name}, "data": {"text": format!("<mark {mark}>{}", noise(bytes))}})
}

/// Returns short stretches from all parts of a stopped server's stored value.
fn stretches_of(server: &Server, name: &str) -> Result<Vec<Vec<u8>>> {
    let mut rows = embedded_rows(server)?.into_iter();
    let (_, value) = rows.find(|(key, _)| key.ends_with(name)).context("it is not stored")?;
    Ok(value.chunks_exact(4096).map(|part| part[..16].to_vec()).collect())
}

fn has_any(server: &Server, stretches: &[Vec<u8>]) -> Result<bool> {
    let file = fs::read(server.root_directory().join("warren.db"))?;
    Ok(stretches.iter().any(|stretch| memchr::memmem::find(&file, stretch).is_some()))
}

#[tokio::test]
async fn a_deleted_workspace_is_in_no_file_after_a_stop() -> Result<()> {
    let mut server = warren().start().await?;
    let team = workspace(&server.admin(), "team").await?;
    team.post(CONFIG_MAPS, &marked("small", 1, 1)).await?.ok()?;
    team.post(CONFIG_MAPS, &marked("large", 2, 100_000)).await?.ok()?;
    // An export is also in the cache server's file.
    team.post(EXPORTS, &json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIExport", "metadata": {"name": "shared", "annotations": {"note": "<mark 3>"}}})).await?.ok()?;
    let cache = master(&server).await?.at("/services/cache/shards/*/clusters/*");
    until(&cache, EXPORTS, |list| names(list).contains(&"shared")).await?;
    assert!(marks(&server)?.is_superset(&[1, 3].into()));
    server.process.terminate().await?;
    let large = stretches_of(&server, "/large")?;
    assert!(has_any(&server, &large)?);
    server.restart().await?;

    let cache = master(&server).await?.at("/services/cache/shards/*/clusters/*");
    server.admin().delete(&format!("{WORKSPACES}/team")).await?.ok()?;
    until_gone(&server.admin(), &format!("{WORKSPACES}/team")).await?;
    until(&cache, EXPORTS, |list| !names(list).contains(&"shared")).await?;
    assert!(server.process.terminate().await?.success());
    assert_eq!(marks(&server)?, [].into());
    assert!(!has_any(&server, &large)?);
    Ok(())
}

#[tokio::test]
async fn deleted_and_replaced_values_leave_the_files_of_a_server_that_runs() -> Result<()> {
    const COUNT: u32 = 600;
    let server = warren().start().await?;
    let admin = server.admin();
    // Rows of many sizes that go in no order make SQLite move the others between pages.
    let mut random = StdRng::seed_from_u64(1);
    let objects = Vec::from_iter(
        (0..COUNT).map(|n| marked(&format!("m{n}"), n, *[50, 300, 1000, 8000].choose(&mut random).unwrap())),
    );
    let creates = stream::iter(&objects).map(async |object| admin.post(CONFIG_MAPS, object).await?.ok());
    creates.buffer_unordered(16).try_collect::<Vec<_>>().await?;
    let mut order = Vec::from_iter(0..COUNT);
    order.shuffle(&mut random);
    let (kept, gone) = order.split_at(50);
    let removals = stream::iter(gone).map(async |n| {
        let path = format!("{CONFIG_MAPS}/m{n}");
        if n % 2 == 0 {
            admin.delete(&path).await?.ok()
        } else {
            admin.put(&path, &config_map(&format!("m{n}"))).await?.ok()
        }
    });
    removals.buffer_unordered(16).try_collect::<Vec<_>>().await?;

    eventually("the values to go", async || {
        let found = marks(&server)?;
        ensure!(found == BTreeSet::from_iter(kept.iter().copied()), "{} are left", found.len());
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_start_removes_what_an_earlier_release_left_in_free_space() -> Result<()> {
    let mut server = warren().start().await?;
    server.admin().post(CONFIG_MAPS, &marked("kept", 1, 1)).await?.ok()?;
    server.process.terminate().await?;
    let file = server.root_directory().join("warren.db");
    let earlier = rusqlite::Connection::open(&file)?;
    earlier.execute("INSERT INTO objects VALUES(1, 'gone', ?, 0)", ["<mark 2>".repeat(10_000)])?;
    earlier.execute_batch("DELETE FROM objects WHERE version = 1; PRAGMA user_version = 0")?;
    drop(earlier);
    fs::write(file.with_added_extension("new"), "<mark 3> is what a start that was killed has left")?;
    assert_eq!(marks(&server)?, [1, 2, 3].into());

    server.restart().await?;
    assert_eq!(marks(&server)?, [1].into());
    server.admin().post(CONFIG_MAPS, &marked("later", 4, 1)).await?.ok()?;
    server.restart().await?;
    assert_eq!(names(&server.admin().get(CONFIG_MAPS).await?.ok()?), ["kept", "kube-root-ca.crt", "later"]);
    assert_eq!(fs::metadata(&file)?.permissions().mode() & 0o077, 0);
    Ok(())
}
