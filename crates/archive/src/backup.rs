//! Takes an archive of a tree from one snapshot, which is what makes it consistent. It has one cluster, or a few small
//! ones, in memory at a time, and wakes none.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use futures_util::{Stream, stream};
use warren_archive_format::{Encoder, Origin};
use warren_catalog::{Binding, LogicalCluster, Lost, Residence, WorkspaceRef};
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{API_BINDINGS, CLUSTER_ROLES};
use warren_meta::{ClusterName, Key, Object, Result, now};
use warren_store::{Hold, Peeker, Record, Rendering, Snapshot, Store};

use crate::partial::refuse_partial;
use crate::reader::Reader;
use crate::tree::{Tree, parentless, path_of};

/// Each piece of the archive has about this much JSON.
const PIECE_BYTES: usize = 128 << 10;

/// The pieces of an archive, each made when it is asked for.
pub struct Backup {
    hold: Hold,
    peeker: Peeker,
    clusters: Vec<ClusterName>,
    /// How many of the clusters have been read.
    read: usize,
    left_out: HashSet<Key>,
    /// What has been read, and is not yet in a piece.
    records: std::vec::IntoIter<Arc<Record>>,
    /// What comes after the clusters: the schemas that they bind, and for root the operator's roles.
    of_system: BTreeMap<Key, Arc<Record>>,
    encoder: Option<Encoder>,
}

impl Backup {
    /// Blocks while it finds the tree.
    pub fn of(store: &Store, top: &ClusterName, allows_partial: bool) -> Result<Self> {
        let reader = Reader::new(store);
        let state = reader.state();
        let tree = Tree::of(&reader, top)?;
        tree.check_settled(state)?;
        let out_of_reach = out_of_reach(&reader, top, &tree)?;
        if !allows_partial {
            refuse_partial("backup", &out_of_reach)?;
        }
        let workspace = reader.read(|state| {
            let owner = LogicalCluster::record(state, top)?.and_then(|logical| WorkspaceRef::of(state, logical));
            let Some(owner) = owner else { return Ok(None) };
            Ok(owner.naming(state, top)?.map(|workspace| workspace.value()))
        })?;
        let path = LogicalCluster::path_of(state, top).to_string();
        let mut encoder = Encoder::new(Origin { path, cluster: top.to_string(), created: now(), workspace });
        out_of_reach.iter().for_each(|what| encoder.skipped(what));

        let mut of_system = BTreeMap::new();
        if *top == ClusterName::ROOT {
            let is_rbac = |record: &&Arc<Record>| record.key().resource.group() == CLUSTER_ROLES.group();
            let edited = state.system(&ClusterName::ADMIN).content().filter(is_rbac).filter(|own| is_edited(own));
            of_system.extend(edited.map(|record| (record.key().clone(), Arc::clone(record))));
        }
        let (peeker, hold) = reader.into_parts();
        Ok(Self {
            hold,
            peeker,
            clusters: tree.clusters.into_iter().collect(),
            read: 0,
            left_out: tree.elsewhere.iter().map(|workspace| workspace.key().clone()).collect(),
            records: Vec::new().into_iter(),
            of_system,
            encoder: Some(encoder),
        })
    }

    /// Whether it has objects of a resource that is encrypted at rest.
    pub fn has_sealed_objects(&self) -> bool {
        let state = self.hold.snapshot();
        let schemas = state.system(&ClusterName::BOUND_CRDS).content();
        let is_in_tree = |resource| self.clusters.iter().any(|cluster| state.count(cluster, resource) > 0);
        state.sealings().iter().any(|sealing| sealing.key_id.is_some() && is_in_tree(sealing.resource))
            || schemas.chain(self.of_system.values()).any(|record| record.is_sealed())
    }

    /// Returns the number of its objects, but for the copies of schemas, which are not known yet.
    pub fn objects(&self) -> usize {
        let in_tree: usize = self.clusters.iter().map(|cluster| self.hold.snapshot().objects_in(cluster)).sum();
        in_tree - self.left_out.len() + self.of_system.len()
    }

