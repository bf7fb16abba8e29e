//! A snapshot with the controllers, which run only when a case says so.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;
use warren_authn::{AccountKeys, ServiceAccounts, SigningKey};
use warren_catalog::{Api, Limits, LogicalCluster, find_kind};
use warren_fairness::Fairness;
use warren_meta::{ClusterName, Key, Object, Status};
use warren_net::Reloading;
use warren_registry::Plan;
use warren_store::{Backend, Checkpoint, Indexer, MIRROR_FIELD, Options, Record, Snapshot, SnapshotBuilder, Store};

use super::pattern::{matches, matches_text};
use super::read;
use crate::cluster::Cluster;
use crate::context::{Context, Progress};
use crate::controller::{Changed, Controller, Next};
use crate::spread::{Stop, Turn, wake_all};
use crate::survey::{Survey, offers};
use crate::wakes::{Item, Look};
use crate::{INDEXERS, ROOT_SHARD, RootContent, Settings, all_controllers, bootstrap};

/// One address, with what to write there or what to find.
pub type Step = BTreeMap<String, Value>;

/// The groups in which a kind's name is looked up.
const GROUPS: [&str; 12] = [
    "",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apis.kcp.io",
    "cache.kcp.io",
    "certificates.k8s.io",
    "core.kcp.io",
    "example.com",
    "migration.kcp.io",
    "rbac.authorization.k8s.io",
    "tenancy.kcp.io",
    "topology.kcp.io",
];
/// Controllers that have not settled after this many reconciles never will.
const MAX_RECONCILES: usize = 5000;

/// What the controllers did in one run.
#[derive(Default)]
pub struct Pass {
    pub written: Vec<String>,
    /// The errors of the reconciles that met an unreadable object. As in the real loop, the others go on.
    pub unreadable: Vec<String>,
}

pub struct World {
    builder: SnapshotBuilder,
    issuer: Arc<ServiceAccounts>,
    controllers: Vec<Box<dyn Controller>>,
    /// Each key that is due, with its controller's place in the list.
    due: BTreeSet<(usize, Key)>,
    /// The fan-outs and the looks over clusters that are due.
    spreading: Vec<Item>,
}

fn settings() -> Settings {
    Settings {
        shard_name: ROOT_SHARD.into(),
        base_url: "https://base.example".into(),
        external_url: "https://external.example".into(),
        virtual_workspace_url: "https://virtual.example".into(),
        lists_export_urls: true,
        root_ca: "the authority".into(),
        event_ttl: Duration::from_secs(3600),
        limits: Limits::default(),
        election: None,
    }
}

impl World {
    /// Returns what every case starts with.
    pub async fn start() -> Self {
        let pem = SigningKey::generate().unwrap();
        let load = move || Ok(AccountKeys::new(SigningKey::from_pem(pem.as_bytes())?, Vec::new()));
        let keys = Reloading::new(Vec::new(), load).unwrap();
        let issuer = Arc::new(ServiceAccounts::new(keys, &["https://issuer.example".into()]));

        let mut indexers: Vec<Indexer> = vec![warren_catalog::index, warren_authz::index, warren_admission::index];
        indexers.extend(INDEXERS);
        let directory = tempfile::tempdir().unwrap();
        let options = Options { indexers: indexers.clone(), ..Options::default() };
        let store = Store::open(Backend::Embedded(directory.path().join("db")), options).await.unwrap();
        let running =
            crate::start(store.clone(), watch::channel(settings()).1, Arc::clone(&issuer), Fairness::off(u64::MAX))
                .unwrap();
        let content = RootContent {
            workspace_types: true,
            metrics_viewer: false,
            home_creator_groups: Vec::new(),
            identities: Vec::new(),
        };
        bootstrap(&store, &settings(), &content).await.unwrap();
        running.stop().await;

        let mut world = Self::new(SnapshotBuilder::new(Snapshot::clone(&store.snapshot()), indexers), issuer);
        world.restart();
        world.run(|_| true).unwrap();
        world.given(&read::<Vec<Step>>(&super::directory().join("start.yaml"))).unwrap();
        world
    }

    fn new(builder: SnapshotBuilder, issuer: Arc<ServiceAccounts>) -> Self {
        let controllers = all_controllers(settings(), Arc::clone(&issuer));
        Self { builder, issuer, controllers, due: BTreeSet::new(), spreading: Vec::new() }
    }

