//! The root directory, which one server has to itself.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::{OsStringValueParser, TypedValueParser};
use tempfile::NamedTempFile;

pub struct Directory {
    /// `None` if no file may be written. The system lets go of the lock however the process ends.
    locked: Option<(PathBuf, File)>,
}

impl Directory {
    /// An empty `root` is no directory.
    pub fn lock(root: &Path) -> Result<Self> {
        if root.as_os_str().is_empty() {
            return Ok(Self { locked: None });
        }
        let context = || format!("--root-directory {}", root.display());
        DirBuilder::new().recursive(true).mode(0o700).create(root).with_context(context)?;
        let locked = File::open(root).with_context(context)?;
        match locked.try_lock() {
            Ok(()) => Ok(Self { locked: Some((root.into(), locked)) }),
            Err(TryLockError::WouldBlock) => bail!("{}: another server is using it", context()),
            Err(TryLockError::Error(error)) => Err(error).with_context(context),
        }
    }

    /// For the flag, which may be empty.
    pub fn parser() -> impl TypedValueParser<Value = PathBuf> {
        OsStringValueParser::new().map(PathBuf::from)
    }

    pub fn root(&self) -> Option<&Path> {
        self.locked.as_ref().map(|(root, _)| &**root)
    }

    /// `instead` is the flag that makes the file unnecessary.
    pub fn path(&self, name: &str, instead: &str) -> Result<PathBuf> {
        self.root().map(|root| root.join(name)).with_context(|| format!("an empty --root-directory needs {instead}"))
    }
}

/// Replaces a file whole or not at all. Only its owner can read it.
pub fn write_private(path: &Path, content: &str) -> Result<()> {
    let write = || {
        let absolute = std::path::absolute(path)?;
        let directory = absolute.parent().unwrap_or(path);
        let mut file = NamedTempFile::new_in(directory)?;
        file.write_all(content.as_bytes())?;
        file.as_file().sync_data()?;
        file.persist(path).map_err(|failed| failed.error)?;
        // Otherwise a power cut could lose a key, and keep the data that it has signed.
        File::open(directory)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
