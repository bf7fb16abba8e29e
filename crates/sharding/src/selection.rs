//! Which objects other shards need. A workspace that offers nothing, and is on its parent's shard, shares none.

use std::collections::HashMap;

use serde_json::Value;
use warren_authn::is_token_secret;
use warren_cache::{Audience, Stamp, encrypts};
use warren_catalog::{Api, Cached, LogicalCluster, RECEIPTS, Residence, find_kind, root_resource};
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::*;
use warren_meta::{ClusterName, Key, LabelSelector, Object, Resource, SmolStr, group_of};
use warren_store::{Cipher, Loaded, Record, Snapshot};

/// These are shared from any workspace.
const ALWAYS: [&str; 10] = [
    "apiconversions.apis.kcp.io",
    "apiexportendpointslices.apis.kcp.io",
    "apiexports.apis.kcp.io",
    "apiresourceschemas.apis.kcp.io",
    "cachedresourceendpointslices.cache.kcp.io",
    "cachedresources.cache.kcp.io",
    "logicalclustermigrations.migration.kcp.io",
    "shards.core.kcp.io",
    "workspaceauthenticationconfigurations.tenancy.kcp.io",
    "workspacetypes.tenancy.kcp.io",
];
/// Who may use what a workspace offers, and the accounts of those who serve it.
static ACCESS: [&Resource; 5] = [&CLUSTER_ROLES, &CLUSTER_ROLE_BINDINGS, &ROLES, &ROLE_BINDINGS, &SERVICE_ACCOUNTS];
static WEBHOOKS: [&Resource; 2] = [&MUTATING_WEBHOOKS, &VALIDATING_WEBHOOKS];
/// Each kind of policy, with its bindings.
static POLICIES: [[&Resource; 2]; 2] =
    [[&MUTATING_POLICIES, &MUTATING_POLICY_BINDINGS], [&VALIDATING_POLICIES, &VALIDATING_POLICY_BINDINGS]];

pub(crate) fn is_always_shared(resource: &Resource) -> bool {
    ALWAYS.contains(&resource.qualified())
}

/// What one cluster shares beyond the kinds that always are.
#[derive(Default, PartialEq)]
pub(crate) struct Selection {
    /// Whether the cluster has something that other workspaces refer to.
    offers: bool,
    /// Whether its webhooks and policies judge consumers' objects.
    exports: bool,
    picks: Vec<ObjectSelection>,
}

/// Some objects of a resource: those of a CachedResource, or a policy's params.
#[derive(PartialEq)]
struct ObjectSelection {
    resource: Resource,
    /// The CRD or binding without which they cannot be read.
    source: Option<Key>,
    /// An empty namespace or name selects any.
    namespace: SmolStr,
    name: SmolStr,
    labels: LabelSelector,
    identity: Option<SmolStr>,
}

impl Selection {
    pub fn of(state: &Snapshot, cluster: &ClusterName) -> Loaded<Self> {
        let has = |resource: &Resource| state.count(cluster, resource) > 0;
        let exports = has(&API_EXPORTS);
        let offers = exports
            || has(&CACHED_RESOURCES)
            || root_resource(state, &WORKSPACE_TYPES).is_some_and(|types| has(&types));
        let mut picks = Vec::new();
        for cached in state.list(cluster, &CACHED_RESOURCES, None)? {
            picks.extend(ObjectSelection::cached(state, cached)?);
        }
        for [policies, bindings] in POLICIES.into_iter().filter(|_| exports) {
            // Many bindings may name one large policy.
            let mut apis = HashMap::new();
            for policy in state.list(cluster, policies, None)? {
                apis.extend(params_api(state, policy)?.map(|api| (&*policy.key().name, api)));
            }
            let bindings = state.list(cluster, bindings, None)?;
            picks.extend(bindings.filter_map(|binding| ObjectSelection::params(&apis, binding)));
        }
        Ok(Self { offers, exports, picks })
    }

    /// Whether a change to an object of this resource can change its cluster's selection, which was `self`.
    pub fn depends_on(&self, resource: &Resource) -> bool {
        [&API_EXPORTS, &CACHED_RESOURCES, &WORKSPACE_TYPES].iter().any(|offer| resource.is(offer))
            || (self.offers
                && ([&CRDS, &API_BINDINGS].contains(&resource) || POLICIES.as_flattened().contains(&resource)))
    }

