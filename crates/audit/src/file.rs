//! The audit log: one event to a line, in a file that is rotated by size.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use file_rotate::compression::Compression;
use file_rotate::suffix::{AppendTimestamp, FileLimit};
use file_rotate::{ContentLimit, FileRotate};
use serde_json::Value;

const SWEEP_INTERVAL: Duration = Duration::from_secs(3600);

pub(crate) struct Rotation {
    pub max_bytes: usize,
    /// 0 keeps all.
    pub max_backups: usize,
    pub max_age: Option<Duration>,
    pub compresses: bool,
}

pub(crate) struct LogFile {
    /// `None` for standard output.
    file: Option<FileRotate<AppendTimestamp>>,
    max_age: Option<Duration>,
    next_sweep: Instant,
}

impl LogFile {
    pub fn open(path: &Path, rotation: &Rotation) -> io::Result<Self> {
        let mut log = Self { file: None, max_age: rotation.max_age, next_sweep: Instant::now() };
        if path == "-" {
            return Ok(log);
        }
        let path = std::path::absolute(path)?;
        let mut options = OpenOptions::new();
        options.create(true).append(true).mode(0o600);
        // The library would panic, or write nothing without a word.
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        options.open(&path)?;
        let kept =
            if rotation.max_backups == 0 { FileLimit::Unlimited } else { FileLimit::MaxFiles(rotation.max_backups) };
        let compression = if rotation.compresses { Compression::OnRotate(0) } else { Compression::None };
        let size = ContentLimit::BytesSurpassed(rotation.max_bytes);
        log.file = Some(FileRotate::new(path, AppendTimestamp::default(kept), size, compression, Some(options)));
        Ok(log)
    }

    pub fn append(&mut self, events: &[&Value]) -> io::Result<()> {
        let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
        let Some(file) = &mut self.file else { return io::stdout().write_all(lines.as_bytes()) };
        if let Some(max_age) = self.max_age.filter(|_| Instant::now() >= self.next_sweep) {
            self.next_sweep = Instant::now() + SWEEP_INTERVAL;
            let age = |path: &Path| path.metadata().ok()?.modified().ok()?.elapsed().ok();
            file.log_paths().iter().filter(|path| age(path) > Some(max_age)).try_for_each(std::fs::remove_file)?;
        }
        file.write_all(lines.as_bytes())
    }
}
