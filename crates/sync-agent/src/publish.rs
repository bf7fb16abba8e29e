//! Keeps schemas and the export as the PublishedResources say, runs a sync for each, and reports in their conditions.

mod export;
mod projection;
mod schema;
mod source;
mod status;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result, anyhow, bail, ensure};
use futures_util::FutureExt;
use serde_json::Value;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use warren_client::{Api, Failure, Follower, Report, is_transient};
use warren_meta::Object;

use self::export::Offer;
pub(crate) use self::export::{Provider, exports};
use self::status::{Fault, Stage, published_resources};
use crate::Agent;
use crate::client::{Cache, Resource, by_id};
use crate::flags::Controller;
use crate::health::Check;
use crate::rules::Rules;
use crate::sync::{self, Plan};

/// Kinds without a CRD, and the export, change unannounced.
const REVIEW: Duration = Duration::from_secs(300);
const RETRY: Duration = Duration::from_secs(3);
/// Changes come in bursts.
const SETTLE: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Publication {
    /// The UID and the generation that the rest is about.
    revision: (String, Value),
    offer: Option<Offer>,
    fault: Option<Fault>,
    /// With the endpoints that it serves. Dropping it stops it.
    running: Option<(Vec<String>, JoinSet<()>)>,
}

struct Publisher {
    agent: Arc<Agent>,
    provider: Provider,
    wanted: Cache,
    slice: Cache,
    changed: Notify,
    kinds_changed: Notify,
}

pub(crate) async fn run(agent: &Arc<Agent>, home: Api, check: Arc<Check>) -> Result<()> {
    agent.metrics.leader.set(1);
    let (wanted, slice, changed, kinds_changed) = Default::default();
    let provider = Provider::new(Arc::clone(agent), home.clone());
    let publisher = Publisher { agent: Arc::clone(agent), provider, wanted, slice, changed, kinds_changed };
    let follow =
        |api, resource: Resource| Follower::new(api, &resource.all(), agent.health.check("", &resource.name()));
    let wanted = follow(&agent.service, published_resources()).labelled(&agent.flags.published_resource_selector);
    let slices = Resource::cluster_scoped("apis.kcp.io", "v1alpha1", "apiexportendpointslices");
    let changed = |_: &_| publisher.changed.notify_one();
    tokio::join!(
        publisher.wanted.fill(wanted, by_id, changed),
        publisher.slice.fill(follow(&home, slices).named(&agent.flags.slice), by_id, changed),
        follow(&agent.service, source::crds()).notice(|_| publisher.kinds_changed.notify_one()),
        agent.records.follow(&agent.health),
        publisher.keep_up(check),
    );
    Ok(())
}

impl Publisher {
    async fn keep_up(&self, check: Arc<Check>) {
        self.wanted.filled().await;
        // If the slice cannot be read, the conditions have to say so.
        let _ = timeout(RETRY, self.slice.filled()).await;
        let (mut all, mut due) = (BTreeMap::new(), Instant::now());
        loop {
            let reviews = Instant::now() >= due;
            let outcome = self.publish(&mut all, reviews).await;
            match &outcome {
                Ok(()) => check.pass(),
                Err(error) => check.fail(error),
            }
            let may_pass = |one: &Publication| one.fault.as_ref().is_some_and(|fault| fault.stage != Stage::Valid);
            if reviews {
                due = Instant::now() + REVIEW;
            }
            if outcome.is_err() || all.values().any(may_pass) {
                due = due.min(Instant::now() + RETRY);
            }
            tokio::select! {
                () = self.changed.notified() => {}
                () = self.agent.health.changed.notified() => {}
                () = self.kinds_changed.notified() => due = Instant::now(),
                () = sleep_until(due) => {}
            }
            sleep(SETTLE).await;
        }
    }

    /// A `review` looks again at what has not changed.
    async fn publish(&self, all: &mut BTreeMap<String, Publication>, review: bool) -> Result<()> {
        let mut wanted = self.wanted.all();
        wanted.retain(|one| !one.is_deleting());
        // Of two that offer the same resource, the older one does.
        wanted.sort_by_cached_key(|one| one["metadata"]["creationTimestamp"].text().to_owned());
        all.retain(|name, _| wanted.iter().any(|one| one.name() == name));
        self.agent.metrics.publications.set(wanted.len() as i64);
        let (slice, home, export) = match self.find_export().await {
            Ok(found) => found,
            Err(error) => return self.report_without_export(&wanted, &error).await.and(Err(error)),
        };

        let mut taken = BTreeMap::new();
        for object in &wanted {
            let (one, revision) = (all.entry(object.name().into()).or_default(), &object["metadata"]["generation"]);
            let revision = (object.uid().to_owned(), revision.clone());
            if one.revision != revision {
                *one = Publication { revision, ..Publication::default() };
            } else if !review {
                taken.extend(one.offer.iter().map(|offer| (offer.plan.originals.name(), object.name())));
                continue;
            }
            one.take(self.offer(object, (&home, &export), &taken).await);
            taken.extend(one.offer.iter().map(|offer| (offer.plan.originals.name(), object.name())));
        }
        let offers = Vec::from_iter(all.values().filter_map(|one| one.offer.as_ref()));
        let exported = self.provider.fill(&home, export, &offers).await;

        let endpoints =
            Vec::from_iter(slice["status"]["endpoints"].items().iter().map(|one| one["url"].text().to_owned()));
        for object in &wanted {
            let Some(one) = all.get_mut(object.name()) else { continue };
            let unexported = exported.as_ref().err().filter(|_| one.offer.is_some());
            let unexported = unexported.map(|error| Stage::Published.fault(anyhow!("{error:#}")));
            let started = one.start(&self.agent, &endpoints).map_err(|error| Stage::Ready.fault(error)).err();
            let problems = self.agent.health.problems(Some(object.name()));
            let unready = problems.into_iter().next().or_else(|| problem_of(&slice));
            let unready = unready.map(|problem| Stage::Ready.fault(anyhow!("{problem}")));
            let fault = one.fault.as_ref().or(unexported.as_ref()).or(started.as_ref()).or(unready.as_ref());
            status::report(&self.agent, object, one.offer.as_ref().map(|offer| &*offer.schema), fault).await?;
        }
        exported
    }

