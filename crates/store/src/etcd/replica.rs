//! What the tasks of the etcd backend share.

use std::collections::HashSet;
use std::sync::atomic::AtomicU64;

use etcd_client::{Client, GetOptions, KeyValue, TxnOp, WatchOptions, WatchStream};
use parking_lot::Mutex;
use tokio::sync::watch;
use warren_meta::{ClusterName, Key};

use super::members::Members;
use super::options::MAX_ANSWER_BYTES;
use crate::format::{Format, decode_value};
use crate::opening::{Found, Unreadable};
use crate::snapshot::StoredDirectory;
use crate::{OpenError, Options};

/// The value of [`Layout::sweep`] after a sweep. A replica of format 1 puts an empty one with each batch.
pub(super) const SWEPT: &str = "2";

/// The keys under the prefix.
pub(super) struct Layout {
    pub all: String,
    pub format: String,
    /// Every batch puts this key.
    pub head: String,
    /// A checkpoint puts this key first, and every batch is guarded by it. It is the head of format 1, so that a batch
    /// of such a replica cannot go unnoticed.
    pub sweep: String,
    pub objects: String,
    /// The markers of counts are among the objects, under this prefix.
    pub markers: String,
    pub directory: String,
    /// The marks of the clusters that were written after their last checkpoint are under this prefix.
    pub unsettled: String,
}

/// The revisions of the two keys of which each change to the objects puts one.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Heads {
    /// It is the higher of the two.
    pub newest: i64,
    pub sweep: i64,
    /// Whether every cluster that was written after its checkpoint has a mark.
    pub has_all_marks: bool,
}

impl Layout {
    pub fn new(prefix: &str) -> Self {
        let all = format!("{}/", prefix.trim_end_matches('/'));
        Self {
            format: format!("{all}format"),
            head: format!("{all}head-2"),
            sweep: format!("{all}head"),
            objects: format!("{all}objects/"),
            markers: format!("{all}objects/system:admin/_counts//"),
            directory: format!("{all}directory/"),
            unsettled: format!("{all}unsettled/"),
            all,
        }
    }

    pub fn is_marker(&self, key: &[u8]) -> bool {
        key.starts_with(self.markers.as_bytes())
    }

    pub fn object(&self, key: &Key) -> String {
        self.objects.clone() + &key.encode()
    }

    pub fn mark(&self, cluster: &ClusterName) -> String {
        self.unsettled.clone() + cluster.as_str()
    }

    /// Returns the key of an object, unless the stored key is another or a marker's.
    pub fn object_in(&self, stored: &KeyValue) -> Option<Key> {
        Key::decode(name_under(&self.objects, stored).filter(|_| !self.is_marker(stored.key()))?)
    }

    /// Both keys start with the shorter.
    pub fn get_heads(&self, options: GetOptions) -> TxnOp {
        TxnOp::get(&*self.sweep, Some(options.with_prefix()))
    }

    pub fn heads_in(&self, found: &[KeyValue]) -> Heads {
        let sweep = found.iter().find(|stored| stored.key() == self.sweep.as_bytes());
        Heads {
            newest: found.iter().map(KeyValue::mod_revision).max().unwrap_or(0),
            sweep: sweep.map_or(0, KeyValue::mod_revision),
            has_all_marks: sweep.is_some_and(|sweep| sweep.value() == SWEPT.as_bytes()),
        }
    }
}

pub(super) fn name_under<'a>(prefix: &str, stored: &'a KeyValue) -> Option<&'a str> {
    stored.key_str().ok()?.strip_prefix(prefix)
}

/// What this replica has seen of [`Layout::sweep`].
#[derive(Clone, Default)]
pub(super) struct Sweep {
    pub revision: i64,
    /// The clusters that a replica of format 1 may have written, and that the next sweep has to mark first.
    pub unmarked: HashSet<ClusterName>,
}

pub(crate) struct Replica {
    pub(super) members: Members,
    pub(super) layout: Layout,
    pub(super) format: Format,
    pub(super) options: Options,
    /// The newest revision of the heads that has been applied.
    pub(super) head: AtomicU64,
    pub(super) sweep: Mutex<Sweep>,
    pub(super) directory: Mutex<StoredDirectory>,
    pub(super) fault: watch::Sender<Option<String>>,
}

impl Replica {
    pub(super) fn new(
        members: Members,
        layout: Layout,
        format: Format,
        options: Options,
        fault: watch::Sender<Option<String>>,
    ) -> Self {
        let directory = Mutex::new(StoredDirectory::new(options.index_version, format.base));
        Self { members, layout, format, options, head: AtomicU64::new(0), sweep: Mutex::default(), directory, fault }
    }

    /// Watches the prefix from `revision`, and not from the next: if etcd was compacted at exactly that one, it would
    /// leave out its deletes.
    pub(super) async fn watch(&self, client: &Client, revision: u64) -> Result<WatchStream, etcd_client::Error> {
        let options = WatchOptions::new().with_prefix().with_start_revision(revision as i64);
        client.watch_client().max_decoding_message_size(MAX_ANSWER_BYTES).watch(&*self.layout.all, Some(options)).await
    }

    /// `key` is the one under which the value is stored.
    pub(super) fn decode(&self, key: &Key, stored: &KeyValue) -> Found {
        let name = name_under(&self.layout.objects, stored).unwrap_or_default();
        match decode_value(name, stored.value(), &self.options) {
            Ok((draft, position)) => {
                Ok(draft.committed(self.format.version_at(stored.mod_revision() as u64, position)))
            }
            Err(error) => Err(Unreadable { cluster: key.cluster.clone(), error }),
        }
    }

    /// Fails unless a new value of the format's key only says that this format is in use now.
    pub(super) fn check_format(&self, stored: &KeyValue) -> Result<(), OpenError> {
        let format = serde_json::from_slice::<Format>(stored.value())
            .map_err(|_| OpenError::Damaged(self.layout.format.clone()))?;
        if format.checked()?.base == self.format.base { Ok(()) } else { Err(OpenError::Raised) }
    }
}
