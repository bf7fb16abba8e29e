//! ResourceQuota on what Pods, claims and Services use: CPU, memory, storage and the like.
//!
//! Adding these up for each write would cost as much as reading the namespace. So a write that uses more raises the
//! quota's `status.used` in its own transaction, and the controller lowers it when objects have gone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use warren_apis::Quantity;
use warren_apis::k8s::core::ResourceQuota;
use warren_apis::typed::Edit;
use warren_apis::workloads::usage::{self, Amounts, Measured, Usage};
use warren_meta::{Key, Resource, Result, SmolStr};
use warren_store::{Cluster, Draft, Record, Snapshot, Term};

use super::{ANY_RESOURCE, Excess, Quota, exceeded_quota, filed_under, has_quotas};
use crate::Change;

/// Each quota that a write is charged to is part of its transaction.
const MAX_QUOTAS: usize = 16;
const MAX_QUOTA_BYTES: usize = 256 << 10;

/// What a quota says about amounts.
#[derive(Default)]
pub struct AmountLimits {
    /// The keys of `spec.hard`, each with the kind that uses it, and its limit.
    pub(super) limits: Vec<(SmolStr, Measured, Quantity)>,
    /// An object counts only if it meets all of these.
    pub(super) scopes: Vec<Scope>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Scope {
    pub scope_name: SmolStr,
    /// It is empty for an entry of `spec.scopes`, which means `Exists`.
    pub operator: SmolStr,
    pub values: BTreeSet<String>,
}

impl Scope {
    fn selects(&self, usage: &Usage) -> bool {
        let mut own = usage.scopes.iter().filter(|(name, _)| *name == self.scope_name).map(|(_, value)| value);
        match self.operator.as_str() {
            "In" => own.any(|value| self.values.contains(value)),
            "NotIn" => own.all(|value| !self.values.contains(value)),
            "DoesNotExist" => own.next().is_none(),
            _ => own.next().is_some(),
        }
    }
}

impl AmountLimits {
    pub fn kinds(&self) -> BTreeSet<Measured> {
        self.limits.iter().map(|(_, kind, _)| *kind).collect()
    }

    fn selects(&self, usage: &Usage) -> bool {
        self.scopes.iter().all(|scope| scope.selects(usage))
    }

    /// Returns what an object uses of each amount that the quota limits.
    fn counted<'a>(&'a self, usage: &'a Usage) -> impl Iterator<Item = (&'a str, Quantity)> {
        let limits = if self.selects(usage) { &self.limits[..] } else { &[] };
        limits.iter().filter_map(|(name, ..)| Some((name.as_str(), *usage.amounts.get(name.as_str())?)))
    }

    /// Adds a stored object's use to `sums`.
    pub fn add(&self, sums: &mut Amounts, kind: Measured, object: &Record) {
        for (name, used) in self.counted(&kind.usage(&object.value())) {
            usage::add(sums, name, used);
        }
    }
}

/// The namespace is empty for a workspace-wide quota.
pub(super) fn term(namespace: &str, kind: Measured) -> Term {
    Term::new(&["quota of amounts", namespace, kind.resource().as_str()])
}

/// Returns the terms of the quotas that may measure the object at `key`.
pub fn measuring(state: &Snapshot, key: &Key) -> Vec<Term> {
    let kind = Measured::of(&key.resource).filter(|_| has_quotas(state, key));
    kind.map_or_else(Vec::new, |kind| terms_for(key, kind).into())
}

fn terms_for(key: &Key, kind: Measured) -> [Term; 2] {
    [term(&key.namespace, kind), term("", kind)]
}

/// The quotas that a write changes, each with what it becomes.
#[derive(Default)]
pub struct Bookings(Vec<(Arc<Record>, Value)>);

impl Bookings {
    /// Call it after the object's own change, which must be the transaction's first.
    #[expect(clippy::disallowed_types, reason = "admission adds to the request's transaction")]
    pub fn add_to(&self, txn: &mut warren_store::Txn) -> Result<()> {
        for (quota, charged) in &self.0 {
            txn.replace(quota, Draft::new(quota.key().clone(), charged)?);
        }
        Ok(())
    }
}

