//! The options of each verb, read from query parameters and checked as Kubernetes checks them.

use std::time::Duration;

use serde_json::{Value, json};
use warren_authz::Selectors;
use warren_meta::{FieldError, FieldSelector, LabelSelector, Object, Result, SmolStr, Status, Verb};

use crate::{Body, Propagation};

const MAX_MANAGER_BYTES: usize = 128;

/// Decoded query parameters. Of repeated ones the first counts.
type Query = [(String, String)];

fn parameter<'a>(query: &'a Query, name: &str) -> Option<&'a str> {
    query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
}

fn flag(query: &Query, name: &str) -> Option<bool> {
    parameter(query, name).map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
}

fn number(query: &Query, name: &str) -> Result<Option<i64>> {
    let parse =
        |text: &str| text.parse().map_err(|_| Status::bad_request(format_args!("{name} is not an integer: {text:?}")));
    parameter(query, name).map(parse).transpose()
}

fn refuse_if_any(kind: &str, errors: &[FieldError]) -> Result<()> {
    if errors.is_empty() { Ok(()) } else { Err(Status::invalid("meta.k8s.io", kind, "", errors)) }
}

fn dry_run_values(query: &Query) -> Vec<&str> {
    query.iter().filter(|(key, _)| key == "dryRun").map(|(_, value)| value.as_str()).collect()
}

#[derive(Debug, Default)]
pub struct ListOptions {
    pub labels: LabelSelector,
    pub fields: FieldSelector,
    pub watch: bool,
    pub(crate) version: Option<u64>,
    /// Whether the list must be at `version` itself.
    pub(crate) exact: bool,
    pub(crate) limit: Option<usize>,
    pub(crate) continue_token: Option<String>,
    pub(crate) bookmarks: bool,
    pub(crate) initial_events: Option<bool>,
    pub(crate) timeout: Option<Duration>,
}

impl ListOptions {
    /// Whether the request is a watch, which authorization needs to know before the options are checked.
    pub fn asks_to_watch(query: &Query) -> bool {
        flag(query, "watch") == Some(true)
    }

    /// The one name that the field selector asks for, for which the request is then authorized.
    pub fn selected_name(query: &Query) -> Option<SmolStr> {
        let fields = FieldSelector::parse(parameter(query, "fieldSelector")?).ok()?;
        fields.exactly("metadata.name").map(SmolStr::from)
    }

    /// The text of the selectors that [`ListOptions::from_query`] will read, for authorization.
    pub fn selectors(query: &Query) -> Option<Box<Selectors>> {
        let [fields, labels] = ["fieldSelector", "labelSelector"].map(|name| parameter(query, name));
        fields.or(labels)?;
        let [fields, labels] = [fields, labels].map(|text| text.unwrap_or_default().into());
        Some(Box::new(Selectors { fields, labels }))
    }

    /// The `resourceVersion` parameter, which is all that a get takes.
    pub fn version(query: &Query) -> Result<Option<u64>> {
        let text = parameter(query, "resourceVersion").filter(|text| !text.is_empty());
        let parse = |text: &str| {
            text.parse().map_err(|_| Status::bad_request(format_args!("invalid resource version: {text:?}")))
        };
        text.map(parse).transpose()
    }

    pub fn from_query(query: &Query, watch: bool) -> Result<Self> {
        let text = |name| parameter(query, name).unwrap_or_default();
        let positive = |name| Ok::<_, Status>(number(query, name)?.filter(|number| *number > 0));
        let mut options = Self {
            labels: LabelSelector::parse(text("labelSelector"))?,
            fields: FieldSelector::parse(text("fieldSelector"))?,
            watch,
            version: Self::version(query)?,
            exact: false,
            limit: positive("limit")?.map(|limit| limit as usize),
            continue_token: Some(text("continue")).filter(|token| !token.is_empty()).map(String::from),
            bookmarks: flag(query, "allowWatchBookmarks") == Some(true),
            initial_events: flag(query, "sendInitialEvents"),
            timeout: positive("timeoutSeconds")?.map(|seconds| Duration::from_secs(seconds as u64)),
        };
        let matching = text("resourceVersionMatch");
        refuse_if_any("ListOptions", &options.check(matching))?;
        let names_version = options.version.is_some_and(|version| version > 0);
        if names_version && options.continue_token.is_some() && !watch {
            return Err(Status::bad_request("specifying resource version is not allowed when using continue"));
        }
        options.exact = matching == "Exact" || (matching.is_empty() && names_version && options.limit.is_some());
        Ok(options)
    }

