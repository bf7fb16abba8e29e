//! `kcp bind apiexport`.

mod workloads;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use serde_json::{Value, json};
use warren_apis::kcp::{OLDER_CLAIMS_ANNOTATION, answer_claim, claim_key, older_claims};
use warren_meta::{Object, WorkspacePath, parse_duration};

pub use self::workloads::BindWorkloads;
use crate::api::{BINDINGS, EXPORTS, refusal};
use crate::claims;
use crate::export::reference;
use crate::manifests::qualified;
use crate::print::plain;
use crate::session::{Connection, WorkspaceFlag};

/// A resource and its group.
type Claim = (String, String);

#[derive(Debug, Args)]
pub struct BindExport {
    /// The export's workspace and name, such as `root:provider:widgets`
    #[arg(value_name = "PATH:EXPORT", value_parser = reference)]
    export: (WorkspacePath, String),
    /// The APIBinding's name [default: the export's]
    #[arg(long)]
    name: Option<String>,
    /// How long to wait until it is bound
    #[arg(long, default_value = "30s", value_parser = parse_duration)]
    timeout: Duration,
    /// Claims to accept, such as `secrets.core`
    #[arg(long, value_name = "RESOURCE.GROUP", value_delimiter = ',', value_parser = claim)]
    accept_permission_claim: Vec<Claim>,
    /// Claims to reject
    #[arg(long, value_name = "RESOURCE.GROUP", value_delimiter = ',', value_parser = claim)]
    reject_permission_claim: Vec<Claim>,
    /// Accept every claim of the export
    #[arg(long, conflicts_with_all = ["accept_permission_claim", "reject_permission_claim", "reject_all_permission_claims"])]
    accept_all_permission_claims: bool,
    /// Reject every claim of the export
    #[arg(long, conflicts_with_all = ["accept_permission_claim", "reject_permission_claim"])]
    reject_all_permission_claims: bool,
    #[command(flatten)]
    target: WorkspaceFlag,
    #[command(flatten)]
    connection: Connection,
}

impl BindExport {
    pub async fn run(self) -> Result<()> {
        let (accepted, rejected) = (&self.accept_permission_claim, &self.reject_permission_claim);
        if let Some((resource, _)) = accepted.iter().find(|claim| rejected.contains(claim)) {
            bail!("the claim for {resource} is both accepted and rejected");
        }
        let session = self.connection.clone().open()?;
        let workspace = session.locate(&self.target)?.path;
        let api = session.connect().await?;
        let (path, export_name) = &self.export;

        let all = self.accept_all_permission_claims || self.reject_all_permission_claims;
        let mut binding = binding_to(self.name.as_ref().unwrap_or(export_name), path.as_str(), export_name);
        let mut answers_later = false;
        if all || !accepted.is_empty() || !rejected.is_empty() {
            let found = api.get(path, &format!("{EXPORTS}/{export_name}")).await;
            // The right to bind an export does not include the right to read it. The binding's status has its claims.
            answers_later = !all && refusal(&found).is_some();
            if !answers_later {
                let export = found.with_context(|| format!("failed to get APIExport {export_name:?}"))?;
                binding["spec"]["permissionClaims"] = self.answers(export["spec"]["permissionClaims"].items())?.into();
                copy_resource_selectors(&export, &mut binding);
            }
        }

        api.create(&workspace, BINDINGS, &binding).await.context("failed to create APIBinding")?;
        let name = binding.name();
        say!("apibinding {name} created. Waiting to successfully bind ...")?;
        let bound = api.await_phase(&workspace, &format!("{BINDINGS}/{name}"), "Bound", self.timeout).await;
        let unanswered = if answers_later { ", and its claims are left for `kubectl kcp claims`" } else { "" };
        bound.with_context(|| format!("could not bind {name}{unanswered}"))?;
        if answers_later {
            let answered = claims::edit_binding(&api, &workspace, name, |binding| self.answer_unseen(binding)).await;
            answered.with_context(|| format!("{name} is bound{unanswered}"))?;
        }
        Ok(say!("{name} created and bound.")?)
    }

    /// Answers the claims of an export that the user could not look at beforehand.
    fn answer_unseen(&self, binding: &mut Value) -> Result<()> {
        let answers = self.answers(binding["status"]["exportPermissionClaims"].items())?;
        let grants_all = |answer: &&Value| answer["state"] == "Accepted" && claims::has_every_verb(answer);
        if let Some(answer) = answers.iter().find(grants_all) {
            bail!("the export, which you cannot read, claims every verb on {}", plain(&claims::resource_of(answer)));
        }
        binding.set(&["spec", "permissionClaims"], answers);
        Ok(())
    }