/// Fails unless every quota has room for what `new` uses beyond `stored`.
pub fn book(change: &Change<'_>, state: &Snapshot, new: &Value, stored: Option<&Record>) -> Result<Bookings> {
    let key = change.key;
    let mut bookings = Bookings::default();
    let is_measured =
        |_: &Measured| change.api.kind.is_builtin() && change.subresource.is_none() && has_quotas(state, key);
    let Some(kind) = Measured::of(&key.resource).filter(is_measured) else { return Ok(bookings) };
    let cluster = state.open(&key.cluster)?;
    let quotas = Vec::from_iter(terms_for(key, kind).into_iter().flat_map(|term| cluster.lookup(term)));
    let unreadable = filed_under(cluster, key, &ANY_RESOURCE).next();
    if quotas.is_empty() && unreadable.is_none() {
        return Ok(bookings);
    }
    let usage = kind.usage(new);
    let before = stored.map(|stored| kind.usage(&stored.value())).unwrap_or_default();
    if stored.is_some() && usage.amounts == before.amounts && usage.scopes == before.scopes {
        return Ok(bookings);
    }
    if let Some(unreadable) = unreadable {
        return Err(change.unreadable_rule(unreadable));
    }
    if quotas.len() > MAX_QUOTAS || quotas.iter().map(|quota| quota.size()).sum::<usize>() > MAX_QUOTA_BYTES {
        return Err(change.forbidden(format_args!(
            "at most {MAX_QUOTAS} quotas, of {MAX_QUOTA_BYTES} bytes in all, may limit the amounts that one object uses"
        )));
    }
    for record in quotas {
        let quota = Quota::of(record);
        if !quota.amounts.selects(&usage) {
            continue;
        }
        if stored.is_none() {
            require_stated(change, record, &quota.amounts, &usage)?;
        }
        let earlier = BTreeMap::from_iter(quota.amounts.counted(&before));
        let growth = |(name, used): (&str, Quantity)| {
            let more = used.minus(earlier.get(name).copied().unwrap_or_default());
            more.exceeds(Quantity::default()).then(|| (name.to_owned(), more))
        };
        let wanted = Amounts::from_iter(quota.amounts.counted(&usage).filter_map(growth));
        if !wanted.is_empty() {
            let charged = charge(change, cluster, record, kind, &wanted)?;
            bookings.0.push((Arc::clone(record), charged));
        }
    }
    Ok(bookings)
}

/// A container that states no amount could use any, so a quota on CPU or memory refuses it.
fn require_stated(change: &Change<'_>, quota: &Record, limits: &AmountLimits, usage: &Usage) -> Result<()> {
    let missing = |(name, ..): &(SmolStr, Measured, Quantity)| {
        usage.unstated.get(name.as_str()).map(|containers| format!("{name} for: {}", containers.join(",")))
    };
    let missing = Vec::from_iter(limits.limits.iter().filter_map(missing));
    if missing.is_empty() {
        return Ok(());
    }
    Err(change.forbidden(format_args!("failed quota: {}: must specify {}", quota.key().name, missing.join("; "))))
}

/// Returns the quota with so much more in use.
fn charge(
    change: &Change<'_>,
    cluster: Cluster<'_>,
    record: &Record,
    kind: Measured,
    wanted: &Amounts,
) -> Result<Value> {
    let quota = Quota::of(record);
    let mut json = record.value();
    let mut edited = Edit::<ResourceQuota>::decode(&json).map_err(|_| change.unreadable_rule(record))?;
    let stated = |name: &String| Some((name.clone(), Quantity::parse(edited.status.used.get(name)?).ok()?));
    let stated = wanted.keys().map(stated).collect::<Option<Amounts>>();
    // The controller has not yet seen a new or changed quota.
    let used = stated.filter(|_| edited.status.hard == edited.spec.hard);
    let used = used.unwrap_or_else(|| add_up(cluster, record, &change.key.resource, kind));
    let used_of = |name: &str| used.get(name).copied().unwrap_or_default();

    let limits =
        quota.amounts.limits.iter().filter_map(|(name, _, max)| Some((name, *wanted.get(name.as_str())?, *max)));
    let limits = limits.map(|(name, requested, limited)| Excess { name, requested, used: used_of(name), limited });
    let exceeded = Vec::from_iter(limits.filter(|limit| limit.used.plus(limit.requested).exceeds(limit.limited)));
    if !exceeded.is_empty() {
        return Err(exceeded_quota(change, record, &exceeded));
    }
    for (name, more) in wanted {
        edited.status.used.insert(name.clone(), used_of(name).plus(*more).to_string());
    }
    edited.write_to(&mut json);
    Ok(json)
}

fn add_up(cluster: Cluster<'_>, record: &Record, resource: &Resource, kind: Measured) -> Amounts {
    let quota = Quota::of(record);
    let namespace = (!quota.is_workspace_wide).then_some(record.key().namespace.as_str());
    let mut sums = Amounts::new();
    warren_budget::off_io_threads(|| {
        cluster.list(resource, namespace).for_each(|object| quota.amounts.add(&mut sums, kind, object));
    });
    sums
}
