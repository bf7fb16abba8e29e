//! The audit log: one event to a line, in a file that is rotated by size.
//!
//! No failure lasts longer than its cause. While the file cannot be rotated it grows on, and a write that fails is taken
//! back, so that the file holds only whole lines.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::backups::{self, Rotation};
use crate::metrics::ROTATION_ERRORS;

const SWEEP_INTERVAL: Duration = Duration::from_secs(3600);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// Longer than any event, which has two objects of 3 MiB at most.
const MAX_LINE_BYTES: u64 = 16 << 20;

pub(crate) struct LogFile {
    file: File,
    /// `None` for standard output, a pipe or a device, which are only written to.
    path: Option<PathBuf>,
    rotation: Rotation,
    /// Whether the last line is unfinished, and could not be taken back.
    ends_mid_line: bool,
    next_attempt: Instant,
    next_sweep: Instant,
}

impl LogFile {
    pub fn open(path: &Path, rotation: Rotation) -> io::Result<Self> {
        LazyLock::force(&ROTATION_ERRORS);
        let (file, path) = if path == "-" {
            (File::from(io::stdout().as_fd().try_clone_to_owned()?), None)
        } else {
            let path = std::path::absolute(path)?;
            let file = open(&path)?;
            let is_regular = file.metadata()?.is_file();
            (file, is_regular.then_some(path))
        };
        let ends_mid_line = match &path {
            Some(path) => !cut_unfinished_event(path, &file).unwrap_or(false),
            None => false,
        };
        let now = Instant::now();
        Ok(Self { file, path, rotation, ends_mid_line, next_attempt: now, next_sweep: now })
    }

    pub fn append(&mut self, events: &[&Value]) -> io::Result<()> {
        if Instant::now() >= self.next_attempt
            && let Err(error) = self.rotate_if_due()
        {
            ROTATION_ERRORS.inc();
            tracing::error!(%error, "cannot rotate the audit log");
            self.next_attempt = Instant::now() + RETRY_PAUSE;
        }
        let before = self.file.metadata()?;
        if self.path.is_some() && before.nlink() == 0 {
            return Err(io::Error::other("the file has been deleted, and cannot be made again"));
        }
        let mut lines = String::from(if self.ends_mid_line { "\n" } else { "" });
        lines.extend(events.iter().map(|event| format!("{event}\n")));
        let written = self.file.write_all(lines.as_bytes());
        if written.is_ok() {
            self.ends_mid_line = false;
        } else if self.path.is_none() || self.file.set_len(before.len()).is_err() {
            self.ends_mid_line = true;
        }
        written
    }

    /// Also starts a new file if another program has moved or deleted this one.
    fn rotate_if_due(&mut self) -> io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let written = self.file.metadata()?;
        let is_in_place =
            fs::metadata(path).is_ok_and(|named| (named.dev(), named.ino()) == (written.dev(), written.ino()));
        let is_full = is_in_place && written.len() >= self.rotation.max_bytes;
        if is_full {
            fs::rename(path, backups::next_name(path)?)?;
        }
        if is_full || !is_in_place {
            self.file = open(path)?;
            self.ends_mid_line = false;
            self.next_sweep = Instant::now();
        }
        if Instant::now() >= self.next_sweep {
            self.next_sweep = Instant::now() + SWEEP_INTERVAL;
            backups::tidy(path, &self.rotation)?;
        }
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<File> {
    if let Some(directory) = path.parent() {
        fs::create_dir_all(directory)?;
    }
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)
}

/// Removes the start of an event that a crash left. Any other text stays. Returns whether the file now ends a line.
fn cut_unfinished_event(path: &Path, file: &File) -> io::Result<bool> {
    let length = file.metadata()?.len();
    let read_last = |count: u64| {
        let mut bytes = vec![0; count.min(length) as usize];
        File::open(path)?.read_exact_at(&mut bytes, length.saturating_sub(count)).map(|()| bytes)
    };
    if length == 0 || read_last(1)? == b"\n" {
        return Ok(true);
    }
    let tail = read_last(MAX_LINE_BYTES)?;
    let line = tail.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    let is_unfinished =
        line.starts_with(b"{") && serde_json::from_slice::<Value>(line).is_err_and(|error| error.is_eof());
    if is_unfinished {
        file.set_len(length - line.len() as u64)?;
    }
    Ok(is_unfinished)
}
