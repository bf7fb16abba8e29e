//! The root directory, which one server has to itself.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

pub(crate) struct Directory {
    root: PathBuf,
    /// The system lets go of the lock however the process ends.
    _locked: File,
}

impl Directory {
    pub fn lock(root: &Path) -> Result<Self> {
        let context = || format!("--root-directory {}", root.display());
        DirBuilder::new().recursive(true).mode(0o700).create(root).with_context(context)?;
        let locked = File::open(root).with_context(context)?;
        match locked.try_lock() {
            Ok(()) => Ok(Self { root: root.into(), _locked: locked }),
            Err(TryLockError::WouldBlock) => bail!("{}: another server is using it", context()),
            Err(TryLockError::Error(error)) => Err(error).with_context(context),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }
}

/// Replaces a file whole or not at all. Only its owner can read it.
pub(crate) fn write_private(path: &Path, content: &str) -> Result<()> {
    let write = || {
        let mut file = NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
        file.write_all(content.as_bytes())?;
        file.as_file().sync_data()?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
