//! Keeps room on the disk for deleting and for starting.
//!
//! Writes that grow the data stop short of a full disk. If another program fills it, a ballast file is given up.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{FallocateFlags, fallocate, statvfs};

/// Several times what the log holds between two checkpoints.
const BALLAST_BYTES: u64 = 16 << 20;
/// This much is left free besides the ballast.
const SPARE_BYTES: u64 = 16 << 20;
/// The free space is measured again after this time, or after writing this much.
const MEASURE_INTERVAL: Duration = Duration::from_secs(1);
const MEASURE_BYTES: usize = 1 << 20;
/// A ballast that was given up is not made again before this time has passed.
const BALLAST_PAUSE: Duration = Duration::from_secs(10);

pub(crate) struct Disk {
    file: PathBuf,
    ballast: PathBuf,
    /// This is set while there is no ballast.
    make_ballast_at: Option<Instant>,
    measure_at: Instant,
    written_bytes: usize,
}

impl Disk {
    pub fn of(file: &Path) -> Self {
        let now = Instant::now();
        let ballast = file.with_added_extension("ballast");
        Self { file: file.into(), ballast, make_ballast_at: Some(now), measure_at: now, written_bytes: 0 }
    }

    /// Gives up the ballast if the disk is too full for a start.
    pub fn make_room_to_start(mut self) {
        if self.available().is_ok_and(|available| available < SPARE_BYTES / 2) {
            self.give_up_ballast();
        }
    }

    pub fn note_written(&mut self, bytes: usize) {
        self.written_bytes += bytes;
    }

    pub fn is_due(&self) -> bool {
        self.written_bytes >= MEASURE_BYTES || self.measure_at <= Instant::now()
    }

    /// Returns how much the file may grow. It is negative if the reserve is in use.
    pub fn measure(&mut self) -> io::Result<i64> {
        let now = Instant::now();
        (self.measure_at, self.written_bytes) = (now + MEASURE_INTERVAL, 0);
        if self.make_ballast_at.is_some_and(|due| due <= now) {
            self.make_ballast_at = self.make_ballast().is_err().then_some(now + BALLAST_PAUSE);
        }
        let reserve = if self.make_ballast_at.is_some() { SPARE_BYTES + BALLAST_BYTES } else { SPARE_BYTES };
        Ok(i64::try_from(self.available()?).unwrap_or(i64::MAX) - reserve as i64)
    }

    /// Returns false if there is none to give up.
    pub fn give_up_ballast(&mut self) -> bool {
        self.measure_at = Instant::now();
        self.make_ballast_at = Some(self.measure_at + BALLAST_PAUSE);
        fs::remove_file(&self.ballast).is_ok()
    }

    fn make_ballast(&self) -> io::Result<()> {
        if fs::metadata(&self.ballast).is_ok_and(|ballast| ballast.len() == BALLAST_BYTES) {
            return Ok(());
        }
        if self.available()? < BALLAST_BYTES + SPARE_BYTES / 2 {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let ballast = OpenOptions::new().create(true).write(true).truncate(true).mode(0o600).open(&self.ballast)?;
        Ok(fallocate(&ballast, FallocateFlags::empty(), 0, BALLAST_BYTES)?)
    }

    fn available(&self) -> io::Result<u64> {
        let disk = statvfs(&self.file)?;
        Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
    }
}
