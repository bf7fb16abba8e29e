//! `why`: an access review that asks the server to show its steps.

use std::fmt::{self, Display};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::{Value, json};
use warren_meta::{ClusterName, Object, User};

use crate::api::refusal;
use crate::discovery::{Discovered, discover};
use crate::manifests::qualified;
use crate::print::{plain, table};
use crate::session::{Connection, WorkspaceFlag};

const EXPLAIN: &str = "warren.io/explain";
const EXPLANATION: &str = "warren.io/explanation";
const EXPORTS: &str = "warren.io/explanation-of-exports";

#[derive(Debug, Args)]
pub struct Why {
    /// Such as `get`, `list`, `bind` or `use`
    verb: String,
    /// A resource as kubectl takes it, such as `secrets/login`, or a URL such as `/metrics`
    #[arg(value_name = "RESOURCE[/NAME]")]
    resource: String,
    /// The user to ask about, which needs the right to create SubjectAccessReviews [default: you]
    #[arg(long = "as", value_name = "USER")]
    subject: Option<String>,
    /// A group of that user; may be repeated
    #[arg(long, value_name = "GROUP", requires = "subject")]
    as_group: Vec<String>,
    /// The namespace [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Ask about all namespaces at once
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Such as `status`
    #[arg(long)]
    subresource: Option<String>,
    #[command(flatten)]
    target: WorkspaceFlag,
    #[command(flatten)]
    connection: Connection,
}

/// The answer was no. It has been printed.
#[derive(Debug)]
pub struct Denied;

impl Display for Denied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("denied")
    }
}

impl std::error::Error for Denied {}

impl Why {
    pub async fn run(self) -> Result<()> {
        let session = self.connection.clone().open()?;
        // A virtual workspace's URL may end like a workspace's, but means another question.
        let is_virtual = session.server().contains("/services/") && self.target.workspace.is_none();
        let (prefix, place) = if is_virtual {
            (session.prefix().to_owned(), format!(" at {}", session.server()))
        } else if session.prefix().is_empty() && self.target.workspace.is_none() {
            Default::default()
        } else {
            let path = session.locate(&self.target)?.path;
            (format!("/clusters/{path}"), format!(" in {path}"))
        };
        let api = session.connect().await?;

        let (mut spec, deed) = if self.resource.starts_with('/') {
            ensure!(self.subresource.is_none() && self.namespace.is_none(), "a URL has no subresource or namespace");
            (json!({"nonResourceAttributes": {"verb": self.verb, "path": self.resource}}), self.resource.clone())
        } else {
            let own = session.context.body["namespace"].as_str().filter(|own| !own.is_empty()).unwrap_or("default");
            let attributes = self.attributes(&discover(&api, &prefix).await?, own, &place);
            let deed = describe(&attributes);
            (json!({"resourceAttributes": attributes}), deed)
        };

        let kind = if let Some(user) = &self.subject {
            spec["user"] = user.as_str().into();
            spec["groups"] = groups(user, &self.as_group).into();
            "SubjectAccessReview"
        } else {
            "SelfSubjectAccessReview"
        };
        let mut review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": kind, "spec": spec});
        review.set_annotation(EXPLAIN, "true");
        let path = match is_virtual {
            true => format!("{prefix}/explain"),
            false => format!("{prefix}/apis/authorization.k8s.io/v1/{}s", kind.to_lowercase()),
        };
        let mut answer = api.post(&path, &review).await;
        // kcp and Kubernetes demand that a review has no metadata.
        if refusal(&answer) == Some(422) {
            review.remove_annotation(EXPLAIN);
            answer = api.post(&path, &review).await;
        }
        let answer = answer.with_context(|| format!("cannot create a {kind}"))?;

        let through_export = explain(&answer)?;
        let is_direct = answer["status"]["allowed"] == true;
        let who = self.subject.as_deref().unwrap_or("you");
        if is_direct || through_export {
            let way = if is_direct { "" } else { ", but only through an export's virtual workspace" };
            say!("Allowed: {who} may {} {deed}{place}{way}.", self.verb)?;
            return Ok(());
        }
        say!("Denied: {who} may not {} {deed}{place}.", self.verb)?;
        Err(Denied.into())
    }

