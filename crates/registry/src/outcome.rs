//! What the verbs answer with.

use std::sync::Arc;

use warren_fairness::Held;
use warren_store::{Pins, Record};

use crate::unshown::Unshown;

pub struct Written {
    pub record: Arc<Record>,
    pub created: bool,
}

pub struct Page {
    pub items: Vec<Arc<Record>>,
    /// The objects that follow `items`.
    pub rest: Option<Box<Unshown>>,
    /// The memory of `items`.
    pub held: Held,
    /// These keep a large cluster awake while the page is read, so that its objects are in memory only once.
    pub pins: Pins,
    pub version: u64,
    pub continue_token: Option<String>,
    pub remaining: Option<usize>,
}

pub enum WatchEvent {
    Added(Arc<Record>),
    Modified(Arc<Record>),
    /// The object's last state, and the version at which it went.
    Deleted(Arc<Record>, u64),
    Bookmark {
        version: u64,
        ends_initial_events: bool,
    },
}

impl WatchEvent {
    pub(crate) fn record(&self) -> Option<&Arc<Record>> {
        match self {
            Self::Added(record) | Self::Modified(record) | Self::Deleted(record, _) => Some(record),
            Self::Bookmark { .. } => None,
        }
    }
}