    /// An answer to a claim that the export does not make is an error, since it would hold for any later one.
    fn answers(&self, claimed: &[Value]) -> Result<Vec<Value>> {
        let mut answers = Vec::new();
        for (state, all, named) in [
            ("Accepted", self.accept_all_permission_claims, &self.accept_permission_claim),
            ("Rejected", self.reject_all_permission_claims, &self.reject_permission_claim),
        ] {
            let is = |claim: &Value, (resource, group): &Claim| {
                claim["resource"] == *resource && claim["group"].text() == group
            };
            if let Some((resource, group)) = named.iter().find(|name| !claimed.iter().any(|claim| is(claim, name))) {
                let known = Vec::from_iter(claimed.iter().map(claims::resource_of));
                bail!("the export does not claim {}; it claims {known:?}", qualified(resource, group));
            }
            let chosen = claimed.iter().filter(|claim| all || named.iter().any(|name| is(claim, name)));
            answers.extend(chosen.map(|claim| answer_claim(claim.clone(), state)));
        }
        Ok(answers)
    }
}

fn binding_to(name: &str, path: &str, export: &str) -> Value {
    json!({
        "apiVersion": "apis.kcp.io/v1alpha2",
        "kind": "APIBinding",
        "metadata": {"name": name},
        "spec": {"reference": {"export": {"path": path, "name": export}}},
    })
}

/// A claim that was written in v1alpha1 may select objects by name. In v1alpha2, that rides in an annotation.
fn copy_resource_selectors(export: &Value, binding: &mut Value) {
    let (selecting, answers) = (older_claims(&export["metadata"]), binding["spec"]["permissionClaims"].items());
    let is_answered = |claim: &&Value| answers.iter().any(|answer| claim_key(answer) == claim_key(claim));
    let copied = Vec::from_iter(selecting.items().iter().filter(is_answered).cloned());
    if !copied.is_empty() {
        binding.set_annotation(OLDER_CLAIMS_ANNOTATION, &Value::from(copied).to_string());
    }
}

fn claim(text: &str) -> Result<Claim> {
    let (resource, group) = text.split_once('.').context("expected resource.group, such as secrets.core")?;
    Ok((resource.into(), if group == "core" { "" } else { group }.into()))
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        bind: BindExport,
    }

    fn parse(flags: &str) -> Option<BindExport> {
        Line::try_parse_from(["bind"].into_iter().chain(flags.split(' '))).ok().map(|line| line.bind)
    }

    #[test]
    fn answers_repeat_what_the_export_claims() {
        let some = json!({"matchLabels": {"a": "b"}});
        let claimed = [
            json!({"resource": "gears", "group": "ex.io", "identityHash": "abc", "verbs": ["get"]}),
            json!({"resource": "secrets", "verbs": ["list"], "defaultSelector": some}),
        ];
        let answers = |flags| parse(flags).unwrap().answers(&claimed).map(Value::from);
        let gears = json!({
            "resource": "gears", "group": "ex.io", "identityHash": "abc", "verbs": ["get"],
            "selector": {"matchAll": true}, "state": "Accepted",
        });
        let secrets = |state| json!({"resource": "secrets", "verbs": ["list"], "selector": some, "state": state});
        assert_eq!(answers("root:x").unwrap(), json!([]));
        assert_eq!(answers("root:x --accept-all-permission-claims").unwrap(), json!([gears, secrets("Accepted")]));
        assert_eq!(
            answers("root:x --accept-permission-claim gears.ex.io --reject-permission-claim secrets.core").unwrap(),
            json!([gears, secrets("Rejected")])
        );
        assert!(answers("root:x --accept-permission-claim pods.core").is_err());
    }

    #[test]
    fn flags_are_checked() {
        assert_eq!(parse(":root:a:widgets.ex.io --timeout 1m30s").unwrap().timeout, Duration::from_secs(90));
        for bad in [
            "widgets",
            "root:a/b",
            "root:x --timeout=-1s",
            "root:x --accept-permission-claim secrets",
            "root:x --accept-all-permission-claims --reject-permission-claim secrets.core",
        ] {
            assert!(parse(bad).is_none(), "{bad}");
        }
    }
}
