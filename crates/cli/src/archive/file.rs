//! An archive on disk.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use tempfile::NamedTempFile;
use warren_archive_format::passphrase;

use crate::manifests;

#[derive(Debug, Args)]
pub struct Encryption {
    /// A file with the passphrase that the archive is encrypted with
    #[arg(long, value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
}

/// A file that appears only once it is whole, and that only its owner can read.
pub struct Output {
    path: PathBuf,
    file: NamedTempFile,
    passphrase: Option<String>,
    /// An archive is encrypted in one piece, and its plain text must never be on disk.
    unsealed: Vec<u8>,
}

impl Encryption {
    /// Without what an editor adds around it.
    fn passphrase(&self) -> Result<Option<String>> {
        let Some(file) = &self.passphrase_file else { return Ok(None) };
        let text = String::from_utf8(manifests::read(file)?);
        let text = text.with_context(|| format!("the passphrase in {} is not UTF-8 text", file.display()))?;
        let passphrase = text.trim_start_matches('\u{feff}').trim();
        ensure!(!passphrase.is_empty(), "{} holds no passphrase", file.display());
        Ok(Some(passphrase.into()))
    }

    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let file = manifests::read(path)?;
        match (passphrase::is_sealed(&file), self.passphrase()?) {
            (true, Some(words)) => Ok(passphrase::open(file, words.as_bytes())?),
            (false, None) => Ok(file),
            (true, None) => bail!("{} is encrypted; pass --passphrase-file", path.display()),
            // The passphrase is also what vouches for the content.
            (false, Some(_)) => bail!("{} is not an encrypted archive; leave out --passphrase-file", path.display()),
        }
    }

    /// Fails before the work begins if the file cannot be written.
    pub fn create(&self, path: &Path) -> Result<Output> {
        let path = std::path::absolute(path)?;
        ensure!(!path.exists() || path.is_file(), "{} is not a regular file", path.display());
        let file = NamedTempFile::new_in(path.parent().unwrap_or(&path));
        let file = file.with_context(|| format!("error writing {}", path.display()))?;
        Ok(Output { path, file, passphrase: self.passphrase()?, unsealed: Vec::new() })
    }
}

impl Output {
    pub fn is_encrypted(&self) -> bool {
        self.passphrase.is_some()
    }

    pub fn append(&mut self, piece: &[u8]) -> Result<()> {
        if self.is_encrypted() {
            self.unsealed.extend_from_slice(piece);
            return Ok(());
        }
        self.file.write_all(piece).with_context(|| format!("error writing {}", self.path.display()))
    }

    pub fn finish(mut self) -> Result<()> {
        let sealed = match &self.passphrase {
            Some(words) => passphrase::seal(self.unsealed, words.as_bytes())?,
            None => Vec::new(),
        };
        let written = self.file.write_all(&sealed).and_then(|()| self.file.as_file().sync_all());
        let written = written.and_then(|()| Ok(self.file.persist(&self.path)?));
        written.map(drop).with_context(|| format!("error writing {}", self.path.display()))
    }
}
