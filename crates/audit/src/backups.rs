//! The rotated files of the audit log, which are named `<log>.<time>[.<number>][.gz]`.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use jiff::civil::DateTime;

const TIME_FORMAT: &str = "%Y%m%dT%H%M%S";

pub(crate) struct Rotation {
    pub max_bytes: u64,
    /// 0 keeps all.
    pub max_backups: usize,
    pub max_age: Option<Duration>,
    pub compresses: bool,
}

struct Backup {
    path: PathBuf,
    time: DateTime,
    /// Orders those of one second.
    number: u32,
    is_compressed: bool,
}

/// A name for the log's next backup that no other has.
pub(crate) fn next_name(log: &Path) -> io::Result<PathBuf> {
    let now = Timestamp::now().strftime(TIME_FORMAT).to_string();
    let of_this_second = list(log)?.into_iter().find(|backup| backup.time.strftime(TIME_FORMAT).to_string() == now);
    Ok(match of_this_second {
        Some(latest) => log.with_added_extension(format!("{now}.{}", latest.number.saturating_add(1))),
        None => log.with_added_extension(now),
    })
}

/// Deletes the backups that are too many or too old, and compresses the others. One that fails holds up no other.
pub(crate) fn tidy(log: &Path, rotation: &Rotation) -> io::Result<()> {
    let mut outcome = Ok(());
    // The oldest go first, which makes room for compressing.
    for (newer, backup) in list(log)?.iter().enumerate().rev() {
        let age = backup.path.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        let is_too_old = rotation.max_age.is_some_and(|max_age| age > Some(max_age));
        if is_too_old || (rotation.max_backups > 0 && newer >= rotation.max_backups) {
            outcome = outcome.and(fs::remove_file(&backup.path));
        } else if rotation.compresses && !backup.is_compressed {
            outcome = outcome.and(compress(&backup.path));
        }
    }
    outcome
}

/// The newest first.
fn list(log: &Path) -> io::Result<Vec<Backup>> {
    let prefix = format!("{}.", log.file_name().unwrap_or_default().display());
    let mut backups = Vec::new();
    for entry in fs::read_dir(log.parent().unwrap_or(log))? {
        let entry = entry?;
        if let Some(suffix) = entry.file_name().to_string_lossy().strip_prefix(&prefix) {
            backups.extend(parse(entry.path(), suffix));
        }
    }
    backups.sort_by_key(|backup| std::cmp::Reverse((backup.time, backup.number)));
    Ok(backups)
}

fn parse(path: PathBuf, suffix: &str) -> Option<Backup> {
    let plain = suffix.strip_suffix(".gz").unwrap_or(suffix);
    let (time, number) = plain.split_once('.').unwrap_or((plain, "0"));
    let time = DateTime::strptime(TIME_FORMAT, time).ok()?;
    Some(Backup { path, time, number: number.parse().ok()?, is_compressed: plain != suffix })
}

/// The plain file goes only once the compressed one is whole.
fn compress(plain: &Path) -> io::Result<()> {
    let partial = plain.with_added_extension("gz.partial");
    let write = || {
        let file = OpenOptions::new().create(true).write(true).truncate(true).mode(0o600).open(&partial)?;
        let mut encoder = GzEncoder::new(file, Compression::default());
        io::copy(&mut File::open(plain)?, &mut encoder)?;
        encoder.finish()?.sync_all()?;
        fs::rename(&partial, plain.with_added_extension("gz"))
    };
    if let Err(error) = write() {
        let _ = fs::remove_file(&partial);
        return Err(error);
    }
    fs::remove_file(plain)
}
