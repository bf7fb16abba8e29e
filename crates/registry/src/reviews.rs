//! Reviews: questions about identity and rights that are answered and never stored.

use std::mem::take;
use std::sync::Arc;

use serde_json::{Value, json};
use warren_authz::{Action, Denied, HeldRules, Rule, Selector, decide, explain, explain_claims, permits, rules_of};
use warren_catalog::off_io_threads;
use warren_meta::{ClusterName, Object, Resource, Result, Status, User, now};
use warren_store::{Loaded, Record, Snapshot};

use crate::{Call, Registry, WriteOptions, edit};

/// With this annotation on an access review, the answer has each step of the decision in `EXPLANATION`.
const EXPLAIN: &str = "warren.io/explain";
pub const EXPLANATION: &str = "warren.io/explanation";
/// This annotation explains the virtual workspaces through which the user may get there all the same.
const EXPORTS: &str = "warren.io/explanation-of-exports";
static ACCESS_REVIEWS: Resource = Resource::from_static("subjectaccessreviews.authorization.k8s.io");

impl Registry {
    pub(crate) async fn review(
        &self,
        call: &mut Call,
        mut review: Value,
        options: &WriteOptions,
    ) -> Result<Arc<Record>> {
        let kind = Arc::clone(call.kind());
        let cluster = call.cluster()?.clone();
        if kind.namespaced {
            edit::confine_to_namespace(&mut review, &call.permit.namespace)?;
        }
        let explains = review.annotation(EXPLAIN) == Some("true");
        review.remove_annotation(EXPLAIN);
        let errors = kind.validate(&review, None, None, &mut call.warnings);
        if !errors.is_empty() {
            return Err(Status::invalid(&kind.group, "", "", &errors));
        }
        match kind.kind.as_str() {
            "SelfSubjectReview" => review["metadata"] = json!({"creationTimestamp": now()}),
            "SelfSubjectRulesReview" => {}
            _ => edit::writer(&kind, &kind.schema(), None, &options.manager, &now()).record_update(None, &mut review),
        }
        let state = &*call.state;
        let caller = &*call.permit.user;
        let spec = &review["spec"].clone();
        review["status"] = match kind.kind.as_str() {
            "SelfSubjectReview" => json!({"userInfo": caller}),
            "SelfSubjectAccessReview" | "SubjectAccessReview" | "LocalSubjectAccessReview" => {
                let is_own = kind.kind == "SelfSubjectAccessReview";
                let user = if is_own { caller.clone() } else { reviewed_user(&cluster, spec)? };
                if explains {
                    review.set_annotation(EXPLANATION, &explanation(call, &user, &reviewed_action(spec))?);
                    let exports = explain_claims(state, &cluster, &user.clone().at_home(), &reviewed_action(spec))?;
                    if !exports.is_empty() {
                        review.set_annotation(EXPORTS, &json!(exports).to_string());
                    }
                }
                match options.is_deep_review && caller.is_master() && !is_own {
                    // What the user could do if it were let into the workspace.
                    true => json!({"allowed": permits(state, &cluster, &user, &reviewed_action(spec))?}),
                    false => access(state, &cluster, &user, &reviewed_action(spec))?,
                }
            }
            // Its answer can be far larger than its question.
            "SelfSubjectRulesReview" => {
                let namespace = spec["namespace"].text();
                if namespace.is_empty() {
                    return Err(Status::bad_request("no namespace on request"));
                }
                return off_io_threads(|| {
                    let rules = rules_of(state, &cluster, namespace, caller)?;
                    // The answer is a tree, its text, and the record of that, all at once.
                    let _for_answer = call.hold(3 * rules.bytes as usize)?;
                    review["status"] = rules_status(rules);
                    Record::detached(&call.key("")?, &take(&mut review), 0)
                });
            }
            "TokenReview" => self.token_review(state, &cluster, spec).await?,
            other => return Err(Status::method_not_allowed(format_args!("{other} is not supported"))),
        };
        Record::detached(&call.key("")?, &review, 0)
    }
}

/// The user that a SubjectAccessReview asks about. A service account's plain name means that of `cluster`.
pub fn reviewed_user(cluster: &ClusterName, spec: &Value) -> Result<User> {
    let info = json!({"username": spec["user"].text(), "uid": spec["uid"].text(), "groups": spec["groups"].items()});
    let mut user: User = serde_json::from_value(info).map_err(Status::bad_request)?;
    let extra = spec["extra"].as_object().into_iter().flatten();
    user.extra = extra.map(|(key, values)| (key.clone(), values.texts().map(String::from).collect())).collect();
    user.place_account_in(cluster);
    Ok(user)
}

/// What an access review asks about.
pub fn reviewed_action(spec: &Value) -> Action<'_> {
    let resource = &spec["resourceAttributes"];
    let path = &spec["nonResourceAttributes"];
    match resource.is_object() {
        false => Action::on_path(path["verb"].text(), path["path"].text()),
        true => Action {
            verb: resource["verb"].text(),
            group: resource["group"].text(),
            version: resource["version"].text(),
            resource: resource["resource"].text(),
            subresource: resource["subresource"].text(),
            namespace: resource["namespace"].text(),
            name: resource["name"].text(),
            path: None,
            field_selector: reviewed_selector(&resource["fieldSelector"]),
            label_selector: reviewed_selector(&resource["labelSelector"]),
        },
    }
}

fn reviewed_selector(selector: &Value) -> Selector<'_> {
    match selector["requirements"].items() {
        [] => Selector::Text(selector["rawSelector"].text()),
        requirements => Selector::Requirements(requirements),
    }
}

fn explanation(call: &Call, user: &User, action: &Action<'_>) -> Result<String> {
    let state = &*call.state;
    let cluster = call.cluster()?;
    let why = "an explanation needs the right to create SubjectAccessReviews";
    decide(state, cluster, &call.permit.user, &Action::on("create", &ACCESS_REVIEWS, ""))?
        .map_err(|_| Status::forbidden(&call.api.kind.resource, "", why))?;
    Ok(json!(explain(state, cluster, user, action)?).to_string())
}

fn access(state: &Snapshot, cluster: &ClusterName, user: &User, action: &Action<'_>) -> Loaded<Value> {
    Ok(match decide(state, cluster, user, action)? {
        Ok(()) => json!({"allowed": true}),
        Err(Denied::NoRule) => json!({"allowed": false}),
        Err(Denied::Excluded | Denied::NoAccess) => json!({"allowed": false, "reason": "access denied"}),
        Err(denied) => json!({"allowed": false, "reason": denied.reason()}),
    })
}

fn rules_status(held: HeldRules) -> Value {
    let (paths, resources): (Vec<Rule>, Vec<Rule>) = held.rules.into_iter().partition(|rule| rule.resources.is_empty());
    let mut status = json!({"resourceRules": resources, "nonResourceRules": paths, "incomplete": held.is_incomplete});
    if held.is_incomplete {
        status["evaluationError"] = warren_budget::tree::excess("the sum of the user's roles").into();
    }
    status
}
