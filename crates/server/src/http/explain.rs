//! Explains a decision at a virtual workspace's URL, which serves no access reviews of its own.

use std::sync::Arc;

use http::request::Parts;
use http::{Method, StatusCode};
use serde_json::{Value, json};
use warren_authz::{Action, Request, Step, authorize_path, decide, explain_in_view};
use warren_budget::tree;
use warren_catalog::{LogicalCluster, View, off_io_threads};
use warren_meta::{Object, Resource, Result, Status, Verb};
use warren_registry::{EXPLANATION, reviewed_action, reviewed_user};
use warren_serving::Response;
use warren_store::{Loaded, Snapshot};

use super::endpoint::EXPLAIN_PATH;
use super::reading::decided;
use super::route::ObjectRoute;
use super::visitor::{Visitor, leave_flat_entrance};
use super::{media, reply};

static ACCESS_REVIEWS: Resource = Resource::from_static("subjectaccessreviews.authorization.k8s.io");

pub(super) fn is_served_in(view: &View) -> bool {
    matches!(view, View::Export { .. } | View::Flat(_) | View::Lifecycle { .. } | View::Schemas { .. })
}

/// The answer names the bindings of the workspace that owns the view, so it is for those who may review access there.
pub(super) fn authorize(state: &Snapshot, visitor: &Visitor) -> Result<()> {
    let Visitor { user, view } = visitor;
    let owner = view.owner();
    let is_active = LogicalCluster::get(state, &owner)?.is_some_and(|logical| !logical.is_inactive);
    if is_active && decide(state, &owner, user, &Action::on("create", &ACCESS_REVIEWS, ""))?.is_ok() {
        return Ok(());
    }
    // Anybody else is refused as if the view did not exist.
    authorize_path(state, user, &View::Missing, "post", EXPLAIN_PATH)
}

/// Takes a SubjectAccessReview, or a SelfSubjectAccessReview, and answers it with the steps of the decision.
pub(super) fn answer(state: &Snapshot, asker: &Visitor, head: &Parts, body: &[u8]) -> Result<Response> {
    if head.method != Method::POST {
        return Err(Status::wrong_method());
    }
    off_io_threads(|| {
        if !tree::json_fits(body) {
            return Err(tree::too_large("the review"));
        }
        let sent: Value = serde_json::from_slice(body).map_err(Status::bad_request)?;
        let user = match sent["kind"].text() {
            "SelfSubjectAccessReview" => Arc::clone(&asker.user),
            "SubjectAccessReview" => Arc::new(reviewed_user(&asker.view.owner(), &sent["spec"])?.at_home()),
            _ => return Err(Status::bad_request("the body must be a SubjectAccessReview or SelfSubjectAccessReview")),
        };
        let steps = steps(state, Visitor { user, view: asker.view.clone() }, &reviewed_action(&sent["spec"]))?;
        let status = json!({"allowed": is_allowed(&steps)});
        let mut review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": sent["kind"], "status": status});
        review.set_annotation(EXPLANATION, &json!(steps).to_string());
        Ok(reply::whole(StatusCode::OK, media::JSON, review.to_string()))
    })
}

/// Leads the action through the view, by the steps of the request path.
fn steps(state: &Snapshot, mut visitor: Visitor, action: &Action<'_>) -> Result<Vec<Step>> {
    let mut steps = explain_in_view(state, &visitor.view, &visitor.user, action)?;
    if action.path.is_some() {
        return Ok(steps);
    }
    let unknown = || Status::bad_request(format_args!("a virtual workspace has no verb {:?}", action.verb));
    let verb = Verb::parse(action.verb).ok_or_else(unknown)?;
    if !is_allowed(&steps) {
        return Ok(steps);
    }
    let objects = route_to(action);
    let entered = decided(visitor.enter_content(state, Some(&objects.resource)))?;
    let mut request = visitor.request(&objects, verb, objects.name.clone());
    if let Some(entered) = entered.transpose() {
        steps.push(content_step(state, entered.map(|_| request))?);
        return Ok(steps);
    }
    match decided(leave_flat_entrance(state, &mut request))? {
        Ok(None) => {}
        Ok(Some(_)) => steps = explain_in_view(state, &request.view, &request.user, &request.action())?,
        Err(refusal) => steps.push(Step::other("flat view", false, &refusal.message)),
    }
    Ok(steps)
}

/// The workspace's roles are not for the type's author to see, so only the outcome is told.
fn content_step(state: &Snapshot, entered: Result<Request>) -> Loaded<Step> {
    let outcome = decided(entered.and_then(|request| warren_authz::authorize(state, request)))?;
    let detail = outcome.as_ref().map_or_else(|refusal| &*refusal.message, |_| "the workspace lets it in");
    Ok(Step::other("workspace content", outcome.is_ok(), detail))
}

/// What the URL of a request for this action would name.
fn route_to(action: &Action<'_>) -> ObjectRoute {
    ObjectRoute {
        resource: Resource::new(action.group, action.resource),
        version: action.version.into(),
        namespace: if action.resource == "namespaces" { "" } else { action.namespace }.into(),
        name: action.name.into(),
        subresource: action.subresource.into(),
        watch: false,
    }
}

fn is_allowed(steps: &[Step]) -> bool {
    steps.last().is_none_or(|last| last.passed)
}
