//! An audit log that cannot be rotated or written.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;
use warren_harness::{Launch, Server, eventually};
use warren_meta::Object;

use super::POLICY;
use crate::operations::metric;
use crate::support::{CONFIG_MAPS, Files, preloadable, settled, sized, warren};

/// With the path of the log, which has a directory to itself.
fn audited(files: &Files) -> (Launch, PathBuf) {
    let log = files.0.path().join("logs/audit.log");
    let flags = [files.flag("audit-policy-file", POLICY), format!("--audit-log-path={}", log.display())];
    (warren().flags(flags), log)
}

/// Causes the events of a request for a ConfigMap of this name.
async fn ask_for(server: &Server, name: &str) -> Result<()> {
    server.admin().get(&format!("{CONFIG_MAPS}/{name}")).await?.expect(404).map(drop)
}

/// The names in the requests that were answered. It fails at a line that is no whole event.
fn recorded(log: &Path) -> Result<Vec<String>> {
    let events = fs::read_to_string(log)?.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    let answered = events.iter().filter(|event| event["stage"] == "ResponseComplete");
    Ok(answered.map(|event| event["objectRef"]["name"].text().into()).collect())
}

/// Takes the log past 1 MiB.
async fn fill(server: &Server, name: &str) -> Result<()> {
    server.admin().post(CONFIG_MAPS, &sized(name, 600_000)).await?.ok().map(drop)
}

#[tokio::test]
async fn a_failed_rotation_loses_nothing_and_is_tried_again() -> Result<()> {
    let files = Files::new();
    let (launch, log) = audited(&files);
    let server = launch.flags(["--audit-log-maxsize=1"]).start().await?;
    // A file takes the place of the directory.
    let (directory, moved) = (log.parent().unwrap(), files.0.path().join("moved"));
    fs::rename(directory, &moved)?;
    fs::write(directory, "")?;
    fill(&server, "large").await?;
    ask_for(&server, "during").await?;
    assert!(recorded(&moved.join("audit.log"))?.contains(&"during".into()));
    assert!(metric(&server, "warren_audit_rotation_errors_total").await? >= 1.0);
    assert!(server.process.logs().contains("cannot rotate the audit log"));

    fs::remove_file(directory)?;
    fs::rename(&moved, directory)?;
    eventually("the rotation", async || {
        ask_for(&server, "after").await?;
        ensure!(fs::read_dir(directory)?.count() == 2 && recorded(&log)?.contains(&"after".into()));
        Ok(())
    })
    .await?;
    assert_eq!(metric(&server, "apiserver_audit_error_total").await?, 0.0);

    fs::remove_dir_all(directory)?;
    ask_for(&server, "anew").await?;
    assert_eq!(recorded(&log)?, ["anew"]);
    Ok(())
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_leaves_whole_lines_and_a_count_of_what_was_lost() -> Result<()> {
    let files = Files::new();
    let (launch, log) = audited(&files);
    let mut server = launch.env("LD_PRELOAD", preloadable("filling_disk.c", files.0.path()).await?).start().await?;
    settled(&server).await?;
    ask_for(&server, "before").await?;
    server.process.cap_files(Some(fs::metadata(&log)?.len() + 50))?;
    ask_for(&server, "lost").await?;
    server.process.cap_files(None)?;
    ask_for(&server, "after").await?;
    assert_eq!(recorded(&log)?, ["before", "after"]);
    assert_eq!(metric(&server, r#"apiserver_audit_error_total{plugin="log"}"#).await?, 2.0);

    // As a crash in the middle of a write leaves it.
    server.process.kill();
    fs::write(&log, fs::read_to_string(&log)? + r#"{"auditID":"6f1d"#)?;
    server.restart().await?;
    ask_for(&server, "restarted").await?;
    assert_eq!(recorded(&log)?, ["before", "after", "restarted"]);
    Ok(())
}

#[tokio::test]
async fn the_newest_backups_are_kept_and_compressed_and_other_files_are_left_alone() -> Result<()> {
    let files = Files::new();
    let (launch, log) = audited(&files);
    let server =
        launch.flags(["--audit-log-maxsize=1", "--audit-log-maxbackup=2", "--audit-log-compress"]).start().await?;
    fs::write(log.with_added_extension("20200101T000000.1.gz"), "")?;
    fs::write(log.with_added_extension("notes"), "")?;
    for name in ["first", "second", "third"] {
        fill(&server, name).await?;
    }
    ask_for(&server, "last").await?;

    let mut backups = String::new();
    for entry in fs::read_dir(log.parent().unwrap())? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "gz") {
            flate2::read::GzDecoder::new(fs::File::open(path)?).read_to_string(&mut backups)?;
        }
    }
    let has = |name| backups.contains(&format!(r#""name":"{name}""#));
    assert_eq!(["first", "second", "third"].map(has), [false, true, true]);
    assert_eq!(fs::read_dir(log.parent().unwrap())?.count(), 4);
    assert_eq!(recorded(&log)?, ["last"]);
    Ok(())
}
