//! Explains a decision at a virtual workspace's URL, which serves no access reviews of its own.

use std::sync::Arc;

use http::request::Parts;
use http::{Method, StatusCode};
use hyper::body::Incoming;
use serde_json::{Value, json};
use warren_authz::{Action, Request, authorize_path, decide, enter_on_duty, explain_in_view};
use warren_catalog::{LogicalCluster, View, off_io_threads};
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{Object, Resource, Result, Status, User, Verb};
use warren_registry::{EXPLANATION, reviewed_action, reviewed_user};
use warren_store::Snapshot;

use super::{Response, flat, media, reply, verbs};

pub(super) const PATH: &str = "/explain";
static ACCESS_REVIEWS: Resource = Resource::from_static("subjectaccessreviews.authorization.k8s.io");

pub(super) fn is_served_in(view: &View) -> bool {
    matches!(view, View::Export { .. } | View::Flat(_) | View::Duty { .. } | View::Schemas { .. })
}

/// The answer names the bindings of the workspace that owns the view, so it is for those who may review access there.
pub(super) fn authorize(state: &Snapshot, view: &View, user: &User) -> Result<()> {
    let owner = view.owner();
    let is_active = LogicalCluster::get(state, &owner).is_some_and(|logical| !logical.is_inactive);
    if is_active && decide(state, &owner, user, &Action::on("create", &ACCESS_REVIEWS, "")).is_ok() {
        return Ok(());
    }
    // Anybody else is refused as if the view did not exist.
    authorize_path(state, user, &View::Missing, "post", PATH)
}

/// Takes a SubjectAccessReview, or a SelfSubjectAccessReview, and answers it with the steps of the decision.
pub(super) async fn answer(
    state: &Snapshot,
    view: View,
    caller: &User,
    head: &Parts,
    body: Incoming,
) -> Result<Response> {
    if head.method != Method::POST {
        return Err(Status::wrong_method());
    }
    let body = verbs::read(body).await?;
    off_io_threads(|| {
        let sent: Value = serde_json::from_slice(&body).map_err(Status::bad_request)?;
        let user = match sent["kind"].text() {
            "SelfSubjectAccessReview" => caller.clone(),
            "SubjectAccessReview" => reviewed_user(&view.owner(), &sent["spec"])?.at_home(),
            _ => return Err(Status::bad_request("the body must be a SubjectAccessReview or SelfSubjectAccessReview")),
        };
        let steps = steps(state, view, user, &reviewed_action(&sent["spec"]))?;
        let allowed = steps.items().last().is_none_or(|last| last["passed"] == true);
        let mut review =
            json!({"apiVersion": "authorization.k8s.io/v1", "kind": sent["kind"], "status": {"allowed": allowed}});
        review.set_annotation(EXPLANATION, &steps.to_string());
        Ok(reply::whole(StatusCode::OK, media::JSON, review.to_string()))
    })
}

/// Leads the action through the view as the request path would.
fn steps(state: &Snapshot, view: View, user: User, action: &Action<'_>) -> Result<Value> {
    if action.path.is_some() {
        return Ok(json!(explain_in_view(state, &view, &user, action)));
    }
    let unknown = || Status::bad_request(format_args!("a virtual workspace has no verb {:?}", action.verb));
    let mut request = Request {
        user: Arc::new(user),
        view,
        verb: Verb::parse(action.verb).ok_or_else(unknown)?,
        resource: Resource::new(action.group, action.resource),
        version: action.version.into(),
        subresource: action.subresource.into(),
        namespace: if action.resource == "namespaces" { "" } else { action.namespace }.into(),
        name: action.name.into(),
    };
    let at_entrance = json!(explain_in_view(state, &request.view, &request.user, action));
    let is_refused = at_entrance.items().last().is_some_and(|last| last["passed"] == false);
    let entered = match request.view.clone() {
        _ if is_refused => return Ok(at_entrance),
        View::Flat(_) => flat::resolve(state, &mut request).map(drop),
        View::Duty { duty, cluster: Some(cluster) } if request.resource != LOGICAL_CLUSTERS => {
            // The workspace's roles are not the type's author's to see, so only the outcome is told.
            let entered = enter_on_duty(state, &request.user, &duty, &cluster).and_then(|user| {
                warren_authz::authorize(
                    state,
                    Request { user: Arc::new(user), view: View::Cluster(cluster), ..request },
                )
            });
            let detail = entered.as_ref().map_or_else(|refusal| &*refusal.message, |_| "the workspace lets it in");
            return Ok(followed_by(at_entrance, "workspace content", entered.is_ok(), detail));
        }
        _ => return Ok(at_entrance),
    };
    Ok(match entered {
        Ok(()) => json!(explain_in_view(state, &request.view, &request.user, &request.action())),
        Err(refusal) => followed_by(at_entrance, "flat view", false, &refusal.message),
    })
}

fn followed_by(steps: Value, step: &str, passed: bool, detail: &str) -> Value {
    steps.items().iter().cloned().chain([json!({"step": step, "passed": passed, "detail": detail})]).collect()
}
