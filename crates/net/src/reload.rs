//! A value that follows the files it was read from.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use arc_swap::ArcSwap;

const INTERVAL: Duration = Duration::from_secs(1);

pub struct Reloading<T>(Arc<ArcSwap<T>>);

impl<T> Clone for Reloading<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: Send + Sync + 'static> Reloading<T> {
    /// Calls `load` now, and again whenever the content of `files` has changed. If that fails, the old value stays.
    ///
    /// It compares content, since a mounted Secret changes by a swap of symlinks that shows on no one file.
    pub fn new(files: Vec<PathBuf>, load: impl Fn() -> Result<T> + Send + 'static) -> Result<Self> {
        let names = files.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join(", ");
        let read = move || files.iter().map(|file| std::fs::read(file).ok()).collect::<Vec<_>>();
        let mut loaded = read();
        let value = Arc::new(ArcSwap::from_pointee(load()?));
        if loaded.is_empty() {
            return Ok(Self(value));
        }
        let (target, mut seen) = (Arc::downgrade(&value), loaded.clone());
        std::thread::Builder::new().name("reload".into()).spawn(move || {
            loop {
                std::thread::sleep(INTERVAL);
                let Some(target) = target.upgrade() else { return };
                // Content counts once it is seen twice, so that half a file, or half a pair, is not taken.
                if std::mem::replace(&mut seen, read()) != seen || seen == loaded {
                    continue;
                }
                loaded.clone_from(&seen);
                match load() {
                    Ok(new) => {
                        target.store(Arc::new(new));
                        tracing::info!("reloaded {names}");
                    }
                    Err(error) => tracing::warn!("cannot reload, so the previous content stays in use: {error:#}"),
                }
            }
        })?;
        Ok(Self(value))
    }

    pub fn get(&self) -> Arc<T> {
        self.0.load_full()
    }
}
