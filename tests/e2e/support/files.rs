//! Temporary files, and those that come with the tests.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tempfile::{NamedTempFile, TempDir};
use tokio::process::Command;

pub struct Files(pub TempDir);

impl Files {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Returns the path.
    pub fn save(&self, name: &str, content: impl ToString) -> String {
        let path = self.0.path().join(name);
        fs::write(&path, content.to_string()).unwrap();
        path.display().to_string()
    }

    /// `--<name>=<a file with this content>`.
    pub fn flag(&self, name: &str, content: impl ToString) -> String {
        format!("--{name}={}", self.save(name, content))
    }
}

pub fn file(content: impl AsRef<[u8]>) -> Result<NamedTempFile> {
    let file = NamedTempFile::new()?;
    fs::write(&file, content)?;
    Ok(file)
}

/// A file below `tests/e2e`.
pub fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/e2e").join(name)
}

/// Compiles a C file of the tests into `directory`, and returns the library for `LD_PRELOAD`.
pub async fn preloadable(name: &str, directory: &Path) -> Result<PathBuf> {
    let (library, mut cc) = (directory.join(name).with_extension("so"), Command::new("cc"));
    cc.args(["-shared", "-fPIC", "-Wall", "-Werror", "-o"]).arg(&library).arg(source(name));
    ensure!(cc.status().await?.success(), "cannot compile {name}");
    Ok(library)
}
