//! What the verbs answer with.

use std::sync::Arc;

use warren_store::Record;

pub struct Written {
    pub record: Arc<Record>,
    pub created: bool,
}

pub struct Page {
    pub items: Vec<Arc<Record>>,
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
