//! Keeps a server whose data is gone from starting empty, as if it were new.
//!
//! The root directory has a file that names the store that it was last used with.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use warren_serving::{Directory, write_private};
use warren_store::Backend;

use super::admin::TOKEN_STORE;

const FILE: &str = ".storage";

pub(super) struct LastUse<'a> {
    root: Option<&'a Path>,
    backend: &'a Backend,
}

impl<'a> LastUse<'a> {
    pub fn new(directory: &'a Directory, backend: &'a Backend) -> Self {
        Self { root: directory.root(), backend }
    }

    /// Comes before the store is opened, which would make a new file in the place of one that is gone.
    pub fn check_file(&self) -> Result<()> {
        let Backend::Embedded(file) = self.backend else { return Ok(()) };
        match fs::metadata(file) {
            Ok(found) if found.len() == 0 => self.refuse_if_used(&file.display().to_string(), "it is empty"),
            Err(_) if matches!(file.try_exists(), Ok(false)) => {
                self.refuse_if_used(&file.display().to_string(), "it is missing")
            }
            _ => Ok(()),
        }
    }

    /// For a store that has no data, as `finding` says.
    pub fn refuse_if_used(&self, storage: &str, finding: &str) -> Result<()> {
        let Some(root) = self.root else { return Ok(()) };
        let last = fs::read_to_string(root.join(FILE)).ok();
        let is_used = match self.backend {
            // A directory that lacks our file may still have the one that any start with an admin writes.
            Backend::Embedded(_) => last.is_some() || root.join(TOKEN_STORE).exists(),
            // Naming another prefix is a choice.
            Backend::Etcd(_) => last.as_deref() == Some(&self.name()),
        };
        if is_used {
            let used_with = last.map(|name| format!(" with {}", name.trim())).unwrap_or_default();
            bail!(
                "cannot open {storage}: {finding}, but {} has been used{used_with}. Put the data back from a copy. To \
                 start empty, or to restore a backup, use a new --root-directory or empty this one",
                root.display()
            );
        }
        Ok(())
    }

    /// Comes once the store has data.
    pub fn record(&self) -> Result<()> {
        let Some(file) = self.root.map(|root| root.join(FILE)) else { return Ok(()) };
        if fs::read_to_string(&file).is_ok_and(|last| last == self.name()) {
            return Ok(());
        }
        write_private(&file, &self.name())
    }

    fn name(&self) -> String {
        match self.backend {
            Backend::Embedded(_) => "the embedded store\n".into(),
            Backend::Etcd(etcd) => format!("the prefix {} of etcd\n", etcd.prefix.trim_end_matches('/')),
        }
    }
}
