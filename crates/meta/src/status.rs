//! The one error type of the API. It becomes a Kubernetes `Status` object in [`Status::to_json`].

use std::fmt::{self, Display};

use serde::Serialize;
use serde_json::{Value, json};

use crate::wording::aggregate;
use crate::{ClusterName, FieldError, Resource};

/// More causes than this are counted, not listed.
const MAX_CAUSES: usize = 200;

pub type Result<T, E = Status> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Status {
    pub code: u16,
    pub reason: &'static str,
    pub message: String,
    details: Option<Box<Details>>,
    /// Shown in place of `reason`, so that the server never acts on it.
    relayed_reason: Option<Box<str>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    group: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    kind: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    causes: Vec<Cause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_seconds: Option<u32>,
    #[serde(skip)]
    not_loaded: Option<ClusterName>,
    #[serde(skip)]
    continue_token: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Cause {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub field: String,
}

impl From<&FieldError> for Cause {
    fn from(error: &FieldError) -> Self {
        Self { reason: error.kind.reason().into(), message: error.message(), field: error.path.clone() }
    }
}

impl Status {
    pub fn new(code: u16, reason: &'static str, message: impl Display) -> Self {
        Self { code, reason, message: message.to_string(), details: None, relayed_reason: None }
    }

    /// A refusal by someone else, such as a webhook, whose reason may be any text.
    pub fn relayed(code: u16, reason: &str, message: impl Display) -> Self {
        Self { relayed_reason: Some(reason.into()), ..Self::new(code, "", message) }
    }

    /// Stops work that has reached a sleeping cluster. Whoever began that work loads the cluster and tries again.
    pub fn not_loaded(cluster: ClusterName) -> Self {
        let mut status = Self::unavailable("a workspace is being loaded").retry_after(1);
        status.details.get_or_insert_default().not_loaded = Some(cluster);
        status
    }

    pub fn not_loaded_cluster(&self) -> Option<&ClusterName> {
        self.details.as_ref()?.not_loaded.as_ref()
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(400, "BadRequest", message)
    }

    pub fn unauthorized() -> Self {
        Self::new(401, "Unauthorized", "Unauthorized")
    }

    pub fn forbidden(resource: &Resource, name: &str, why: impl Display) -> Self {
        let message = match (resource.qualified(), name) {
            ("", _) => format!("forbidden: {why}"),
            (resource, "") => format!("{resource} is forbidden: {why}"),
            (resource, name) => format!("{resource} {name:?} is forbidden: {why}"),
        };
        Self::new(403, "Forbidden", message).about(resource, name)
    }

    pub fn not_found(resource: &Resource, name: &str) -> Self {
        Self::new(404, "NotFound", format_args!("{} {name:?} not found", resource.qualified())).about(resource, name)
    }

    /// The URL names nothing that is served.
    pub fn no_route() -> Self {
        Self::new(404, "NotFound", "the server could not find the requested resource").naming("", "", "")
    }

    pub fn method_not_allowed(message: impl Display) -> Self {
        Self::new(405, "MethodNotAllowed", message)
    }

    /// The URL is served, but not with this method.
    pub fn wrong_method() -> Self {
        Self::method_not_allowed("the server does not allow this method on the requested resource").naming("", "", "")
    }

    pub fn already_exists(resource: &Resource, name: &str) -> Self {
        Self::new(409, "AlreadyExists", format_args!("{} {name:?} already exists", resource.qualified()))
            .about(resource, name)
    }

    pub fn conflict(resource: &Resource, name: &str, why: impl Display) -> Self {
        let message = format!("Operation cannot be fulfilled on {} {name:?}: {why}", resource.qualified());
        Self::new(409, "Conflict", message).about(resource, name)
    }

    pub fn expired(message: impl Display) -> Self {
        Self::new(410, "Expired", message)
    }

    /// Lets the client of a list that has expired go on from where it was.
    pub fn with_continue_token(mut self, token: String) -> Self {
        self.details.get_or_insert_default().continue_token = Some(token);
        self
    }

    pub fn too_large(message: impl Display) -> Self {
        Self::new(413, "RequestEntityTooLarge", format_args!("Request entity too large: {message}"))
    }

    pub fn unsupported_media_type(accepted: &[&str]) -> Self {
        let accepted = accepted.join(", ");
        let message =
            format!("the body of the request was in an unknown format - accepted media types include: {accepted}");
        Self::new(415, "UnsupportedMediaType", message)
    }

    pub fn invalid(group: &str, kind: &str, name: &str, errors: &[FieldError]) -> Self {
        let shown = &errors[..errors.len().min(MAX_CAUSES)];
        let mut lines: Vec<String> = Vec::new();
        for line in shown.iter().map(FieldError::to_string) {
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        if errors.len() > shown.len() {
            lines.push(format!("and {} more", errors.len() - shown.len()));
        }
        let list = aggregate(&lines);
        let dot = if group.is_empty() { "" } else { "." };
        Self::new(422, "Invalid", format_args!("{kind}{dot}{group} {name:?} is invalid: {list}"))
            .naming(group, kind, name)
            .with_causes(shown.iter().map(Cause::from))
    }

    pub fn too_many_requests(message: impl Display) -> Self {
        Self::new(429, "TooManyRequests", message).retry_after(1)
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(500, "InternalError", format_args!("Internal error occurred: {cause}"))
            .with_causes([Cause { message: cause.to_string(), ..Cause::default() }])
    }

    pub fn unavailable(message: impl Display) -> Self {
        Self::new(503, "ServiceUnavailable", message)
    }

    pub fn timeout(message: impl Display) -> Self {
        Self::new(504, "Timeout", format_args!("Timeout: {message}"))
    }

    pub fn about(self, resource: &Resource, name: &str) -> Self {
        self.naming(resource.group(), resource.plural(), name)
    }

    pub fn naming(mut self, group: &str, kind: &str, name: &str) -> Self {
        let details = self.details.get_or_insert_default();
        (details.group, details.kind, details.name) = (group.into(), kind.into(), name.into());
        self
    }

    pub fn with_causes(mut self, causes: impl IntoIterator<Item = Cause>) -> Self {
        self.details.get_or_insert_default().causes.extend(causes);
        self
    }

    pub fn retry_after(mut self, seconds: u32) -> Self {
        self.details.get_or_insert_default().retry_after_seconds = Some(seconds);
        self
    }

    pub fn causes(&self) -> &[Cause] {
        self.details.as_ref().map_or(&[], |details| &details.causes)
    }

    pub fn retry_after_seconds(&self) -> Option<u32> {
        self.details.as_ref()?.retry_after_seconds
    }

    pub fn to_json(&self) -> Value {
        let mut status = json!({
            "kind": "Status", "apiVersion": "v1", "metadata": {},
            "status": "Failure", "message": self.message, "code": self.code,
        });
        let reason = self.relayed_reason.as_deref().unwrap_or(self.reason);
        if !reason.is_empty() {
            status["reason"] = reason.into();
        }
        match self.details.as_deref() {
            Some(Details { continue_token: Some(token), .. }) => status["metadata"]["continue"] = token.as_str().into(),
            Some(details) => status["details"] = json!(details),
            None => {}
        }
        status
    }
}

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Status {}
