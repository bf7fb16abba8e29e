//! A backup of a stopped server's directory, as an operator would make it with `cp`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

pub struct DirectoryCopy {
    original: PathBuf,
    copy: TempDir,
}

impl DirectoryCopy {
    pub fn of(original: &Path) -> Result<Self> {
        let copy = TempDir::new()?;
        copy_tree(original, copy.path())?;
        Ok(Self { original: original.into(), copy })
    }

    /// Replaces the directory with the copy.
    pub fn put_back(&self) -> Result<()> {
        fs::remove_dir_all(&self.original)?;
        copy_tree(self.copy.path(), &self.original)
    }
}

fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            copy_tree(&entry.path(), &to.join(entry.file_name()))?;
        } else {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}
