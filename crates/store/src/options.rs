//! The settings of a store, whatever its backend.

use std::sync::Arc;
use std::time::Duration;

use crate::history::Retention;
use crate::{Cipher, Indexer};

#[derive(Debug, Clone)]
pub struct Options {
    pub indexers: Vec<Indexer>,
    pub cipher: Option<Arc<dyn Cipher>>,
    /// Writes that would take all objects' JSON past this size are refused.
    pub max_bytes: u64,
    pub history_bytes: usize,
    pub history_age: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let history_age = Duration::from_secs(300);
        Self { indexers: Vec::new(), cipher: None, max_bytes: u64::MAX, history_bytes: 64 << 20, history_age }
    }
}

impl Options {
    pub(crate) fn retention(&self) -> Retention {
        Retention { bytes: self.history_bytes, age: self.history_age, min_age: Duration::from_secs(1) }
    }
}
