//! The kinds of a CRD or an APIResourceSchema. Equal definitions share one copy across all workspaces.
//!
//! A definition has names, flags and the text of its schemas. Reading one compiles nothing, and holding one pins nothing.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Weak};

use once_cell::race::OnceBox;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use warren_apis::{Kind, NAME_VALIDATION, crd_from_resource_schema, workloads};
use warren_meta::well_known::resources::CRDS;
use warren_meta::{ClusterName, Object, Resource, SmolStr};
use warren_store::{Loaded, Record, SharedTerm, Snapshot, Term};

use crate::off_io_threads;

type Fingerprint = [u8; 32];

static SHARED: LazyLock<Mutex<HashMap<Fingerprint, Weak<Definition>>>> = LazyLock::new(Mutex::default);

pub struct Definition {
    /// There is one kind for each version, served or not.
    pub kinds: Vec<Arc<Kind>>,
    /// `kinds[n]` has the id `first_id + n`, which no other kind ever has in this process.
    pub(crate) first_id: u64,
    fingerprint: Fingerprint,
}

/// What is kept with a CRD's or schema's record. Only a kind that is used gets read.
struct Derived {
    accepted_names: Value,
    /// Threads that find it empty each read the definition, so that none waits for another. The first to finish counts.
    definition: OnceBox<Option<Arc<Definition>>>,
}

impl Derived {
    fn of(record: &Record) -> Self {
        #[derive(Deserialize)]
        struct Stored {
            #[serde(default)]
            status: Value,
        }
        let stored = record.parse::<Stored>().ok();
        let accepted_names = stored.and_then(|mut stored| stored.status.unset(&["acceptedNames"]));
        Self { accepted_names: accepted_names.unwrap_or_default(), definition: OnceBox::new() }
    }
}

/// A CRD's `status.acceptedNames`.
pub fn accepted_names(crd: &Record) -> Value {
    crd.memo(Derived::of).accepted_names.clone()
}

impl Definition {
    /// Returns the definition of an established CRD, or of an APIResourceSchema.
    pub fn of(record: &Record) -> Option<Arc<Self>> {
        record.memo(Derived::of).definition.get_or_init(|| off_io_threads(|| Self::read(record)).into()).clone()
    }

    fn read(record: &Record) -> Option<Arc<Self>> {
        let mut crd = record.value();
        if record.key().resource == CRDS {
            warren_apis::crd::is_established(&crd).then_some(())?;
            crd["spec"]["names"] = crd["status"]["acceptedNames"].take();
        } else {
            crd = crd_from_resource_schema(&crd);
        }
        // A tenant's own CRD cannot have the mark, only the shard's copy of a schema.
        let is_of_schema = record.key().resource != CRDS || record.key().cluster == ClusterName::BOUND_CRDS;
        let built_in = workloads::named_by(&crd["spec"]).filter(|_| is_of_schema && workloads::is_marked(&crd));
        let mut digest = Sha256::new();
        match built_in {
            Some(kind) => digest.update(kind.resource.as_str()),
            None => serde_json::to_writer(&mut digest, &(&crd["spec"], crd.annotation(NAME_VALIDATION))).ok()?,
        }
        let fingerprint = digest.finalize().into();
        let shared = SHARED.lock().get(&fingerprint).and_then(Weak::upgrade);
        shared.or_else(|| {
            let kinds = match built_in {
                Some(kind) => workloads::versions_of(kind).cloned().collect(),
                None => Kind::from_crd_of(&record.payer(), &crd).ok()?.into_iter().map(Arc::new).collect(),
            };
            Some(Self::share(kinds, fingerprint))
        })
    }

    fn share(kinds: Vec<Arc<Kind>>, fingerprint: Fingerprint) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let first_id = NEXT_ID.fetch_add(kinds.len() as u64, Ordering::Relaxed);
        let mut shared = SHARED.lock();
        shared.get(&fingerprint).and_then(Weak::upgrade).unwrap_or_else(|| {
            let definition = Arc::new(Self { kinds, first_id, fingerprint });
            shared.insert(fingerprint, Arc::downgrade(&definition));
            definition
        })
    }

    /// Names and scope are the same in every version.
    pub fn any_kind(&self) -> &Arc<Kind> {
        &self.kinds[0]
    }

    pub fn kind(&self, api_version: &str) -> Option<&Arc<Kind>> {
        self.kinds.iter().find(|kind| kind.api_version == api_version)
    }
}

impl Drop for Definition {
    fn drop(&mut self) {
        let mut shared = SHARED.lock();
        if shared.get(&self.fingerprint).is_some_and(|kept| kept.strong_count() == 0) {
            shared.remove(&self.fingerprint);
        }
    }
}

/// The name of the CRD that would define a resource.
pub fn crd_name(resource: &Resource) -> SmolStr {
    if resource.group().is_empty() { format!("{}.core", resource.plural()).into() } else { resource.qualified().into() }
}

fn group_term(group: &str) -> Term {
    Term::new(&["crd", if group.is_empty() { "core" } else { group }])
}

fn served_term(crd_name: &str, version: &str) -> SharedTerm {
    SharedTerm::new(&["served", crd_name, version])
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredCrd {
    spec: StoredSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredSpec {
    versions: Vec<StoredVersion>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredVersion {
    name: SmolStr,
    served: bool,
}

pub(crate) fn index(crd: &Record, terms: &mut Vec<Term>) {
    let name = &crd.key().name;
    // The shard's copy of a schema is named by a UID, and only bindings serve it.
    let Some((_, group)) = name.split_once('.') else { return };
    terms.push(group_term(group));
    let versions = crd.parse::<StoredCrd>().unwrap_or_default().spec.versions;
    for version in versions.iter().filter(|version| version.served) {
        terms.push(served_term(name, &version.name).into());
    }
}

/// Returns the CRDs of a group, established or not.
pub fn crds_of_group<'a>(
    state: &'a Snapshot,
    cluster: &ClusterName,
    group: &str,
) -> Loaded<impl Iterator<Item = &'a Arc<Record>> + use<'a>> {
    Ok(state.open(cluster)?.lookup(group_term(group)))
}

/// Returns the CRDs of all clusters that have this version of a resource, established or not.
pub(crate) fn crds_serving<'a>(
    state: &'a Snapshot,
    resource: &Resource,
    version: &str,
) -> impl Iterator<Item = Loaded<&'a Arc<Record>>> + use<'a> {
    state.lookup(served_term(&crd_name(resource), version))
}
