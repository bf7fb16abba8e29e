//! ResourceQuota on object counts. The store's sequencer does the counting, so a limit is exact under any concurrency.

pub mod amounts;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use serde::Deserialize;
use warren_apis::Quantity;
use warren_apis::workloads::usage::Measured;
use warren_catalog::LogicalCluster;
use warren_meta::well_known::resources::{CONFIG_MAPS, EVENTS, RESOURCE_QUOTAS, SECRETS};
use warren_meta::{Key, Object, Resource, Result, SmolStr, Status};
use warren_store::{Cluster, CountLimit, Counted, Record, Snapshot, Term};

use self::amounts::{AmountLimits, Scope};
use crate::change::{Change, Operation};
use crate::descendants::RoomForChildren;
use crate::spec::WithSpec;

/// This annotation makes a quota cover the whole workspace.
const WORKSPACE_WIDE: &str = "experimental.quota.kcp.io/cluster-scoped";
/// A quota that cannot be read is indexed under this, since it might count any resource.
static ANY_RESOURCE: Resource = Resource::from_static("*");

pub struct Quota {
    pub is_workspace_wide: bool,
    pub limits: Vec<QuotaLimit>,
    pub amounts: AmountLimits,
    /// Why the quota cannot be read. It then has no limits, and refuses every create in its range.
    pub defect: Option<Status>,
}

pub struct QuotaLimit {
    /// The key in `spec.hard`.
    pub name: SmolStr,
    /// The counted resource, without an export's identity.
    pub resource: Resource,
    pub max: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct QuotaSpec {
    hard: BTreeMap<SmolStr, String>,
    scopes: Vec<SmolStr>,
    scope_selector: Option<ScopeSelector>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ScopeSelector {
    match_expressions: Vec<Scope>,
}

impl Quota {
    pub fn of(record: &Record) -> Arc<Self> {
        record.memo(|record| {
            let is_workspace_wide = record.value().annotation(WORKSPACE_WIDE) == Some("true");
            let ((limits, amounts), defect) = match read_limits(record) {
                Ok(found) => (found, None),
                Err(defect) => (Default::default(), Some(defect)),
            };
            Self { is_workspace_wide, limits, amounts, defect }
        })
    }
}

fn read_limits(quota: &Record) -> Result<(Vec<QuotaLimit>, AmountLimits)> {
    let spec = quota.parse::<WithSpec<QuotaSpec>>()?.spec.unwrap_or_default();
    let mut scopes = spec.scope_selector.unwrap_or_default().match_expressions;
    scopes.extend(spec.scopes.into_iter().map(|scope_name| Scope { scope_name, ..Scope::default() }));
    let mut counts = Vec::new();
    let mut amounts = AmountLimits { limits: Vec::new(), scopes };
    for (name, max) in spec.hard {
        let resource = Resource::from_text(name.strip_prefix("count/").unwrap_or(&name));
        let is_count = name.starts_with("count/") || [&CONFIG_MAPS, &SECRETS, &RESOURCE_QUOTAS].contains(&&resource);
        let malformed = |_| quota.parse_error(format_args!("has no quantity in spec.hard[{name}]"));
        let max = Quantity::parse(&max).map_err(malformed);
        if is_count && amounts.scopes.is_empty() {
            if !is_event(&resource) {
                counts.push(QuotaLimit { name, resource, max: max?.whole().try_into().unwrap_or(0) });
            }
        // The sequencer cannot tell which objects a scope selects, so those are counted like an amount.
        } else if let Some(kind) = if is_count { Measured::of(&resource) } else { Measured::using(&name) } {
            amounts.limits.push((name, kind, max?));
        }
    }
    Ok((counts, amounts))
}

/// Kubernetes never counts events.
fn is_event(resource: &Resource) -> bool {
    *resource == EVENTS || resource.as_str() == "events.events.k8s.io"
}

/// The namespace is empty for a workspace-wide quota.
fn term(namespace: &str, resource: &Resource) -> Term {
    Term::new(&["quota", namespace, resource.qualified()])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let key = record.key();
    if key.resource == RESOURCE_QUOTAS {
        let quota = Quota::of(record);
        let namespace = if quota.is_workspace_wide { "" } else { &key.namespace };
        terms.extend(quota.limits.iter().map(|limit| term(namespace, &limit.resource)));
        terms.extend(quota.amounts.kinds().into_iter().map(|kind| amounts::term(namespace, kind)));
        if quota.defect.is_some() {
            terms.push(term(namespace, &ANY_RESOURCE));
        }
    }
}

/// Returns the terms of the quotas that count the object at `key`.
pub fn counting(state: &Snapshot, key: &Key) -> impl Iterator<Item = Term> {
    has_quotas(state, key).then(|| terms_for(key, &key.resource)).into_iter().flatten()
}

fn terms_for<'a>(key: &'a Key, resource: &'a Resource) -> impl Iterator<Item = Term> {
    let own = (!key.namespace.is_empty()).then_some(key.namespace.as_str());
    own.into_iter().chain([""]).map(move |namespace| term(namespace, resource))
}

fn has_quotas(state: &Snapshot, key: &Key) -> bool {
    state.count(&key.cluster, &RESOURCE_QUOTAS) > 0
}

/// Returns the quotas on `resource` whose range has the key.
fn filed_under<'a>(
    cluster: Cluster<'a>,
    key: &'a Key,
    resource: &'a Resource,
) -> impl Iterator<Item = &'a Arc<Record>> {
    terms_for(key, resource).flat_map(move |term| cluster.lookup(term))
}

