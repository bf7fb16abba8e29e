//! The shard's own copy of each schema in use, so that consumers keep their API whatever the provider deletes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::Value;
use warren_apis::k8s::crd::CustomResourceDefinition;
use warren_apis::typed::{Condition, ConditionStatus, ConditionType, Edit, ObjectMeta};
use warren_catalog::{Binding, schema_term, users_of_schema};
use warren_meta::well_known::resources::{API_BINDINGS, API_RESOURCE_SCHEMAS, CRDS, LOGICAL_CLUSTERS};
use warren_meta::{ClusterName, Key, Object, Result};
use warren_store::{CHARGED_TO_ANNOTATION, Record, Reservation, SCHEMA_CLUSTER_ANNOTATION, SharedTerm, Snapshot, Term};

use crate::cluster::{Cluster, readable_binding};
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::wakes::Wakes;

/// A label with the second since which no binding has used the copy. No binding is made to a copy that has it, and
/// the copy goes only when any plan from before has long been answered, so the two cannot race.
const UNUSED_SINCE: &str = "warren.io/unused-since";
const SCHEMA_NAME_ANNOTATION: &str = "apis.kcp.io/schema-name";

/// How long a copy is left alone.
struct Patience {
    /// A binding that has just prepared a copy needs a moment to use it, before the copy gets the label.
    grace: Duration,
    /// It is then kept for this long.
    kept: Duration,
}

const WITH_SCHEMA: Patience = Patience { grace: Duration::from_secs(60), kept: Duration::from_secs(30 * 60) };
/// No new binding can ask for such a copy. Only a commit that is under way has to be outwaited.
const WITHOUT_SCHEMA: Patience = Patience { grace: Duration::ZERO, kept: Duration::from_secs(15) };

/// Returns the term of the copies that count for a cluster.
fn payer_term(cluster: &ClusterName) -> [&str; 2] {
    ["pays for copy", cluster.as_str()]
}

fn is_copy(key: &Key) -> bool {
    key.resource == CRDS && key.cluster == ClusterName::BOUND_CRDS
}

/// Returns the term of the bindings, in all clusters, that cannot be read. Any copy may be in use by one of them.
fn unreadable_term() -> SharedTerm {
    SharedTerm::new(&["unreadable binding"])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == API_BINDINGS && Binding::of(record).defect.is_some() {
        terms.push(unreadable_term().into());
    } else if is_copy(record.key()) {
        terms.push(Term::new(&payer_term(&record.payer())));
    }
}

fn copy_of<'a>(cluster: Cluster<'a>, schema: &Record) -> Option<&'a Arc<Record>> {
    cluster.schema_copies().find(&CRDS, "", schema.uid())
}

/// Whether a binding may be made to the APIResourceSchema.
pub(crate) fn is_ready(cluster: Cluster<'_>, schema: &Record) -> bool {
    copy_of(cluster, schema).is_some_and(|copy| copy.label(UNUSED_SINCE).is_none())
}

/// Makes the copy of an APIResourceSchema ready for the next plan.
pub(crate) fn prepare(context: &mut Context<'_>, schema: &Record) -> Result<()> {
    if let Some(copy) = copy_of(context.cluster, schema) {
        return set_unused_since(context, copy, None);
    }
    let crd = bound_crd(schema.key(), &schema.value(), context.time())?;
    context.create_json(&ClusterName::BOUND_CRDS, &CRDS, crd)
}

