//! What the tasks of the etcd backend share.

use std::sync::atomic::AtomicU64;

use tokio::sync::watch;
use warren_meta::Key;

use super::members::Members;
use crate::Options;
use crate::format::Format;

/// The keys under the prefix.
pub(super) struct Layout {
    pub all: String,
    pub format: String,
    /// Every batch writes this key, so its revision is the newest.
    pub head: String,
    pub objects: String,
    /// The markers of counts are among the objects, under this prefix.
    pub markers: String,
}

impl Layout {
    pub fn new(prefix: &str) -> Self {
        let all = format!("{}/", prefix.trim_end_matches('/'));
        Self {
            format: format!("{all}format"),
            head: format!("{all}head"),
            objects: format!("{all}objects/"),
            markers: format!("{all}objects/system:admin/_counts//"),
            all,
        }
    }

    pub fn is_marker(&self, key: &[u8]) -> bool {
        key.starts_with(self.markers.as_bytes())
    }

    pub fn object(&self, key: &Key) -> String {
        self.objects.clone() + &key.encode()
    }
}

pub(super) struct Replica {
    pub members: Members,
    pub layout: Layout,
    pub format: Format,
    pub options: Options,
    /// The revision of `head` that has been applied.
    pub head: AtomicU64,
    pub fault: watch::Sender<Option<String>>,
}