    /// A review's `resourceAttributes`. `place` is how a message names the workspace.
    fn attributes(&self, served: &[Discovered], own_namespace: &str, place: &str) -> Value {
        let (typed, name) = self.resource.split_once('/').unwrap_or((&self.resource, ""));
        let found = served.iter().find(|found| found.answers_to(typed));
        let (plural, group, namespaced) = match found {
            Some(found) => (found.plural(), found.group.as_str(), found.entry["namespaced"] == true),
            None => {
                // RBAC also names what is not served, such as `users` and `*`.
                if typed != "*" {
                    eprintln!("Warning: there is no resource {typed:?}{place}");
                }
                let (plural, group) = typed.split_once('.').unwrap_or((typed, ""));
                (plural, group, self.namespace.is_some())
            }
        };
        let namespace = match (plural, group) {
            // A request for a namespace counts as one inside it.
            ("namespaces", "") => name,
            _ if namespaced && !self.all_namespaces => self.namespace.as_deref().unwrap_or(own_namespace),
            _ => "",
        };
        json!({
            "verb": self.verb, "group": group, "resource": plural, "name": name, "namespace": namespace,
            "version": found.map_or("", |found| &found.version),
            "subresource": self.subresource.as_deref().unwrap_or_default(),
        })
    }
}

/// With those that authentication would add.
fn groups(user: &str, named: &[String]) -> Vec<String> {
    let plain = User::authenticated(user, "", named);
    let usual = match plain.account() {
        Some((namespace, name)) => User::service_account(&ClusterName::ROOT, namespace, name, ""),
        None if user == User::ANONYMOUS => User::anonymous(),
        None => plain,
    };
    named.iter().cloned().chain(usual.groups.into_iter().filter(|group| !named.contains(group))).collect()
}

fn describe(attributes: &Value) -> String {
    let mut text = qualified(attributes["resource"].text(), attributes["group"].text());
    for (field, before) in [("subresource", "/"), ("name", " "), ("namespace", " in namespace ")] {
        if !attributes[field].text().is_empty() {
            text.extend([before, attributes[field].text()]);
        }
    }
    text
}

/// Prints the steps. Returns whether some export lets the user in through its virtual workspace.
fn explain(answer: &Value) -> Result<bool> {
    let Some(explanation) = answer.annotation(EXPLANATION) else {
        say!("This server does not explain its decisions.")?;
        for said in ["reason", "evaluationError"].map(|field| answer["status"][field].text()) {
            if !said.is_empty() {
                say!("It says: {}", plain(said))?;
            }
        }
        return Ok(false);
    };
    let parse = |text| serde_json::from_str::<Vec<Value>>(text).context("the server's explanation is malformed");
    let steps = parse(explanation)?;
    let exports = parse(answer.annotation(EXPORTS).unwrap_or("[]"))?;
    let row = |step: &Value| {
        [if step["passed"] == true { "pass" } else { "FAIL" }, step["step"].text(), step["detail"].text()]
            .map(String::from)
    };
    table(&steps.iter().chain(&exports).map(row).collect::<Vec<_>>())?;
    Ok(exports.iter().any(|export| export["passed"] == true))
}

#[test]
fn a_user_gets_the_groups_that_logging_in_gives() {
    assert_eq!(groups("ann", &["dev".into()]), ["dev", "system:authenticated"]);
    assert_eq!(groups("system:anonymous", &[]), ["system:unauthenticated"]);
    assert_eq!(
        groups("system:serviceaccount:app:robot", &["system:authenticated".into()]),
        ["system:authenticated", "system:serviceaccounts", "system:serviceaccounts:app"]
    );
}