    /// If a cluster cannot be read, the last piece says so, and nobody can take the pieces for an archive.
    pub fn into_stream(self) -> impl Stream<Item = Vec<u8>> + Send {
        stream::unfold(self, async |mut backup| {
            loop {
                let piece = match backup.fill_piece().await {
                    Ok(true) => backup.encoder.as_mut()?.take(),
                    Ok(false) => backup.encoder.take()?.finish(),
                    Err(error) => {
                        tracing::warn!(error = error.message, "a backup has failed");
                        backup.encoder.take()?.fail(&error.message)
                    }
                };
                if !piece.is_empty() {
                    return Some((piece, backup));
                }
            }
        })
    }

    /// Returns whether more may follow.
    async fn fill_piece(&mut self) -> Result<bool> {
        let mut bytes = 0;
        let mut json = Vec::new();
        while bytes < PIECE_BYTES && self.encoder.is_some() {
            if let Some((record, encoder)) = self.records.next().zip(self.encoder.as_mut()) {
                json.clear();
                record.render(0, Rendering::default(), &mut json);
                encoder.object(record.key(), &json);
                bytes += json.len();
            } else if self.read < self.clusters.len() {
                self.read_cluster().await?;
            } else if !self.of_system.is_empty() {
                self.records = Vec::from_iter(std::mem::take(&mut self.of_system).into_values()).into_iter();
            } else {
                break;
            }
        }
        Ok(bytes >= PIECE_BYTES)
    }

    async fn read_cluster(&mut self) -> Result<()> {
        let cluster = &self.clusters[self.read];
        self.peeker.look_ahead(&self.clusters[self.read..]).await;
        let read = |state: &Snapshot| {
            let content = state.open(cluster)?;
            for binding in content.list(&API_BINDINGS, None) {
                let binding = Binding::of(binding);
                self.of_system.extend(binding.schemas(state).map(|schema| (schema.key().clone(), Arc::clone(schema))));
            }
            Ok(Vec::from_iter(content.content().filter(|record| !self.left_out.contains(record.key())).cloned()))
        };
        self.records = self.peeker.read(read).await?.into_iter();
        self.read += 1;
        Ok(())
    }
}

/// The parts of the tree that other shards hold or that are lost, and for root the orphans, which are in no tree.
fn out_of_reach(reader: &Reader, top: &ClusterName, tree: &Tree) -> Result<Vec<String>> {
    let state = reader.state();
    // A deleted Workspace may wait for a finalizer after its cluster has gone.
    let has_cluster =
        |workspace: &&Arc<Record>| !workspace.is_deleting() || workspace.value().has_finalizer(finalizers::WORKSPACE);
    let elsewhere = |path: &str| format!("{path}, with all below it: it is on another shard");
    let mut missing = Vec::new();
    for child in tree.elsewhere.iter().filter(has_cluster) {
        let path = path_of(state, child);
        missing.push(if Lost::is_shown_by(&child.value()) { format!("{path}: it is lost") } else { elsewhere(&path) });
    }
    if *top != ClusterName::ROOT {
        return Ok(missing);
    }
    let homes = parentless(state).filter(|cluster| !Residence::is_own(state, cluster));
    missing.extend(homes.map(|home| elsewhere(LogicalCluster::path_of(state, home).as_str())));
    for cluster in state.clusters() {
        if state.listing(cluster).is_some_and(|listing| listing.is_orphaned && !listing.is_mirror)
            && reader.get(&LogicalCluster::key(cluster))?.is_some_and(|logical| !logical.is_deleting())
        {
            missing.push(format!("the orphan {cluster}: see `warren orphans`"));
        }
    }
    Ok(missing)
}

/// Whether a client has written the object. What the server alone has made has no field managers.
pub(crate) fn is_edited(record: &Record) -> bool {
    !record.metadata()["managedFields"].items().is_empty()
}