    /// `None` if no other shard needs the object. `shard` is the one that holds it.
    pub fn stamp(&self, state: &Snapshot, shard: &str, cipher: Option<&dyn Cipher>, record: &Record) -> Option<Stamp> {
        let Key { cluster, resource, .. } = record.key();
        let pick = self.picks.iter().find(|pick| pick.selects(record));
        let audience = if cluster.is_system() {
            (*resource == RECEIPTS).then_some(Audience::All)?
        } else if self.is_for_all(record) {
            Audience::All
        } else if *resource == LOGICAL_CLUSTERS {
            // A cluster without a parent, such as a home, is asked for in root.
            let parent = ClusterName::parse(record.value()["spec"]["owner"]["cluster"].text());
            let parent = parent.unwrap_or(ClusterName::ROOT);
            (!Residence::holds(state, &parent)).then(|| Audience::HolderOf(parent.as_str().into()))?
        } else if resource.is(&WORKSPACES) {
            let metadata = record.metadata();
            Audience::Shard(
                metadata["annotations"][annotations::SHARD].as_str().filter(|holder| *holder != shard)?.into(),
            )
        } else {
            return None;
        };
        Some(Stamp {
            version: record.version(),
            audience,
            identity: pick.and_then(|pick| pick.identity.clone()),
            is_encrypted: pick.is_some() && !self.is_definition(record) && encrypts(cipher, record.key()),
        })
    }

    pub fn is_for_all(&self, record: &Record) -> bool {
        self.is_definition(record) || self.picks.iter().any(|pick| pick.selects(record))
    }

    /// Whether the object defines or guards what the cluster offers, so that no shard can do without it.
    fn is_definition(&self, record: &Record) -> bool {
        let key = record.key();
        let resource = &key.resource;
        is_always_shared(resource)
            || (*resource == LOGICAL_CLUSTERS && (self.offers || LogicalCluster::of(record).is_moving))
            || (self.offers && (ACCESS.contains(&resource) || is_token_secret(record)))
            || (self.exports && (WEBHOOKS.contains(&resource) || POLICIES.as_flattened().contains(&resource)))
            // They tell the identities under which Workspaces, types and Shards are stored.
            || (*resource == API_BINDINGS && key.cluster == ClusterName::ROOT)
            || self.picks.iter().any(|pick| pick.source.as_ref() == Some(key))
    }
}

fn params_api(state: &Snapshot, policy: &Record) -> Loaded<Option<Api>> {
    let Some(kind) = policy.value()["spec"].unset(&["paramKind"]) else { return Ok(None) };
    find_kind(state, &policy.key().cluster, group_of(kind["apiVersion"].text()), kind["kind"].text())
}

impl ObjectSelection {
    fn new(api: Api, selector: &Value) -> Option<Self> {
        Some(Self {
            resource: api.stored_as,
            source: api.source.map(|source| source.key().clone()),
            namespace: SmolStr::default(),
            name: SmolStr::default(),
            labels: LabelSelector::from_json(selector).ok()?,
            identity: None,
        })
    }

    fn cached(state: &Snapshot, record: &Record) -> Loaded<Option<Self>> {
        let cached = record.value();
        let Some(identity) = cached["status"]["identityHash"].as_str() else { return Ok(None) };
        let api = Cached::of(record).api(state)?.filter(|api| !api.kind.namespaced && !record.is_deleting());
        let pick = api.and_then(|api| Self::new(api, &cached["spec"]["labelSelector"]));
        Ok(pick.map(|pick| Self { identity: Some(identity.into()), ..pick }))
    }

    /// `apis` has that of each policy's params.
    fn params(apis: &HashMap<&str, Api>, binding: &Record) -> Option<Self> {
        let spec = binding.value()["spec"].take();
        let reference = spec.get("paramRef")?;
        let pick = Self::new(apis.get(spec["policyName"].text())?.clone(), &reference["selector"])?;
        Some(Self { namespace: reference["namespace"].text().into(), name: reference["name"].text().into(), ..pick })
    }

    fn selects(&self, record: &Record) -> bool {
        let key = record.key();
        key.resource == self.resource
            && (self.namespace.is_empty() || self.namespace == key.namespace)
            && (self.name.is_empty() || self.name == key.name)
            && self.labels.matches(|label| record.label(label))
    }
}
