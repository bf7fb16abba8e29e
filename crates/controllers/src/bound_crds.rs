//! The shard's own copy of each schema in use, so that consumers keep their API whatever the provider deletes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::Value;
use warren_apis::k8s::crd::CustomResourceDefinition;
use warren_apis::typed::{Condition, ConditionStatus, ConditionType, Edit};
use warren_catalog::{Binding, users_of_schema};
use warren_meta::well_known::resources::{API_BINDINGS, CRDS};
use warren_meta::{ClusterName, Key, Object, Result};
use warren_store::{Record, Term};

use crate::cluster::{Cluster, readable_binding};
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::wakes::Wakes;

/// A label with the second since which no binding has used the copy. No binding is made to a copy that has it, and
/// the copy goes only long afterwards, so the two cannot race.
const UNUSED_SINCE: &str = "warren.io/unused-since";
const SCHEMA_CLUSTER_ANNOTATION: &str = "apis.kcp.io/schema-cluster";
const SCHEMA_NAME_ANNOTATION: &str = "apis.kcp.io/schema-name";
/// A binding that has just prepared a copy needs a moment to use it.
const GRACE: Duration = Duration::from_secs(60);
const KEPT_UNUSED: Duration = Duration::from_secs(30 * 60);

/// Returns the term of the bindings, in all clusters, that cannot be read. Any copy may be in use by one of them.
fn unreadable_term() -> Term {
    Term::new(&["unreadable binding"])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == API_BINDINGS && Binding::of(record).defect.is_some() {
        terms.push(unreadable_term());
    }
}

fn copy_of<'a>(cluster: Cluster<'a>, schema: &Record) -> Option<&'a Arc<Record>> {
    static COPIES: ClusterName = ClusterName::BOUND_CRDS;
    cluster.other_cluster(&COPIES).find(&CRDS, "", schema.uid())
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
        if key.resource == CRDS && key.cluster == ClusterName::BOUND_CRDS {
            wakes.key(key);
        } else if let Some(previous) = change.previous.filter(|_| key.resource == API_BINDINGS) {
            for bound in &Binding::of(previous).resources {
                if users_of_schema(cluster.across_clusters(), &bound.schema_uid).next().is_none() {
                    wakes.key(&Key::new(&ClusterName::BOUND_CRDS, &CRDS, "", &bound.schema_uid));
                }
            }
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let idle = self.idle.borrow_mut().remove(key);
        let Some(copy) = context.cluster.get(key) else { return Ok(Next::Done) };
        let state = context.cluster.across_clusters();
        if users_of_schema(state, &key.name).next().is_some() {
            set_unused_since(context, copy, None)?;
            return Ok(Next::Done);
        }
        if let Some(unreadable) = state.lookup(unreadable_term()).next() {
            readable_binding(unreadable)?;
        }

        let now = Timestamp::now().as_second();
        if let Some(since) = copy.label(UNUSED_SINCE).and_then(|since| since.parse::<i64>().ok()) {
            let unused = Duration::from_secs(now.saturating_sub(since).max(0) as u64);
            if let Some(left) = KEPT_UNUSED.checked_sub(unused) {
                return Ok(Next::After(left + Duration::from_secs(1)));
            }
            context.erase(copy);
            return Ok(Next::Done);
        }
        let idle = idle.filter(|idle| idle.version == copy.version());
        let idle = idle.unwrap_or_else(|| Idle { version: copy.version(), since: Instant::now() });
        if idle.since.elapsed() < GRACE {
            self.idle.borrow_mut().insert(key.clone(), idle);
            return Ok(Next::After(GRACE));
        }
        set_unused_since(context, copy, Some(now))?;
        Ok(Next::Done)
    }
}