    pub fn fork(&self) -> Self {
        Self::new(self.builder.clone(), Arc::clone(&self.issuer))
    }

    pub fn snapshot(&self) -> &Snapshot {
        self.builder.snapshot()
    }

    pub fn with_asleep(&self, cluster: &ClusterName) -> Snapshot {
        self.builder.with_asleep(cluster)
    }

    /// Writes the steps one by one, and lets all controllers settle after each.
    pub fn given(&mut self, steps: &[Step]) -> Result<(), String> {
        for step in steps {
            self.write(step)?;
            self.run(|_| true)?;
        }
        Ok(())
    }

    pub fn controller_names(&self) -> Vec<&'static str> {
        self.controllers.iter().map(|controller| controller.name()).collect()
    }

    /// Makes the controllers anew, and shows them every object.
    pub fn restart(&mut self) {
        *self = self.fork();
        self.spreading
            .extend(self.builder.snapshot().clusters().map(|cluster| Item::LookOver(cluster.clone(), Look::THOROUGH)));
    }

    /// Notes that every cluster is settled.
    pub fn checkpoint(&mut self) {
        let state = self.snapshot().clone();
        for cluster in state.clusters().filter(|cluster| !cluster.is_system()) {
            let checkpoint =
                Checkpoint { version: state.version(), due: None, rules: 0, offers: offers(&state, cluster) };
            self.builder.set_checkpoint(cluster, checkpoint);
        }
    }

    /// Forgets all that is due, as a crash does, and shows the controllers what a start would find from the checkpoints.
    pub fn crash(&mut self) {
        *self = self.fork();
        let (state, mut survey) = (self.builder.snapshot(), Survey::new(0));
        while survey.backlog() > 0 {
            survey.walk_on(state);
            while let Some(Item::LookOver(name, look)) = survey.next_look(state) {
                survey.look_begins(Cluster::open(state, &name).unwrap(), look);
                self.spreading.push(Item::LookOver(name, look));
            }
        }
    }

    /// Returns the clusters in which keys are due, besides the system's.
    pub fn woken_clusters(&mut self) -> BTreeSet<ClusterName> {
        self.spread();
        self.due.iter().map(|(_, key)| key.cluster.clone()).filter(|cluster| !cluster.is_system()).collect()
    }

    /// Runs the chosen controllers until none has a key that is due now. Each turn has time for one record only, so
    /// that every case also tests the cursors.
    pub fn run(&mut self, is_chosen: impl Fn(&str) -> bool) -> Result<Pass, String> {
        let mut pass = Pass::default();
        let mut paused = None;
        for _ in 0..MAX_RECONCILES {
            self.spread();
            let begun = || self.due.pop_first().map(|(place, key)| (place, key, None));
            let Some((place, key, progress)) = paused.take().or_else(begun) else { return Ok(pass) };
            let controller = &self.controllers[place];
            let state = &self.builder.snapshot().clone();
            if !is_chosen(controller.name()) || !controller.is_concerned_with(state, &key.cluster) {
                continue;
            }
            let (context, outcome) = reconcile(&**controller, state, &key, progress.clone());
            self.check_asleep(&**controller, &key, progress, outcome.is_ok().then(|| context.has_writes()))?;
            let next = match outcome {
                Ok(next) => next,
                Err(error) if Record::is_parse_error(&error) => {
                    pass.unreadable.push(error.message);
                    continue;
                }
                Err(error) => return Err(format!("{} failed on {key}: {error}", controller.name())),
            };
            let (plan, progress) = context.into_parts();
            pass.written.extend(self.commit(plan)?);
            if matches!(next, Next::Again) {
                paused = Some((place, key, progress));
            }
        }
        Err("the controllers do not settle".into())
    }

    /// Checks that a reconcile does not take any other cluster for empty while it sleeps: it asks for that cluster, or
    /// decides as it did. `has_written` is `None` if it failed.
    fn check_asleep(
        &self,
        controller: &dyn Controller,
        key: &Key,
        progress: Option<Progress>,
        has_written: Option<bool>,
    ) -> Result<(), String> {
        let may_sleep =
            |other: &&ClusterName| **other != key.cluster && **other != ClusterName::ROOT && !other.is_system();
        for other in self.snapshot().clusters().filter(may_sleep) {
            let state = self.builder.with_asleep(other);
            let (context, outcome) = reconcile(controller, &state, key, progress.clone());
            let asks_for_it = outcome.as_ref().is_err_and(|error| error.not_loaded_cluster() == Some(other));
            if !asks_for_it && outcome.is_ok().then(|| context.has_writes()) != has_written {
                return Err(format!("{} decides otherwise on {key} while {other} sleeps", controller.name()));
            }
        }
        Ok(())
    }

    fn spread(&mut self) {
        while let Some(item) = self.spreading.pop() {
            let mut woken = Vec::new();
            let (state, survey) = (self.builder.snapshot(), &Survey::new(0));
            let mut progress = None;
            loop {
                let turn = Turn { state, survey, progress: progress.as_ref(), has_time: &|| false };
                let stop = match &item {
                    Item::FanOut(fan_out) => turn.fan_out(fan_out, &mut |due| woken.push(due)),
                    Item::LookOver(name, look) => {
                        turn.look_over(&self.controllers, name, *look, &mut |due| woken.push(due))
                    }
                    Item::Reconcile(..) | Item::Unread(_) => unreachable!("only fan-outs and looks spread"),
                };
                match stop {
                    Stop::Ended => break,
                    Stop::Paused(cursor) => progress = Some(cursor),
                    Stop::Missed { .. } => unreachable!("nothing sleeps here"),
                }
            }
            self.queue(woken);
        }
    }

    fn queue(&mut self, items: Vec<Item>) {
        for item in items {
            match item {
                Item::Reconcile(place, key) => drop(self.due.insert((place, key))),
                other => self.spreading.push(other),
            }
        }
    }

    pub fn write(&mut self, step: &Step) -> Result<(), String> {
        let (address, body) = self.read_step(step)?;
        let (api, key) = self.resolve(address)?;
        let state = &self.builder.snapshot().clone();
        let mut plan = Plan::for_any_replica(state);
        let planned = match (state.get(&key).unwrap(), body.as_str()) {
            (Some(record), Some("deleted")) => plan.delete(record, None).map(drop),
            (Some(record), Some("erased")) => {
                plan.erase(record);
                Ok(())
            }
            (Some(record), None) => {
                let mut object = record.value();
                warren_patch::merge_patch(&mut object, &body).and_then(|()| plan.update(record, object))
            }
            (None, None) => plan.create(&key.cluster, &key.resource, &mut new_object(&api, &key, body)?),
            (_, Some(word)) => return Err(format!("{address} cannot be {word}")),
        };
        planned.map_err(|error| format!("cannot write {address}: {error}"))?;
        self.commit(plan).map(drop)
    }

    pub fn expect(&self, step: &Step) -> Result<(), String> {
        let (address, pattern) = self.read_step(step)?;
        let (_, key) = self.resolve(address)?;
        let all = self.builder.snapshot().list(&key.cluster, &key.resource, Some(&key.namespace)).unwrap();
        let named = all.filter(|record| matches_text(&key.name, &record.key().name));
        let found: Vec<Value> = named.map(|record| record.value()).collect();
        let is_met = match pattern.as_str() {
            Some("absent") => found.is_empty(),
            _ => found.iter().any(|object| matches(&pattern, object)),
        };
        if is_met { Ok(()) } else { Err(format!("{address} should be {pattern}, and is {}", json!(found))) }
    }

    pub fn read_step<'a>(&self, step: &'a Step) -> Result<(&'a str, Value), String> {
        let Some((address, body)) = step.first_key_value().filter(|_| step.len() == 1) else {
            return Err(format!("a step must have one address: {step:?}"));
        };
        let mut body = body.clone();
        self.fill_in(&mut body)?;
        Ok((address, body))
    }

    /// Replaces the texts `uid of <address>` and `cluster of <workspace>`, which a case cannot know.
    fn fill_in(&self, value: &mut Value) -> Result<(), String> {
        match value {
            Value::Object(fields) => return fields.values_mut().try_for_each(|field| self.fill_in(field)),
            Value::Array(items) => return items.iter_mut().try_for_each(|item| self.fill_in(item)),
            _ => {}
        }
        if let Some(address) = value.text().strip_prefix("uid of ") {
            let record = self.builder.snapshot().get(&self.resolve(address)?.1).unwrap();
            *value = record.ok_or_else(|| format!("{address} does not exist"))?.uid().into();
        } else if let Some(workspace) = value.text().strip_prefix("cluster of ") {
            *value = self.cluster_of(workspace)?.as_str().into();
        }
        Ok(())
    }

    /// A workspace is found by the path on its LogicalCluster, which stays when its Workspace goes.
    pub fn cluster_of(&self, workspace: &str) -> Result<ClusterName, String> {
        let state = self.snapshot();
        let path = format!("root:{workspace}");
        let found = match workspace.strip_prefix('@') {
            Some(name) => ClusterName::parse(name),
            None => state.clusters().find(|cluster| LogicalCluster::path_of(state, cluster).as_str() == path).cloned(),
        };
        found.ok_or_else(|| format!("there is no workspace {workspace}"))
    }

    pub fn resolve(&self, address: &str) -> Result<(Api, Key), String> {
        let (cluster, object) = match address.split_once(' ') {
            Some((workspace, object)) => (self.cluster_of(workspace)?, object),
            None => (ClusterName::ROOT, address),
        };
        let (kind, namespace, name) = match object.split('/').collect::<Vec<_>>()[..] {
            [kind, name] => (kind, "", name),
            [kind, namespace, name] => (kind, namespace, name),
            _ => return Err(format!("{address} is no address")),
        };
        // A kind that the cluster does not serve is taken as root or the consumer stores it.
        let places = [Ok(cluster.clone()), Ok(ClusterName::ROOT), self.cluster_of("consumer")];
        let find =
            |place| GROUPS.iter().find_map(|group| find_kind(self.builder.snapshot(), &place, group, kind).unwrap());
        let api = places.into_iter().flatten().find_map(find).ok_or_else(|| format!("{kind} is not served"))?;
        let key = Key::new(&cluster, &api.stored_as, namespace, name);
        Ok((api, key))
    }

    fn commit(&mut self, plan: Plan<'_>) -> Result<Vec<String>, String> {
        let events = plan.rehearse(&mut self.builder).map_err(|error| format!("cannot commit: {error:?}"))?;
        for event in &events {
            self.wake(Changed::of(event));
        }
        Ok(events.iter().map(|event| event.key().to_string()).collect())
    }

    fn wake(&mut self, change: Changed<'_>) {
        let mut woken = Vec::new();
        let cluster = Cluster::open(self.snapshot(), &change.key().cluster).unwrap();
        wake_all(&self.controllers, cluster, change, &mut |item| woken.push(item));
        self.queue(woken);
    }
}

