//! The steps of a request that reaches a workspace's objects from outside, through a virtual workspace.

use std::sync::Arc;

use serde_json::json;
use warren_catalog::{Binding, Export, LogicalCluster, View, binding_to};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, WORKSPACE_TYPES};
use warren_meta::{ClusterName, Resource, User};
use warren_store::{Loaded, Snapshot};

use crate::authorized::verdict;
use crate::denied::Objection;
use crate::{Action, Step, explain, may_serve};

const VIRTUAL_WORKSPACE: &str = "virtual workspace";

/// Tells a workspace's admin one step for each bound export that claims the resource, or lets the user at it as its own.
/// The user needs only one of them to pass.
pub fn explain_claims(state: &Snapshot, cluster: &ClusterName, user: &User, action: &Action<'_>) -> Loaded<Vec<Step>> {
    let resource = Resource::new(action.group, action.resource);
    let mut steps = Vec::new();
    for binding in state.list(cluster, &API_BINDINGS, None)? {
        let Some(export) = Binding::of(binding).export(state)? else { continue };
        if export.offers(&resource) || export.claim_on(&resource).is_some() {
            let step = through_export(state, user, &export, Some(cluster), action)?;
            if step.passed || !export.offers(&resource) {
                steps.push(step);
            }
        }
    }
    Ok(steps)
}

/// Explains a decision to the admin of the workspace that owns the view. The verdict is the last step's.
pub fn explain_in_view(state: &Snapshot, view: &View, user: &User, action: &Action<'_>) -> Loaded<Vec<Step>> {
    let mut steps = match view {
        View::Cluster(cluster) => explain(state, cluster, user, action)?,
        View::Export { export, .. } | View::Flat(export) => {
            let content = Action { subresource: "content", ..Action::on(action.verb, &API_EXPORTS, &export.name) };
            explain(state, &export.cluster, user, &content)?
        }
        View::Schemas { consumer } => explain(state, consumer, user, &Action::on("get", &API_BINDINGS, ""))?,
        View::Lifecycle { hook, .. } => {
            let passed = may_serve(state, user, hook)?;
            let needed = Action::on(hook.stage.verb(), &WORKSPACE_TYPES, "");
            let detail = format!("{} rule lets the user {needed}", if passed { "a" } else { "no" });
            vec![Step::other("workspace type", passed, &detail)]
        }
        View::AllClusters | View::Missing => Vec::new(),
    };
    if steps.last().is_some_and(|last| !last.passed) {
        return Ok(steps);
    }
    match view {
        View::Export { export, consumer, .. } if action.path.is_none() => {
            steps.push(through_export(state, user, export, consumer.as_ref(), action)?);
        }
        _ => match verdict(state, user, view, action) {
            Ok(()) => {}
            Err(Objection::Refused(why)) => steps.push(Step::other(VIRTUAL_WORKSPACE, false, why)),
            Err(Objection::NotLoaded(missed)) => return Err(missed),
        },
    }
    Ok(steps)
}

fn through_export(
    state: &Snapshot,
    user: &User,
    export: &Arc<Export>,
    consumer: Option<&ClusterName>,
    action: &Action<'_>,
) -> Loaded<Step> {
    let name = format!("APIExport {}:{}", LogicalCluster::path_of(state, &export.cluster), export.name);
    let view = View::of_export(Arc::clone(export), consumer.cloned());
    match verdict(state, user, &view, action).and_then(|()| coverage(state, export, consumer, action)) {
        Ok(how) => Ok(Step::other(VIRTUAL_WORKSPACE, true, &format!("{name} {how}"))),
        Err(Objection::Refused(why)) => Ok(Step::other(VIRTUAL_WORKSPACE, false, &format!("{name}: {why}"))),
        Err(Objection::NotLoaded(missed)) => Err(missed),
    }
}

/// What brings the action's objects into the virtual workspace, as the end of a sentence about the export.
fn coverage(
    state: &Snapshot,
    export: &Export,
    consumer: Option<&ClusterName>,
    action: &Action<'_>,
) -> Result<String, Objection> {
    let resource = Resource::new(action.group, action.resource);
    if export.offers(&resource) {
        return Ok(format!("exports {}", resource.qualified()));
    }
    let is_read = ["get", "list", "watch"].contains(&action.verb);
    let Some(asked) = export.claim_on(&resource) else {
        let shows_bindings = resource == API_BINDINGS && is_read;
        return shows_bindings
            .then(|| "shows its own bindings".into())
            .ok_or("it neither exports nor claims that".into());
    };
    let claim = format!("has a permission claim on {}", resource.qualified());
    let record = match consumer {
        Some(consumer) => binding_to(state, consumer, export)?,
        None => None,
    };
    let Some((consumer, record)) = consumer.zip(record) else {
        return Ok(format!("{claim}, which counts in each workspace that accepts it"));
    };
    let binding = Binding::of(record);
    let verb = if warren_apis::Subresource::comes_with_claim(action.subresource) { action.verb } else { "get" };
    let accepted = binding.granted(asked, verb).ok_or("that workspace has not accepted the claim")?;
    // As for the request itself, an object outside the claim is like one that does not exist.
    let object = state.find(consumer, &asked.resource, action.namespace, action.name)?;
    let is_selected = object.is_some_and(|object| accepted.selects(object.key(), |label| object.label(label)));
    if !is_selected && !accepted.selects_all() && !action.name.is_empty() && verb != "create" {
        return Err("the accepted permission claim selects no such object".into());
    }
    let objects = if accepted.selects_all() { "all objects" } else { "the objects that it selects" };
    Ok(format!("{claim}, which APIBinding {} accepts for {objects}", json!(record.key().name)))
}