/// The limits that were put into a transaction, in its order.
#[derive(Default)]
pub struct Charges(Vec<Charge>);

enum Charge {
    /// The quota's lowest limit on the resource is charged.
    Quota(Arc<Record>),
    Objects(usize),
    Workspaces(RoomForChildren),
}

#[expect(clippy::disallowed_types, reason = "admission adds conditions to the request's transaction")]
pub(crate) fn charge(
    change: &Change<'_>,
    state: &Snapshot,
    max_objects: usize,
    room: Option<RoomForChildren>,
    txn: &mut warren_store::Txn,
) -> Result<Charges> {
    let key = change.key;
    let mut charges = Charges::default();
    if change.operation != Operation::Create {
        return Ok(charges);
    }
    if has_quotas(state, key) && !is_event(&key.resource) {
        let cluster = state.open(&key.cluster)?;
        if let Some(unreadable) = filed_under(cluster, key, &ANY_RESOURCE).next() {
            return Err(change.unreadable_rule(unreadable));
        }
        for is_workspace_wide in [false, true] {
            let Some((quota, max)) = lowest_limit(cluster, key, is_workspace_wide) else { continue };
            let counted = Counted::Resource(key.resource.clone(), (!is_workspace_wide).then(|| key.namespace.clone()));
            txn.limit(CountLimit { cluster: key.cluster.clone(), counted, max });
            charges.0.push(Charge::Quota(Arc::clone(quota)));
        }
    }
    let logical = LogicalCluster::get(state, &key.cluster)?;
    if let Some(annotation) = logical.as_ref().and_then(|logical| logical.unreadable_limit) {
        return Err(change.forbidden(format_args!(
            "the annotation {annotation} of the workspace's LogicalCluster is no whole number, and the server's operator must repair it"
        )));
    }
    let own_limit = logical.map(|logical| logical.max_objects.unwrap_or(max_objects));
    if let Some(max) = own_limit.filter(|max| *max > 0 && key.resource != EVENTS) {
        txn.limit(CountLimit { cluster: key.cluster.clone(), counted: Counted::AllBut(EVENTS.clone()), max });
        charges.0.push(Charge::Objects(max));
    }
    if let Some(room) = room {
        let counted = Counted::Resource(key.resource.clone(), None);
        txn.limit(CountLimit { cluster: key.cluster.clone(), counted, max: room.children });
        charges.0.push(Charge::Workspaces(room));
    }
    Ok(charges)
}

/// Of all limits on one range, only the lowest matters. Returns it with its quota.
fn lowest_limit<'a>(cluster: Cluster<'a>, key: &'a Key, is_workspace_wide: bool) -> Option<(&'a Arc<Record>, usize)> {
    if !is_workspace_wide && key.namespace.is_empty() {
        return None;
    }
    let namespace = if is_workspace_wide { "" } else { &key.namespace };
    let limits = cluster.lookup(term(namespace, &key.resource)).filter_map(|record| {
        let quota = Quota::of(record);
        let own = quota.limits.iter().filter(|limit| limit.resource.as_str() == key.resource.qualified());
        Some((record, own.map(|limit| limit.max).min()?))
    });
    limits.min_by_key(|(_, max)| *max)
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
        let quota = Quota::of(record);
        let reached =
            |limit: &&QuotaLimit| limit.resource.as_str() == change.key.resource.qualified() && limit.max <= used;
        let exceeded = quota.limits.iter().filter(reached);
        let exceeded = exceeded.map(|limit| Excess { name: &limit.name, requested: 1, used, limited: limit.max });
        exceeded_quota(change, record, &Vec::from_iter(exceeded))
    }
}

/// A limit that has no room for a request. It is on a count or on an amount.
struct Excess<'a, T> {
    name: &'a str,
    requested: T,
    used: T,
    limited: T,
}

fn exceeded_quota<T: Display + Copy>(change: &Change<'_>, quota: &Record, limits: &[Excess<'_, T>]) -> Status {
    let list = |pick: fn(&Excess<'_, T>) -> T| {
        Vec::from_iter(limits.iter().map(|limit| format!("{}={}", limit.name, pick(limit)))).join(",")
    };
    change.forbidden(format_args!(
        "exceeded quota: {}, requested: {}, used: {}, limited: {}",
        quota.key().name,
        list(|limit| limit.requested),
        list(|limit| limit.used),
        list(|limit| limit.limited),
    ))
}
