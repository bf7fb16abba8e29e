//! A value that follows the files it was read from.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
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
        let loaded = read_all(&files);
        let value = Arc::new(ArcSwap::from_pointee(load()?));
        if !files.is_empty() {
            let target = Arc::downgrade(&value);
            follow(files, loaded, Box::new(Reloader { target, load }))?;
        }
        Ok(Self(value))
    }

    pub fn get(&self) -> Arc<T> {
        self.0.load_full()
    }
}

/// A [`Reloading`] without its type, so that the thread which follows the files is compiled once.
trait Reload: Send {
    fn is_in_use(&self) -> bool;
    fn reload(&self) -> Result<()>;
}

struct Reloader<T, F> {
    target: Weak<ArcSwap<T>>,
    load: F,
}

impl<T: Send + Sync, F: Fn() -> Result<T> + Send> Reload for Reloader<T, F> {
    fn is_in_use(&self) -> bool {
        self.target.strong_count() > 0
    }

    fn reload(&self) -> Result<()> {
        if let Some(target) = self.target.upgrade() {
            target.store(Arc::new((self.load)()?));
        }
        Ok(())
    }
}

fn read_all(files: &[PathBuf]) -> Vec<Option<Vec<u8>>> {
    files.iter().map(|file| std::fs::read(file).ok()).collect()
}

/// `loaded` is the content of the files that the value was made from.
fn follow(files: Vec<PathBuf>, mut loaded: Vec<Option<Vec<u8>>>, value: Box<dyn Reload>) -> Result<()> {
    let names = files.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join(", ");
    let mut seen = loaded.clone();
    std::thread::Builder::new().name("reload".into()).spawn(move || {
        loop {
            std::thread::sleep(INTERVAL);
            if !value.is_in_use() {
                return;
            }
            // Content counts once it is seen twice, so that half a file, or half a pair, is not taken.
            if std::mem::replace(&mut seen, read_all(&files)) != seen || seen == loaded {
                continue;
            }
            loaded.clone_from(&seen);
            match value.reload() {
                Ok(()) => tracing::info!("reloaded {names}"),
                Err(error) => tracing::warn!("cannot reload, so the previous content stays in use: {error:#}"),
            }
        }
    })?;
    Ok(())
}
