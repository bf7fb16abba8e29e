//! The embedded store's disk.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use warren_harness::Process;

use super::*;

/// Moves the server's root directory to a file system of 64 MiB. Returns the process that keeps it mounted, and the
/// way to it from outside.
async fn move_to_small_disk(server: &mut Server) -> Result<(Process, PathBuf)> {
    server.process.terminate().await?;
    let root = server.root_directory().to_owned();
    let script = r#"cp -a "$0" "$0.old" && mount -t tmpfs -o size=64m none "$0" && cp -a "$0.old/." "$0" &&
        echo mounted && exec sleep 600"#;
    let mut mount = Command::new("unshare");
    mount.args(["-rm", "sh", "-c", script]).arg(&root);
    let holder = Process::start(mount, root.with_file_name("mount.log"))?;
    until_logged(&holder, "mounted", 1).await?;
    let mut start = Command::new("nsenter");
    start.args(["-U", "-m", "--preserve-credentials", "-t", &holder.pid().to_string(), WARREN]);
    start.args(server.process.command.get_args());
    server.process = Process::start(start, root.with_file_name("server.log"))?;
    let outside = format!("/proc/{}/root{}", holder.pid(), root.display());
    Ok((holder, outside.into()))
}

#[tokio::test]
async fn a_full_disk_still_deletes_and_starts() -> Result<()> {
    if !Command::new("unshare").args(["-rm", "true"]).status().is_ok_and(|status| status.success()) {
        eprintln!("skipped: this system lets no user mount a file system");
        return Ok(());
    }
    let (mut server, loud, quiet) = tenants(warren()).await?;
    let (_holder, disk) = move_to_small_disk(&mut server).await?;
    server.process.ready(async || loud.get(CONFIG_MAPS).await?.expect(200)).await?;
    for name in ["a", "b"] {
        loud.post(CONFIG_MAPS, &sized(name, 1_000_000)).await?.ok()?;
    }
    assert!(fill(&loud, 1_000_000).await?.contains("its disk"));
    quiet.post(CONFIG_MAPS, &sized("large", 500_000)).await?.ok()?;

    // Another program takes all that is left, once while the server runs and once while it does not.
    let fill_disk = || {
        let mut filler = File::create(disk.join("filler"))?;
        (0..1024).try_for_each(|_| filler.write_all(&[1; 64 << 10])).expect_err("the disk is larger than it was made");
        anyhow::Ok(())
    };
    server.process.terminate().await?;
    server.process.restart()?;
    server.process.ready(async || loud.get(&format!("{CONFIG_MAPS}/a")).await?.expect(200)).await?;
    fill_disk()?;
    loud.delete(&format!("{CONFIG_MAPS}/a")).await?.ok()?;
    quiet.post(CONFIG_MAPS, &sized("more", 500_000)).await?.expect(507)?;
    fs::remove_file(disk.join("filler"))?;
    server.process.restart()?;
    server.process.ready(async || quiet.post(CONFIG_MAPS, &config_map("small")).await?.ok()).await?;

    server.process.kill();
    fill_disk()?;
    server.process.restart()?;
    server.process.ready(async || loud.get(&format!("{CONFIG_MAPS}/b")).await?.expect(200)).await?;
    let root = server.user("ops")?.workspace("root");
    root.delete(&format!("{WORKSPACES}/loud")).await?.ok()?;
    until_gone(&root, &format!("{WORKSPACES}/loud")).await?;
    eventually("room", async || quiet.post(CONFIG_MAPS, &sized("more", 500_000)).await?.ok().map(drop)).await
}

#[tokio::test]
async fn a_quiet_server_hands_a_deleted_tenants_room_back() -> Result<()> {
    let (server, loud, _) = tenants(warren()).await?;
    for number in 0..40 {
        loud.post(CONFIG_MAPS, &sized(&format!("m{number}"), 1_000_000)).await?.ok()?;
    }
    let size = || anyhow::Ok(fs::metadata(server.root_directory().join("warren.db"))?.len());
    assert!(size()? > 28_000_000);
    server.admin().delete(&format!("{WORKSPACES}/loud")).await?.ok()?;
    eventually("the file to shrink", async || {
        ensure!(size()? < 5_000_000, "it has {} bytes", size()?);
        Ok(())
    })
    .await
}
