//! Keeps the status of a CachedResource: its identity, and how many objects it covers.

use warren_apis::kcp::cache::{CachePhase, CachedResource, ResourceCounts};
use warren_apis::typed::{ConditionType, Problem, Reason};
use warren_catalog::Cached;
use warren_meta::well_known::resources::{API_BINDINGS, CACHED_RESOURCES, CRDS};
use warren_meta::{Key, Resource, Result};
use warren_store::{Record, Term};

use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::identity;
use crate::wakes::Wakes;

/// Returns the term of the CachedResources that cover objects of this resource.
fn cached_term(resource: &Resource) -> [&str; 2] {
    ["cached", resource.qualified()]
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == CACHED_RESOURCES {
        terms.push(Term::new(&cached_term(&Cached::of(record).resource)));
    }
}

pub(crate) struct CachedResources;

impl Controller for CachedResources {
    fn name(&self) -> &'static str {
        "cachedresource"
    }

    fn takes_turns(&self) -> bool {
        true
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if key.resource == CACHED_RESOURCES {
            return wakes.key(key);
        }
        identity::wake(cluster, key, &CACHED_RESOURCES, wakes);
        if !key.namespace.is_empty() || cluster.count(&CACHED_RESOURCES, None) == 0 {
            return;
        }
        if key.resource == CRDS || key.resource == API_BINDINGS {
            wakes.all(cluster.all_of(&CACHED_RESOURCES));
        } else {
            wakes.all(cluster.filed_under(&cached_term(&key.resource)));
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        let Some(record) = cluster.get(key).filter(|record| !record.is_deleting()) else { return Ok(Next::Done) };
        let cached = Cached::of(record);
        let api = cached.api(cluster.across_clusters())?.filter(|api| !api.kind.namespaced);
        let count = match &api {
            Some(api) => count_selected(context, &cached, &api.stored_as),
            None => Some(0),
        };
        if count.is_none() {
            return Ok(Next::Again);
        }
        if !context.may_create() {
            return Ok(Next::Done);
        }
        let mut object = edit::<CachedResource>(record)?;
        let CachedResource { spec, status, .. } = &mut *object;
        let no_identity = identity::settle(context, &key.name, &mut spec.identity, &mut status.identity_hash)?;
        let no_resource = api.is_none().then(|| {
            let why = format!("this workspace serves no cluster-scoped {} in that version", cached.resource.as_str());
            Problem::new(Reason::ResourceNotFound, why)
        });
        let is_ready = no_resource.is_none() && no_identity.is_none();
        let waiting = (!is_ready).then(|| Problem::new(Reason::NotReady, "the resource or the identity is invalid"));
        status.conditions.report(ConditionType::IdentityValid, no_identity.as_ref(), context.time());
        status.conditions.report(ConditionType::ResourceValid, no_resource.as_ref(), context.time());
        status.conditions.report(ConditionType::ReplicationStarted, waiting.as_ref(), context.time());
        status.phase = Some(if is_ready { CachePhase::Ready } else { CachePhase::Initializing });
        status.resource_counts = Some(ResourceCounts { local: count, cache: count });
        context.update(record, &object)?;
        Ok(Next::Done)
    }
}

/// Returns `None` if the turn ends first.
fn count_selected(context: &mut Context<'_>, cached: &Cached, resource: &Resource) -> Option<i64> {
    let (after, mut count): (Option<Key>, i64) = context.resumed().unwrap_or_default();
    let mut last = after.as_ref();
    for object in context.cluster.list_after([resource].into_iter(), None, after.as_ref()) {
        if !context.has_time_for(0) {
            context.pause((last.cloned(), count));
            return None;
        }
        count += i64::from(cached.selects(object));
        last = Some(object.key());
    }
    Some(count)
}