/// Returns the copy of the APIResourceSchema under `key`.
pub fn bound_crd(key: &Key, schema: &Value, time: &str) -> Result<Value> {
    let mut json = warren_apis::crd_from_resource_schema(schema);
    let mut crd = Edit::<CustomResourceDefinition>::decode(&json)?;
    crd.metadata.name = schema.uid().into();
    crd.metadata.set_annotation(SCHEMA_CLUSTER_ANNOTATION, key.cluster.as_str());
    crd.metadata.set_annotation(SCHEMA_NAME_ANNOTATION, &key.name);
    crd.status.accepted_names = crd.spec.names.clone();
    let established =
        Condition { r#type: ConditionType::Established, status: ConditionStatus::True, ..Condition::default() };
    crd.status.conditions.set(established, time);
    crd.write_to(&mut json);
    Ok(json)
}

fn set_unused_since(context: &mut Context<'_>, copy: &Record, second: Option<i64>) -> Result<()> {
    let mut crd = edit::<CustomResourceDefinition>(copy)?;
    match second {
        Some(second) => crd.metadata.set_label(UNUSED_SINCE, &second.to_string()),
        None => crd.metadata.remove_label(UNUSED_SINCE),
    }
    context.update(copy, &crd)
}

/// Returns the cluster of the schema that was copied, and its name.
fn origin(copy: &Record) -> Result<Option<(ClusterName, String)>> {
    let metadata: ObjectMeta = copy.parse_metadata()?;
    let cluster = metadata.annotation(SCHEMA_CLUSTER_ANNOTATION).and_then(ClusterName::parse);
    Ok(cluster.zip(metadata.annotation(SCHEMA_NAME_ANNOTATION).map(String::from)))
}

/// Returns the cluster whose schema a record is the copy of.
pub(crate) fn provider_of(record: &Record) -> Option<ClusterName> {
    // This controller reports a copy that cannot be read.
    is_copy(record.key()).then(|| origin(record).ok()?.map(|(cluster, _)| cluster))?
}

/// Whether a record is a copy that has lost its last user only a moment ago, or has yet to get its first.
pub(crate) fn is_newly_unused(state: &Snapshot, record: &Record) -> bool {
    is_copy(record.key()) && record.label(UNUSED_SINCE).is_none() && !is_used(state, &record.key().name)
}

fn is_used(state: &Snapshot, uid: &str) -> bool {
    state.count_under(schema_term(uid)) > 0
}

fn has_schema(state: &Snapshot, copy: &Record) -> Result<bool> {
    let Some((cluster, name)) = origin(copy)? else { return Ok(false) };
    let schema = state.find(&cluster, &API_RESOURCE_SCHEMAS, "", &name)?;
    Ok(schema.is_some_and(|schema| schema.uid() == copy.key().name))
}

/// Makes a copy that is in use count for its provider, or for one of its users once the provider is gone.
fn keep_charged(context: &mut Context<'_>, copy: &Record) -> Result<()> {
    let state = context.cluster.across_clusters();
    let uid = &copy.key().name;
    let provider = origin(copy)?.map(|(cluster, _)| cluster);
    let provider = provider.filter(|provider| state.listing(provider).is_some());
    let payer = copy.payer();
    if provider.as_ref().map_or_else(|| state.has_term(&payer, schema_term(uid)), |provider| *provider == *payer) {
        return Ok(());
    }
    let mut crd = edit::<CustomResourceDefinition>(copy)?;
    if let Some(new_payer) = provider.as_ref().or_else(|| users_of_schema(state, uid).next()) {
        crd.metadata.set_annotation(CHARGED_TO_ANNOTATION, new_payer.as_str());
    }
    context.update(copy, &crd)
}

#[derive(Default)]
pub(crate) struct BoundCrds {
    /// The copies that have been seen unused, and do not have the label yet.
    idle: RefCell<HashMap<Key, Idle>>,
}

struct Idle {
    version: u64,
    since: Instant,
}

impl Controller for BoundCrds {
    fn name(&self) -> &'static str {
        "bound-crds"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        let state = cluster.across_clusters();
        let copy_key = |uid: &str| Key::new(&ClusterName::BOUND_CRDS, &CRDS, "", uid);
        if is_copy(key) {
            wakes.key(key);
        } else if let Some(previous) = change.previous.filter(|_| key.resource == API_BINDINGS) {
            let pays_for_any = cluster.schema_copies().lookup(&payer_term(&key.cluster)).next().is_some();
            for bound in &Binding::of(previous).resources {
                if pays_for_any || !is_used(state, &bound.schema_uid) {
                    wakes.key(&copy_key(&bound.schema_uid));
                }
            }
        } else if change.is_gone && key.resource == API_RESOURCE_SCHEMAS {
            wakes.key(&copy_key(change.record.uid()));
        } else if change.is_gone && key.resource == LOGICAL_CLUSTERS {
            let (copies, term) = (cluster.schema_copies(), payer_term(&key.cluster));
            if copies.lookup(&term).next().is_some() {
                wakes.all(copies.filed_under(&term));
            }
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let state = context.cluster.across_clusters();
        let Some(copy) = context.cluster.get(key) else {
            self.idle.borrow_mut().remove(key);
            return Ok(Next::Done);
        };
        if is_used(state, &key.name) {
            self.idle.borrow_mut().remove(key);
            match copy.label(UNUSED_SINCE) {
                Some(_) => set_unused_since(context, copy, None)?,
                None => keep_charged(context, copy)?,
            }
            return Ok(Next::Done);
        }
        if let Some(unreadable) = state.lookup(unreadable_term()).next() {
            readable_binding(unreadable?)?;
        }

        let Patience { grace, kept } = if has_schema(state, copy)? { WITH_SCHEMA } else { WITHOUT_SCHEMA };
        // This comes after the last read that can miss a sleeping cluster, so that the grace does not begin anew.
        let idle = self.idle.borrow_mut().remove(key);
        let now = Timestamp::now().as_second();
        if let Some(since) = copy.label(UNUSED_SINCE).and_then(|since| since.parse::<i64>().ok()) {
            let unused = Duration::from_secs(now.saturating_sub(since).max(0) as u64);
            if let Some(left) = kept.checked_sub(unused) {
                return Ok(Next::After(left + Duration::from_secs(1)));
            }
            // A restore brings only the copies that it found missing.
            if state.get(&Reservation::key())?.is_some() {
                return Ok(Next::After(WITHOUT_SCHEMA.kept));
            }
            context.guard_absent(&Reservation::key());
            context.erase(copy);
            return Ok(Next::Done);
        }
        let idle = idle.filter(|idle| idle.version == copy.version());
        let idle = idle.unwrap_or_else(|| Idle { version: copy.version(), since: Instant::now() });
        if idle.since.elapsed() < grace {
            self.idle.borrow_mut().insert(key.clone(), idle);
            return Ok(Next::After(grace));
        }
        set_unused_since(context, copy, Some(now))?;
        Ok(Next::Done)
    }
}