    /// The slice, its export's workspace, and the export.
    async fn find_export(&self) -> Result<(Value, Api, Value)> {
        let name = &self.agent.flags.slice;
        let is_known = self.slice.filled().now_or_never().is_some();
        let Some(slice) = self.slice.all().pop() else {
            ensure!(is_known, Failure::Unreachable(format!("the APIExportEndpointSlice {name} cannot be read")));
            bail!("there is no APIExportEndpointSlice {name}; its APIExport may have been deleted");
        };
        let (home, export) = self.provider.export(&slice).await?;
        Ok((slice, home, export))
    }

    /// Nothing is published without the export. While its server is only away, it is just that nothing syncs.
    async fn report_without_export(&self, wanted: &[Value], error: &Error) -> Result<()> {
        for object in wanted {
            let was_published = status::holds(object, Stage::Published);
            let stage = if is_transient(error) && was_published { Stage::Ready } else { Stage::Published };
            let fault = match Rules::compile(&object["spec"]) {
                Ok(_) => stage.fault(anyhow!("{error:#}")),
                Err(invalid) => Stage::Valid.fault(invalid),
            };
            status::report(&self.agent, object, None, Some(&fault)).await?;
        }
        Ok(())
    }

    /// `taken` has the resources that others offer.
    async fn offer(
        &self,
        object: &Value,
        (home, export): (&Api, &Value),
        taken: &BTreeMap<String, &str>,
    ) -> Result<Offer, Fault> {
        let rules = Rules::compile(&object["spec"]).map_err(|error| Stage::Valid.fault(error))?;
        let source = source::crd_of(&self.agent.service, &rules.spec.resource).await;
        let source = source.map_err(|error| Stage::Published.fault(error))?;
        let projected = projection::project(&source, &rules.spec).map_err(|error| Stage::Valid.fault(error))?;
        let publish = async {
            let plan = Plan::new(object.name(), rules, &source, &projected);
            let name = plan.originals.name();
            ensure!(!taken.contains_key(&name), "the PublishedResource {} offers {name} already", taken[&name]);
            let schema = schema::ensure(&self.agent, home, &projected, export::schema_of(export, &plan.originals));
            Ok(Offer { schema: schema.await?, plan })
        };
        publish.await.map_err(|error| Stage::Published.fault(error))
    }
}

/// A slice that is not valid lists no endpoints, so nothing syncs.
pub(crate) fn problem_of(slice: &Value) -> Option<String> {
    let is_invalid = |condition: &&Value| condition["type"].text().ends_with("Valid") && condition["status"] == "False";
    let condition = slice["status"]["conditions"].items().iter().find(is_invalid)?;
    Some(format!("the APIExportEndpointSlice {}: {}", slice.name(), condition["message"].text()))
}

impl Publication {
    /// What runs goes on while a server is away.
    fn take(&mut self, offer: Result<Offer, Fault>) {
        let (offer, fault) = offer.map_or_else(|fault| (None, Some(fault)), |offer| (Some(offer), None));
        let schema = |offer: &Option<Offer>| offer.as_ref().map(|offer| offer.schema.clone());
        if schema(&offer) != schema(&self.offer) && !fault.as_ref().is_some_and(|fault| is_transient(&fault.error)) {
            (self.offer, self.running) = (offer, None);
        }
        self.fault = fault;
    }

    fn start(&mut self, agent: &Arc<Agent>, endpoints: &[String]) -> Result<()> {
        let syncs = |offer: &&Offer| offer.plan.rules.syncs() && agent.flags.runs(Controller::Sync);
        let is_running = self.running.as_ref().is_some_and(|(served, _)| served == endpoints);
        if let Some(offer) = self.offer.as_ref().filter(syncs).filter(|_| !is_running) {
            self.running = None;
            self.running = Some((endpoints.to_vec(), sync::start(agent, offer.plan.clone(), endpoints)?));
        }
        Ok(())
    }
}
