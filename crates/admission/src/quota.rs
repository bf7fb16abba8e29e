//! ResourceQuota on object counts. The store's sequencer does the counting, so a limit is exact under any concurrency.

use std::sync::Arc;

use warren_apis::Quantity;
use warren_catalog::LogicalCluster;
use warren_meta::well_known::resources::{CONFIG_MAPS, EVENTS, RESOURCE_QUOTAS, SECRETS};
use warren_meta::{ClusterName, Key, Object, Resource, SmolStr, Status};
use warren_store::{CountLimit, Counted, Record, Snapshot, Term};

use crate::descendants::Room;
use crate::{Change, Operation};

/// On a quota: it covers the whole workspace.
const WORKSPACE_WIDE: &str = "experimental.quota.kcp.io/cluster-scoped";

pub struct Quota {
    pub is_workspace_wide: bool,
    pub limits: Vec<Limit>,
}

pub struct Limit {
    /// The key in `spec.hard`.
    pub name: SmolStr,
    /// Without an export's identity.
    pub resource: Resource,
    pub max: usize,
}

impl Quota {
    pub fn of(record: &Record) -> Arc<Self> {
        record.memo(|record| {
            let quota = record.value();
            let spec = &quota["spec"];
            // Scopes select among Pods, so a scoped quota counts nothing here.
            let is_scoped = !spec["scopes"].items().is_empty() || !spec["scopeSelector"].is_null();
            let hard = spec["hard"].as_object().filter(|_| !is_scoped).into_iter().flatten();
            let limits = hard.filter_map(|(name, max)| {
                let resource = Resource::from_text(name.strip_prefix("count/").unwrap_or(name));
                let is_count =
                    name.starts_with("count/") || [&CONFIG_MAPS, &SECRETS, &RESOURCE_QUOTAS].contains(&&resource);
                let max = Quantity::parse(max.text()).ok()?.whole().try_into().unwrap_or(0);
                // Kubernetes never counts events.
                let is_event = resource == EVENTS || resource.as_str() == "events.events.k8s.io";
                (is_count && !is_event).then(|| Limit { name: name.into(), resource, max })
            });
            Self { is_workspace_wide: quota.annotation(WORKSPACE_WIDE) == Some("true"), limits: limits.collect() }
        })
    }
}

/// The namespace is empty for a workspace-wide quota.
fn term(cluster: &ClusterName, namespace: &str, resource: &Resource) -> Term {
    Term::new(&["quota", cluster.as_str(), namespace, resource.qualified()])
}

/// The store's indexer for quotas.
pub fn index(record: &Record, terms: &mut Vec<Term>) {
    let key = record.key();
    if key.resource == RESOURCE_QUOTAS {
        let quota = Quota::of(record);
        let namespace = if quota.is_workspace_wide { "" } else { &key.namespace };
        terms.extend(quota.limits.iter().map(|limit| term(&key.cluster, namespace, &limit.resource)));
    }
}

/// The quotas that count the object at `key`.
pub fn counting<'a>(state: &'a Snapshot, key: &'a Key) -> impl Iterator<Item = &'a Arc<Record>> {
    let any = state.count(&key.cluster, &RESOURCE_QUOTAS, None) > 0;
    let own = (!key.namespace.is_empty()).then_some(key.namespace.as_str());
    let namespaces = own.into_iter().chain([""]).filter(move |_| any);
    namespaces.flat_map(move |namespace| state.lookup(term(&key.cluster, namespace, &key.resource)))
}

/// The limits that were put into a transaction, in its order.
#[derive(Default)]
pub struct Charges(Vec<Charge>);

enum Charge {
    /// Its lowest limit.
    Quota(Arc<Record>),
    Objects(usize),
    Workspaces(Room),
}

#[expect(clippy::disallowed_types, reason = "admission adds conditions to the request's transaction")]
pub(crate) fn charge(
    change: &Change<'_>,
    state: &Snapshot,
    max_objects: usize,
    room: Option<Room>,
    txn: &mut warren_store::Txn,
) -> Charges {
    let key = change.key;
    let mut charges = Charges::default();
    if change.operation != Operation::Create {
        return charges;
    }
    // Of all limits on one range, only the lowest matters.
    let mut lowest: [Option<(&Arc<Record>, usize)>; 2] = [None, None];
    for record in counting(state, key) {
        let quota = Quota::of(record);
        let slot = &mut lowest[usize::from(quota.is_workspace_wide)];
        for limit in quota.limits.iter().filter(|limit| limit.resource.as_str() == key.resource.qualified()) {
            if slot.as_ref().is_none_or(|(_, max)| limit.max < *max) {
                *slot = Some((record, limit.max));
            }
        }
    }
    for (charge, namespace) in lowest.into_iter().zip([Some(key.namespace.clone()), None]) {
        if let Some((quota, max)) = charge {
            txn.limit(CountLimit {
                cluster: key.cluster.clone(),
                counted: Counted::Resource(key.resource.clone(), namespace),
                max,
            });
            charges.0.push(Charge::Quota(Arc::clone(quota)));
        }
    }
    let own_limit = LogicalCluster::get(state, &key.cluster).map(|logical| logical.max_objects.unwrap_or(max_objects));
    if let Some(max) = own_limit.filter(|max| *max > 0 && key.resource != EVENTS) {
        txn.limit(CountLimit { cluster: key.cluster.clone(), counted: Counted::AllBut(EVENTS.clone()), max });
        charges.0.push(Charge::Objects(max));
    }
    if let Some(room) = room {
        let counted = Counted::Resource(key.resource.clone(), None);
        txn.limit(CountLimit { cluster: key.cluster.clone(), counted, max: room.children });
        charges.0.push(Charge::Workspaces(room));
    }
    charges
}

impl Charges {
    pub fn refusal(&self, change: &Change<'_>, limit: usize, used: usize) -> Status {
        let record = match &self.0[limit] {
            Charge::Quota(record) => record,
            Charge::Objects(max) => {
                return change.forbidden(format_args!("the workspace has {used} objects, and its limit is {max}"));
            }
            Charge::Workspaces(room) => return change.forbidden(&room.why),
        };
        let (name, quota) = (&record.key().name, Quota::of(record));
        let reached = |limit: &&Limit| limit.resource.as_str() == change.key.resource.qualified() && limit.max <= used;
        let list = |value: &dyn Fn(&Limit) -> usize| {
            let pairs = quota.limits.iter().filter(reached).map(|limit| format!("{}={}", limit.name, value(limit)));
            pairs.collect::<Vec<_>>().join(",")
        };
        let (requested, used, limited) = (list(&|_| 1), list(&|_| used), list(&|limit| limit.max));
        change
            .forbidden(format_args!("exceeded quota: {name}, requested: {requested}, used: {used}, limited: {limited}"))
    }
}