/// Gives a controller one turn, with time for one record.
fn reconcile<'a>(
    controller: &dyn Controller,
    state: &'a Snapshot,
    key: &'a Key,
    progress: Option<Progress>,
) -> (Context<'a>, Result<Next, Status>) {
    let mut context = Context::new(Plan::for_any_replica(state), Cluster::open(state, &key.cluster).unwrap());
    context.allowance = 1;
    context.resume_from(progress);
    let outcome = controller.reconcile(&mut context, key);
    (context, outcome)
}

/// Returns the object as a client's create would store it, but with any status that the step gives.
pub fn new_object(api: &Api, key: &Key, mut object: Value) -> Result<Value, String> {
    let shard = object.unset(&["mirroredFrom"]);
    let status = object.unset(&["status"]);
    object["apiVersion"] = api.kind.api_version.as_str().into();
    object["kind"] = api.kind.kind.as_str().into();
    object.set(&["metadata", "name"], key.name.as_str());
    if !key.namespace.is_empty() {
        object.set(&["metadata", "namespace"], key.namespace.as_str());
    }
    let unknown = api.kind.normalize(&mut object)?;
    if !unknown.is_empty() {
        return Err(format!("{key} has the unknown fields {unknown:?}"));
    }
    api.kind.prepare(&mut object, None, None);
    if let Some(status) = status {
        object["status"] = status;
    }
    if let Some(shard) = shard {
        object.set(&["metadata", MIRROR_FIELD], shard);
    }
    Ok(object)
}
