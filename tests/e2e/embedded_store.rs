//! The embedded store on a disk that fails, in a file that is damaged, and from an earlier release.

mod damage;
mod erasure;
mod formats;

use std::fs;

use anyhow::Result;
use tempfile::TempDir;
use warren_harness::Server;

use crate::shards::restores::{copy_of, put_back};
use crate::support::{CONFIG_MAPS, config_map, names, preloadable, settled, version_of, warren};

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_failing_disk_acknowledges_nothing_and_the_server_recovers() -> Result<()> {
    let disk = TempDir::new()?;
    let library = preloadable("failing_disk.c", disk.path()).await?;
    let mut server = warren().env("LD_PRELOAD", &library).env("DISK", disk.path()).start().await?;
    settled(&server).await?;
    let admin = server.admin();
    let mut watch = admin.watch(&format!("{CONFIG_MAPS}?fieldSelector=metadata.name!=kube-root-ca.crt")).await?;

    for (state, code, message) in [("full", 507, "disk is full"), ("broken", 504, "may or may not have been stored")] {
        fs::write(disk.path().join(state), "")?;
        for _ in 0..3 {
            let refused = admin.post(CONFIG_MAPS, &config_map("refused")).await?.expect(code)?;
            assert!(refused.text().contains(message), "{}", refused.text());
        }
        admin.get(&format!("{CONFIG_MAPS}/refused")).await?.expect(404)?;
        fs::remove_file(disk.path().join(state))?;
        admin.post(CONFIG_MAPS, &config_map(&format!("after-{state}"))).await?.ok()?;
        assert_eq!(watch.next().await?["object"]["metadata"]["name"], format!("after-{state}"));
    }
    assert!(admin.at("").get("/metrics").await?.text().contains("warren_disk_commit_errors_total 6\n"));
    server.restart().await?;
    assert_eq!(
        names(&server.admin().get(CONFIG_MAPS).await?.ok()?),
        ["after-broken", "after-full", "kube-root-ca.crt"]
    );
    Ok(())
}

/// The data file and its log.
fn stored(server: &Server) -> [Vec<u8>; 2] {
    ["warren.db", "warren.db-wal"].map(|name| fs::read(server.root_directory().join(name)).unwrap_or_default())
}

#[tokio::test]
async fn a_damaged_or_newer_file_is_refused_by_name_and_left_untouched() -> Result<()> {
    let mut server = warren().start().await?;
    settled(&server).await?;
    // Most is then in the file, and the last write only in the log.
    server.restart().await?;
    server.admin().post(CONFIG_MAPS, &config_map("last")).await?.ok()?;
    server.process.kill();
    let (file, [data, log]) = (server.root_directory().join("warren.db"), stored(&server));
    let put_back = |data: &[u8]| fs::write(&file, data).and_then(|()| fs::write(file.with_extension("db-wal"), &log));

    let mut zeroed = data.clone();
    zeroed[data.len() / 4..data.len() / 2].fill(0);
    put_back(&data)?;
    rusqlite::Connection::open(&file)?.execute_batch("UPDATE head SET format = 3")?;
    let newer = fs::read(&file)?;
    let cases = [
        (&zeroed[..], "it is damaged"),
        (&data[..data.len() / 2], "it is damaged"),
        (&[], "it is empty"),
        (&newer, "format version 3, which needs a newer Warren"),
    ];
    for (data, cause) in cases {
        put_back(data)?;
        let before = stored(&server);
        server.process.restart()?;
        assert!(!server.process.exited().await?.success());
        let logs = server.process.logs();
        let error = logs.lines().last().unwrap();
        assert!(error.contains(&format!("cannot open {}: ", file.display())) && error.contains(cause), "{error}");
        assert!(stored(&server) == before, "{cause}: the files changed");
    }

    put_back(&data)?;
    server.restart().await?;
    server.admin().get(&format!("{CONFIG_MAPS}/last")).await?.ok().map(drop)
}

#[tokio::test]
async fn a_version_of_the_history_that_was_lost_with_a_copy_is_never_taken_for_a_new_one() -> Result<()> {
    let mut server = warren().start().await?;
    settled(&server).await?;
    let copy = copy_of(&mut server).await?;
    // The same copy may be put back more than once.
    for _ in 0..2 {
        let lost = version_of(&server.admin().post(CONFIG_MAPS, &config_map("lost")).await?.ok()?);
        put_back(&mut server, &copy).await?;
        let admin = server.admin();
        for number in 0..5 {
            let mut watch = admin.watch(&format!("{CONFIG_MAPS}?resourceVersion={lost}&timeoutSeconds=2")).await?;
            assert_eq!(watch.next().await?["object"]["code"], 410);
            let new = admin.post(CONFIG_MAPS, &config_map(&format!("new-{number}"))).await?.ok()?;
            assert!(version_of(&new) > lost);
        }
        admin.get(&format!("{CONFIG_MAPS}?resourceVersion={lost}&resourceVersionMatch=Exact")).await?.expect(410)?;
    }
    Ok(())
}

#[tokio::test]
async fn a_watch_that_had_seen_everything_goes_on_after_a_restart() -> Result<()> {
    let mut server = warren().start().await?;
    settled(&server).await?;
    let seen = version_of(&server.admin().get(CONFIG_MAPS).await?.ok()?);
    server.restart().await?;
    server.admin().post(CONFIG_MAPS, &config_map("later")).await?.ok()?;
    let mut watch = server.admin().watch(&format!("{CONFIG_MAPS}?resourceVersion={seen}")).await?;
    assert_eq!(watch.next().await?["object"]["metadata"]["name"], "later");
    Ok(())
}
