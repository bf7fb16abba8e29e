//! TokenRequests and TokenReviews.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use warren_admission::{Change, Operation};
use warren_authn::{Bearer, Grant};
use warren_authz::as_seen_in;
use warren_catalog::bound_built_in;
use warren_meta::well_known::resources::{PODS, SECRETS};
use warren_meta::{ClusterName, FieldError, Key, Object, Resource, Result, Status, Verb};
use warren_store::{Record, Snapshot};

use crate::{Call, Registry, WriteOptions, edit};

/// The limit is on all audiences of a token together, since the token must fit in a header.
const MAX_AUDIENCE_BYTES: usize = 4096;

impl Registry {
    pub(crate) async fn issue_token(
        &self,
        call: &mut Call,
        mut request: Value,
        options: &WriteOptions,
    ) -> Result<Arc<Record>> {
        let kind = Arc::clone(call.kind());
        let key = call.key(&call.permit.name)?;
        let state = Arc::clone(&call.state);
        let invalid = |errors: &[FieldError]| Status::invalid(&kind.group, &kind.kind, "", errors);
        edit::confine_to_namespace(&mut request, &key.namespace)?;
        if !["", &key.name].contains(&request.name()) {
            let why = "must match the service account name if specified";
            let error = FieldError::invalid("metadata.name", request.name(), why);
            return Err(Status::invalid(&kind.group, &kind.kind, &key.name, &[error]));
        }
        request.set(&["metadata", "name"], key.name.as_str());
        edit::writer(&kind, &kind.schema(), call.subresource, &options.manager, &warren_meta::now())
            .record_update(None, &mut request);
        let change = Change {
            state: &state,
            user: &call.permit.user,
            api: &call.api,
            key: &key,
            operation: Operation::Create,
            subresource: call.subresource,
            old: None,
            dry_run: options.dry_run,
            options: &|| options.to_json(true),
        };
        // A sleeping cluster is met here, before any webhook is called.
        let account = call.find(&state, &key)?;
        if self.admission.mutate(&change, Some(&mut request), &mut call.warnings).await? {
            kind.normalize(&mut request).map_err(Status::internal)?;
        }
        let account = account.ok_or_else(|| call.not_found(&key.name))?;
        if !["", account.uid()].contains(&request.uid()) {
            let why = format!(
                "the UID in the token request ({}) does not match the UID of the service account ({})",
                request.uid(),
                account.uid()
            );
            return Err(Status::conflict(&Resource::new(&kind.group, &kind.kind), &key.name, why));
        }
        let issuer = &self.authenticator.service_accounts;
        let asked = audiences(&request["spec"]).map_err(|error| invalid(&[error]))?;
        let audiences = if asked.is_empty() { &self.authenticator.methods.audiences } else { &asked };
        request.set(&["spec", "audiences"], audiences.clone());
        let errors = kind.validate(&request, None, None, &mut call.warnings);
        if !errors.is_empty() {
            return Err(invalid(&errors));
        }
        self.admission.validate(&change, Some(&request), &mut call.warnings).await?;

        let bound_to = bound_object(call, &state, &key, &request["spec"]["boundObjectRef"])?;
        let now = Timestamp::now();
        let mut seconds = request["spec"]["expirationSeconds"].as_i64().unwrap_or_default();
        if let Some(most) = issuer.max_lifetime.map(|limit| limit.as_secs() as i64).filter(|most| *most < seconds) {
            call.warnings.push(format!("requested expiration of {seconds} seconds shortened to {most} seconds"));
            request.set(&["spec", "expirationSeconds"], most);
            seconds = most;
        }
        let end = now + SignedDuration::from_secs(seconds);
        let token =
            issuer.issue(&Grant { account, bound_to, audiences, issued: now.as_second(), expires: end.as_second() })?;
        request.set(&["metadata", "uid"], account.uid());
        request.set(&["metadata", "creationTimestamp"], format!("{now:.0}"));
        request["status"] = json!({"token": token, "expirationTimestamp": format!("{end:.0}")});
        Record::detached(&key, &request, 0)
    }

    /// Another cluster's service account is reported by its global name, so that it cannot pass for a local one.
    pub(crate) async fn token_review(&self, state: &Snapshot, cluster: &ClusterName, spec: &Value) -> Result<Value> {
        if spec["token"].text().is_empty() {
            return Err(Status::bad_request("token is required for TokenReview in authentication"));
        }
        let wanted =
            audiences(spec).map_err(|error| Status::invalid("authentication.k8s.io", "TokenReview", "", &[error]))?;
        Ok(match self.authenticator.bearer(state, Some(cluster), spec["token"].text().as_bytes(), &wanted).await? {
            Ok(Bearer { user, audiences }) => {
                json!({"authenticated": true, "user": as_seen_in(cluster, &user), "audiences": audiences})
            }
            Err(error) => json!({"user": {}, "error": error}),
        })
    }
}

fn audiences(spec: &Value) -> Result<Vec<String>, FieldError> {
    if spec["audiences"].to_string().len() > MAX_AUDIENCE_BYTES {
        return Err(FieldError::too_long("spec.audiences", MAX_AUDIENCE_BYTES as u64));
    }
    Ok(spec["audiences"].texts().map(String::from).collect())
}

fn bound_object<'a>(call: &Call, state: &'a Snapshot, account: &Key, reference: &Value) -> Result<Option<&'a Record>> {
    if reference.is_null() {
        return Ok(None);
    }
    let [version, kind, name, uid] = ["apiVersion", "kind", "name", "uid"].map(|field| reference[field].text());
    let resource = match kind {
        _ if version.contains('/') => None,
        "Secret" => Some(SECRETS.clone()),
        "Pod" => bound_built_in(state, state.open(&account.cluster)?, &PODS),
        _ => None,
    };
    let Some(resource) = resource else {
        let kind = warren_meta::wording::group_version_kind(version, kind);
        return Err(Status::bad_request(format_args!("cannot bind token to object of type {kind}")));
    };
    let mut object = state.find(&account.cluster, &resource, &account.namespace, name)?;
    // A provider must not learn of objects that it has no claim on.
    if let Some(found) = object.filter(|_| call.api.is_claimed)
        && !call.permit.view.shows(state, &call.api, Verb::Get, found)?
    {
        object = None;
    }
    let object = object.ok_or_else(|| Status::not_found(&Resource::from_text(resource.qualified()), name))?;
    if kind == "Pod" && object.value()["spec"]["serviceAccountName"].as_str().unwrap_or("default") != account.name {
        let why = "to pod running with different serviceaccount name.";
        return Err(Status::bad_request(format_args!("cannot bind token for serviceaccount {:?} {why}", account.name)));
    }
    if !["", object.uid()].contains(&uid) {
        let why = format!(
            "the UID in the bound object reference ({uid}) does not match the UID in record. \
             The object might have been deleted and then recreated"
        );
        return Err(Status::conflict(&Resource::new("", kind), name, why));
    }
    Ok(Some(object))
}
