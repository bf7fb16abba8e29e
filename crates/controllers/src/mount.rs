//! Shows on a mounted Workspace the URL and phase of the object that it refers to.

use serde_json::Value;
use warren_catalog::find_kind;
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::{ClusterName, Key, Object, Result};
use warren_registry::Plan;
use warren_store::{Record, Snapshot, Term};

use crate::conditions::{Problem, problem, report};
use crate::controller::{Changed, Controller, Next};
use crate::phase::set_phase;

const MAX_URL_BYTES: usize = 2048;

fn term(cluster: &ClusterName, namespace: &str, name: &str) -> Term {
    Term::new(&["mounts", cluster.as_str(), namespace, name])
}

fn reference(record: &Record) -> Option<Value> {
    #[derive(serde::Deserialize)]
    struct Workspace {
        #[serde(default)]
        spec: Spec,
    }
    #[derive(Default, serde::Deserialize)]
    struct Spec {
        mount: Option<Value>,
    }
    if !record.key().resource.is(&WORKSPACES) {
        return None;
    }
    record.parse::<Workspace>().ok()?.spec.mount.map(|mut mount| mount["ref"].take())
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let to = reference(record);
    terms.extend(to.map(|to| term(&record.key().cluster, to["namespace"].text(), to["name"].text())));
}

pub(crate) struct Mounts;

impl Controller for Mounts {
    fn name(&self) -> &'static str {
        "workspace-mount"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if reference(change.record).is_some() {
            wake(key);
        } else if !key.resource.group().is_empty() {
            state.lookup(term(&key.cluster, &key.namespace, &key.name)).for_each(|mount| wake(mount.key()));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let Some(record) = plan.state.get(key).filter(|record| !record.is_deleting()) else { return Ok(Next::Done) };
        let mut workspace = record.value();
        let url = target(plan.state, &key.cluster, &workspace["spec"]["mount"]["ref"]);
        report(&mut workspace, "WorkspaceMountReady", url.as_ref().err(), &plan.time);
        set_phase(&mut workspace, if url.is_ok() { "Ready" } else { "Unavailable" });
        if let Ok(url) = url {
            workspace.set(&["spec", "URL"], url);
        }
        plan.update(record, workspace).map(|()| Next::Done)
    }
}

fn target(state: &Snapshot, cluster: &ClusterName, reference: &Value) -> Result<String, Problem> {
    let [api_version, kind, namespace, name] =
        ["apiVersion", "kind", "namespace", "name"].map(|field| reference[field].text());
    let api = api_version.split_once('/').and_then(|(group, _)| find_kind(state, cluster, group, kind));
    let object = api.and_then(|api| state.find(cluster, &api.stored_as, namespace, name));
    let object =
        object.ok_or_else(|| problem("MountObjectNotFound", format_args!("{kind} {name:?} not found")))?.value();
    match object["status"]["URL"].text() {
        url if object["status"]["phase"] == "Ready" && url.starts_with("https://") && url.len() <= MAX_URL_BYTES => {
            Ok(url.into())
        }
        _ => Err(problem(
            "MountObjectNotReady",
            format_args!("{kind} {name:?} must have status.phase Ready and an https status.URL"),
        )),
    }
}
