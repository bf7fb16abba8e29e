//! The requests that a kind answers, in terms that fit both versions of OpenAPI.

use serde_json::{Value, json};
use warren_apis::{Kind, Subresource};

use super::schemas::{Names, gvk, meta};

pub(super) const ANSWER_TYPES: &[&str] = &["application/json", "application/yaml"];
/// Most custom kinds take all but the last.
const PATCH_TYPES: &[&str] = &[
    "application/apply-patch+yaml",
    "application/json-patch+json",
    "application/merge-patch+json",
    "application/strategic-merge-patch+json",
];

pub(super) struct Parameter {
    name: &'static str,
    place: &'static str,
    pub ty: &'static str,
    description: &'static str,
}

impl Parameter {
    pub fn without_type(&self) -> Value {
        let mut written = json!({"name": self.name, "in": self.place, "description": self.description});
        if self.place == "path" {
            written["required"] = true.into();
        }
        written
    }
}

const fn query(name: &'static str, ty: &'static str, description: &'static str) -> Parameter {
    Parameter { name, place: "query", ty, description }
}

static IN_PATH: [Parameter; 2] = [
    Parameter { name: "name", place: "path", ty: "string", description: "The object's name." },
    Parameter { name: "namespace", place: "path", ty: "string", description: "The namespace." },
];
const DRY_RUN: &[Parameter] = &[query("dryRun", "string", "All: check the request, and store nothing.")];
const WRITE: &[Parameter] = &[
    query("fieldManager", "string", "Who comes to own the fields written."),
    query("fieldValidation", "string", "What an unknown or repeated field causes: Ignore, Warn or Strict."),
];
const FORCE: &[Parameter] = &[query("force", "boolean", "Lets an apply take fields from other managers.")];
const DELETE: &[Parameter] = &[
    query("gracePeriodSeconds", "integer", "The time to allow before the object goes."),
    query("propagationPolicy", "string", "What happens to dependents: Background, Foreground or Orphan."),
];
const SELECT: &[Parameter] = &[
    query("fieldSelector", "string", "Only objects with these field values."),
    query("labelSelector", "string", "Only objects with these labels."),
];
const LIST: &[Parameter] = &[
    query("allowWatchBookmarks", "boolean", "Asks a watch for BOOKMARK events."),
    query("continue", "string", "The token from the page before."),
    query("limit", "integer", "The most objects in one page."),
    query("resourceVersion", "string", "The version to list at, or to watch from."),
    query("resourceVersionMatch", "string", "Exact or NotOlderThan."),
    query("sendInitialEvents", "boolean", "Starts a watch with the present objects, then a bookmark."),
    query("timeoutSeconds", "integer", "When to end the request."),
    query("watch", "boolean", "Streams changes."),
];

pub(super) struct Operation {
    pub path: String,
    pub method: &'static str,
    pub action: &'static str,
    pub id: String,
    pub tag: String,
    pub description: String,
    pub gvk: Value,
    pub query: &'static [&'static [Parameter]],
    pub body: Option<Body>,
    /// The name of a schema.
    pub answer: String,
    pub successes: &'static [(&'static str, &'static str)],
}

pub(super) struct Body {
    pub types: &'static [&'static str],
    pub schema: String,
    pub required: bool,
}

impl Operation {
    pub fn path_parameters(&self) -> impl Iterator<Item = &'static Parameter> {
        IN_PATH.iter().filter(|parameter| self.path.contains(&format!("{{{}}}", parameter.name)))
    }
}

pub(super) fn of(kind: &Kind, names: &Names) -> Vec<Operation> {
    let own = kind.verbs.iter().filter_map(|verb| operation(kind, names, verb, None, kind.namespaced));
    let everywhere =
        (kind.namespaced && kind.verbs.contains(&"list")).then(|| operation(kind, names, "list", None, false));
    let below = kind.subresources.iter().filter(|subresource| !subresource.is_stream()).flat_map(|subresource| {
        subresource.verbs().iter().filter_map(|verb| operation(kind, names, verb, Some(*subresource), kind.namespaced))
    });
    own.chain(everywhere.flatten()).chain(below).collect()
}

/// `None` for a watch, which is a list with a parameter.
fn operation(
    kind: &Kind,
    names: &Names,
    verb: &str,
    subresource: Option<Subresource>,
    in_namespace: bool,
) -> Option<Operation> {
    let payload = subresource.and_then(Subresource::body).map_or(kind, |body| body);
    let object = || Some(Body { types: &["*/*"], schema: names.of(payload), required: true });
    let options = || Some(Body { types: &["*/*"], schema: meta("DeleteOptions"), required: false });
    let patch_types = if kind.takes_strategic_merge() { PATCH_TYPES } else { &PATCH_TYPES[..3] };
    let patch = || Some(Body { types: patch_types, schema: meta("Patch"), required: true });
    let (method, action, word, query, body): (_, _, _, &[&[Parameter]], _) = match verb {
        "get" => ("get", "get", "read", &[], None),
        "list" => ("get", "list", "list", &[SELECT, LIST], None),
        "create" => ("post", "post", "create", &[DRY_RUN, WRITE], object()),
        "update" => ("put", "put", "replace", &[DRY_RUN, WRITE], object()),
        "patch" => ("patch", "patch", "patch", &[DRY_RUN, WRITE, FORCE], patch()),
        "delete" => ("delete", "delete", "delete", &[DRY_RUN, DELETE], options()),
        "deletecollection" => ("delete", "deletecollection", "delete", &[DRY_RUN, DELETE, SELECT], options()),
        _ => return None,
    };
    let named = subresource.is_some() || matches!(verb, "get" | "update" | "patch" | "delete");
    let when = |wanted: bool, text: &'static str| if wanted { text } else { "" };
    let below = subresource.map_or("", Subresource::as_str);
    let path = [
        if kind.group.is_empty() { "/api/" } else { "/apis/" },
        &kind.api_version,
        when(in_namespace, "/namespaces/{namespace}"),
        "/",
        &kind.plural,
        when(named, "/{name}"),
        when(subresource.is_some(), "/"),
        below,
    ];
    let group = if kind.group.is_empty() { "core" } else { kind.group.trim_end_matches(".k8s.io") };
    let id = [
        word,
        &capitalized(group),
        &capitalized(&kind.version),
        when(verb == "deletecollection", "Collection"),
        when(in_namespace, "Namespaced"),
        &kind.kind,
        &capitalized(below),
        when(kind.namespaced && !in_namespace, "ForAllNamespaces"),
    ];
    Some(Operation {
        path: path.concat(),
        method,
        action,
        id: id.concat(),
        tag: format!("{group}_{}", kind.version),
        description: [verb, " ", &kind.plural, when(subresource.is_some(), "/"), below].concat(),
        gvk: gvk(payload, &payload.kind),
        query,
        body,
        answer: match verb {
            "list" | "deletecollection" => names.of_list(kind),
            "delete" if !kind.returns_deleted => meta("Status"),
            _ => names.of(payload),
        },
        successes: match method {
            "post" => &[("201", "Created")],
            "put" | "patch" => &[("200", "OK"), ("201", "Created")],
            _ => &[("200", "OK")],
        },
    })
}

/// `cert-manager.io` gives `CertManagerIo`.
fn capitalized(name: &str) -> String {
    let word = |word: &str| word.split_at_checked(1).map(|(first, rest)| first.to_uppercase() + rest);
    name.split(['.', '-']).filter_map(word).collect()
}
