//! Shows on a mounted Workspace the URL and phase of the object that it refers to.

use serde::Deserialize;
use warren_apis::kcp::common::Phase;
use warren_apis::kcp::tenancy::{Mount, MountReference, Workspace};
use warren_apis::typed::{ConditionType, Problem, Reason, decode};
use warren_catalog::find_kind;
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::{Key, Result};
use warren_store::{Loaded, Record, Term};

use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::phase::set_workspace_phase;
use crate::wakes::Wakes;

const MAX_URL_BYTES: usize = 2048;

/// Returns the term of the Workspaces that mount an object of this name.
fn mounts_term<'a>(namespace: &'a str, name: &'a str) -> [&'a str; 3] {
    ["mounts", namespace, name]
}

/// Returns what a Workspace mounts. This runs for every write of one, so it decodes nothing else.
fn mount_reference(record: &Record) -> Option<MountReference> {
    #[derive(Deserialize)]
    struct SpecOnly {
        #[serde(default)]
        spec: MountOnly,
    }
    #[derive(Default, Deserialize)]
    struct MountOnly {
        mount: Option<Mount>,
    }
    if !record.key().resource.is(&WORKSPACES) {
        return None;
    }
    // The workspace controller reports a Workspace that cannot be read.
    record.parse::<SpecOnly>().ok()?.spec.mount.map(|mount| mount.r#ref)
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if let Some(reference) = mount_reference(record) {
        let namespace = reference.namespace.unwrap_or_default();
        terms.push(Term::new(&mounts_term(&namespace, &reference.name)));
    }
}

pub(crate) struct Mounts;

impl Controller for Mounts {
    fn name(&self) -> &'static str {
        "workspace-mount"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if mount_reference(change.record).is_some() {
            wakes.key(key);
        } else if !key.resource.group().is_empty() {
            wakes.all(cluster.filed_under(&mounts_term(&key.namespace, &key.name)));
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let Some(record) = context.cluster.get(key).filter(|record| !record.is_deleting()) else {
            return Ok(Next::Done);
        };
        let mut workspace = edit::<Workspace>(record)?;
        let Some(mount) = &workspace.spec.mount else { return Ok(Next::Done) };
        let url = mounted_url(context.cluster, &mount.r#ref)?;
        workspace.status.conditions.report(ConditionType::WorkspaceMountReady, url.as_ref().err(), context.time());
        match url {
            Ok(url) => {
                workspace.spec.url = Some(url);
                set_workspace_phase(&mut workspace, Phase::Ready);
            }
            Err(_) => set_workspace_phase(&mut workspace, Phase::Unavailable),
        }
        context.update(record, &workspace)?;
        Ok(Next::Done)
    }
}

/// What an object of any kind must have to be mounted.
#[derive(Deserialize)]
struct Mountable {
    status: MountableStatus,
}

#[derive(Deserialize)]
struct MountableStatus {
    phase: Phase,
    #[serde(rename = "URL")]
    url: String,
}

fn mounted_url(cluster: Cluster<'_>, reference: &MountReference) -> Loaded<Result<String, Problem>> {
    let MountReference { api_version, kind, namespace, name } = reference;
    let api = match api_version.split_once('/') {
        Some((group, _)) => find_kind(cluster.across_clusters(), cluster.name(), group, kind)?,
        None => None,
    };
    let Some(record) = api.and_then(|api| cluster.find(&api.stored_as, namespace.as_deref().unwrap_or_default(), name))
    else {
        return Ok(Err(Problem::new(Reason::MountObjectNotFound, format_args!("{kind} {name:?} not found"))));
    };
    // The kind is the tenant's own, so another shape is no damage. The condition tells the tenant.
    if let Ok(Mountable { status }) = decode(&record.value())
        && status.phase == Phase::Ready
        && status.url.starts_with("https://")
        && status.url.len() <= MAX_URL_BYTES
    {
        return Ok(Ok(status.url));
    }
    let why = format!("{kind} {name:?} must have status.phase Ready and an https status.URL");
    Ok(Err(Problem::new(Reason::MountObjectNotReady, why)))
}