    fn check(&self, matching: &str) -> Vec<FieldError> {
        const MATCH: &str = "resourceVersionMatch";
        let has_match = !matching.is_empty();
        let continues = self.continue_token.is_some();
        let forbid = |wrong: bool, path, why: &str| wrong.then(|| FieldError::forbidden(path, why));
        let unsupported = |supported: &[&str]| {
            (has_match && !supported.contains(&matching)).then(|| FieldError::not_supported(MATCH, matching, supported))
        };
        let with_continue =
            forbid(has_match && continues, MATCH, "resourceVersionMatch is forbidden when continue is provided");
        let errors = if self.watch {
            vec![
                forbid(
                    self.initial_events.is_some() && matching != "NotOlderThan",
                    MATCH,
                    "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan",
                ),
                forbid(
                    has_match && self.initial_events.is_none(),
                    MATCH,
                    "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided",
                ),
                unsupported(&["NotOlderThan"]),
                with_continue,
            ]
        } else {
            vec![
                forbid(
                    has_match && self.version.is_none(),
                    MATCH,
                    "resourceVersionMatch is forbidden unless resourceVersion is provided",
                ),
                with_continue,
                unsupported(&["Exact", "NotOlderThan", ""]),
                forbid(
                    matching == "Exact" && self.version == Some(0),
                    MATCH,
                    "resourceVersionMatch \"exact\" is forbidden for resourceVersion \"0\"",
                ),
                forbid(self.initial_events.is_some(), "sendInitialEvents", "sendInitialEvents is forbidden for list"),
            ]
        };
        errors.into_iter().flatten().collect()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FieldValidation {
    Ignore,
    Warn,
    Strict,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PatchKind {
    Json,
    Merge,
    Strategic,
    Apply,
}

#[derive(Debug)]
pub struct WriteOptions {
    /// It is `None` where the body is a whole object.
    pub(crate) patch: Option<PatchKind>,
    pub(crate) dry_run: bool,
    pub(crate) manager: String,
    pub(crate) validation: FieldValidation,
    pub(crate) force: bool,
    /// Whether a SubjectAccessReview is to skip the check of access to the workspace. Only masters get that.
    pub is_deep_review: bool,
    /// `fieldManager` and `fieldValidation` as they were sent.
    sent: [String; 2],
}

impl WriteOptions {
    pub fn from_query(query: &Query, verb: Verb, patch: Option<PatchKind>, user_agent: &str) -> Result<Self> {
        let [manager, validation] =
            ["fieldManager", "fieldValidation"].map(|name| parameter(query, name).unwrap_or_default());
        let dry_run = dry_run_values(query);
        let force = flag(query, "force");
        let mut errors = Vec::new();
        match patch {
            Some(PatchKind::Apply) if manager.is_empty() => {
                errors.push(FieldError::required("fieldManager", "is required for apply patch"));
            }
            Some(PatchKind::Apply) | None => {}
            Some(_) => {
                errors.extend(force.map(|_| FieldError::forbidden("force", "may not be specified for non-apply patch")))
            }
        }
        if manager.len() > MAX_MANAGER_BYTES {
            errors.push(FieldError::too_long("fieldManager", MAX_MANAGER_BYTES as u64));
        } else if let Some((at, bad)) = manager.char_indices().find(|(_, character)| character.is_control()) {
            let why = format!("invalid character U+{:04X} (at position {at})", u32::from(bad));
            errors.push(FieldError::invalid("fieldManager", manager, why));
        }
        if dry_run.iter().any(|value| *value != "All") {
            errors.push(FieldError::not_supported("dryRun", dry_run.clone(), &["All"]));
        }
        let sent = [manager.into(), validation.into()];
        let validation = match validation {
            "Ignore" => FieldValidation::Ignore,
            "Strict" => FieldValidation::Strict,
            "" | "Warn" => FieldValidation::Warn,
            other => {
                errors.push(FieldError::not_supported("fieldValidation", other, &["", "Ignore", "Strict", "Warn"]));
                FieldValidation::Warn
            }
        };
        let kind = match verb {
            Verb::Create => "CreateOptions",
            Verb::Patch => "PatchOptions",
            _ => "UpdateOptions",
        };
        refuse_if_any(kind, &errors)?;
        let manager = if manager.is_empty() { manager_of(user_agent) } else { manager.into() };
        Ok(Self {
            patch,
            dry_run: !dry_run.is_empty(),
            manager,
            validation,
            force: force == Some(true),
            is_deep_review: false,
            sent,
        })
    }

    /// The options as admission webhooks and policies see them.
    pub(crate) fn to_json(&self, creates: bool) -> Value {
        let mut options =
            json!({"apiVersion": "meta.k8s.io/v1", "kind": if creates { "CreateOptions" } else { "UpdateOptions" }});
        if self.dry_run {
            options["dryRun"] = json!(["All"]);
        }
        for (name, value) in
            ["fieldManager", "fieldValidation"].iter().zip(&self.sent).filter(|(_, value)| !value.is_empty())
        {
            options[name] = value.as_str().into();
        }
        options
    }
}

fn manager_of(user_agent: &str) -> String {
    let mut program: String =
        user_agent.chars().take_while(|next| *next != '/').filter(|next| !next.is_control()).collect();
    program.truncate(program.floor_char_boundary(MAX_MANAGER_BYTES));
    program
}

/// The normalized DeleteOptions object.
#[derive(Debug)]
pub struct DeleteOptions(pub(crate) Value);

impl DeleteOptions {
    /// The query counts only if there is no body.
    pub fn new(query: &Query, mut body: Body) -> Result<Self> {
        let kind = warren_apis::delete_options();
        let mut options = if body.size() == 0 {
            json!({
                "dryRun": dry_run_values(query),
                "gracePeriodSeconds": number(query, "gracePeriodSeconds")?,
                "orphanDependents": flag(query, "orphanDependents"),
                "propagationPolicy": parameter(query, "propagationPolicy"),
                "preconditions": {"uid": parameter(query, "uid"), "resourceVersion": parameter(query, "resourceVersion")},
            })
        } else {
            body.parse(kind).map_err(|error| error.into_status(Status::bad_request))?.value
        };
        if !options.is_object() || !["", "DeleteOptions"].contains(&options["kind"].text()) {
            return Err(Status::bad_request("the body of a delete must be a DeleteOptions"));
        }
        kind.normalize(&mut options).map_err(Status::bad_request)?;
        options["apiVersion"] = "meta.k8s.io/v1".into();
        options["kind"] = "DeleteOptions".into();
        if options["preconditions"] == json!({}) {
            options.unset(&["preconditions"]);
        }
        refuse_if_any("DeleteOptions", &kind.validate(&options, None, None, &mut Vec::new()))?;
        Ok(Self(options))
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        !self.0["dryRun"].items().is_empty()
    }

    /// The old way to ask for the dependents' deletion, for which a pending delete is answered as such.
    pub fn cascades_explicitly(&self) -> bool {
        self.0["orphanDependents"] == false
    }

    pub(crate) fn propagation(&self) -> Option<Propagation> {
        match (self.0["orphanDependents"].as_bool(), self.0["propagationPolicy"].text()) {
            (Some(true), _) | (_, "Orphan") => Some(Propagation::Orphan),
            (Some(false), _) | (_, "Background") => Some(Propagation::Background),
            (_, "Foreground") => Some(Propagation::Foreground),
            _ => None,
        }
    }
}
