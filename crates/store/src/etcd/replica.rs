//! What the tasks of the etcd backend share.

use std::sync::atomic::AtomicU64;

use etcd_client::{Client, KeyValue, WatchOptions, WatchStream};
use tokio::sync::watch;
use warren_meta::Key;

use super::members::Members;
use super::options::MAX_ANSWER_BYTES;
use crate::format::{Format, decode_value};
use crate::{Draft, OpenError, Options};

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

impl Replica {
    /// Watches the prefix from `revision`, and not from the next: if etcd was compacted at exactly that one, it would
    /// leave out its deletes.
    pub async fn watch(&self, client: &Client, revision: u64) -> Result<WatchStream, etcd_client::Error> {
        let options = WatchOptions::new().with_prefix().with_start_revision(revision as i64);
        client.watch_client().max_decoding_message_size(MAX_ANSWER_BYTES).watch(&*self.layout.all, Some(options)).await
    }

    pub fn object_key<'a>(&self, stored: &'a KeyValue) -> Option<&'a str> {
        stored.key_str().ok()?.strip_prefix(&self.layout.objects)
    }

    /// Returns the object with its version.
    pub fn decode(&self, stored: &KeyValue) -> Result<(Draft, u64), OpenError> {
        let (draft, position) =
            decode_value(self.object_key(stored).ok_or(OpenError::Foreign)?, stored.value(), &self.options)?;
        Ok((draft, self.format.version_at(stored.mod_revision() as u64, position)))
    }
}
