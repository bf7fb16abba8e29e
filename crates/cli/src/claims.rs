//! `kcp claims`.

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use serde_json::Value;
use warren_apis::kcp::{answer_claim, claim_key};
use warren_meta::{Object, WorkspacePath, names};

use crate::api::{Api, BINDINGS, refusal};
use crate::manifests::{is_name_of, qualified};
use crate::print::table;
use crate::session::{Connection, WorkspaceFlag};

/// Controllers write a binding's status meanwhile.
const ATTEMPTS: usize = 10;

#[derive(Debug, Args)]
pub struct Claims {
    #[command(subcommand)]
    command: ClaimsCommand,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, Subcommand)]
enum ClaimsCommand {
    /// Show claims and their answers
    #[command(subcommand)]
    Get(Get),
    /// Let the provider use a resource that it claims
    Accept(Choice),
    /// Refuse the provider a resource that it claims
    Reject(Choice),
}

#[derive(Debug, Subcommand)]
enum Get {
    /// Show the claims of one APIBinding, or of all
    #[command(visible_alias = "apibindings")]
    Apibinding {
        #[arg(value_parser = binding_name)]
        name: Option<String>,
        #[command(flatten)]
        target: WorkspaceFlag,
    },
}

#[derive(Debug, Args)]
struct Choice {
    /// The APIBinding's name
    #[arg(value_parser = binding_name)]
    binding: String,
    /// The claimed resource, such as `secrets` or `gateways.example.com`
    #[arg(long, value_name = "RESOURCE.GROUP", required_unless_present = "identity_hash")]
    resource: Option<String>,
    /// The identity hash in the claim
    #[arg(long, value_name = "HASH")]
    identity_hash: Option<String>,
    #[command(flatten)]
    target: WorkspaceFlag,
}

impl Claims {
    pub async fn run(self) -> Result<()> {
        let session = self.connection.open()?;
        let api = session.connect().await?;
        match self.command {
            ClaimsCommand::Get(Get::Apibinding { name, target }) => {
                show(&api, &session.locate(&target)?.path, name).await
            }
            ClaimsCommand::Accept(choice) => choice.run(&api, &session.locate(&choice.target)?.path, "Accepted").await,
            ClaimsCommand::Reject(choice) => choice.run(&api, &session.locate(&choice.target)?.path, "Rejected").await,
        }
    }
}

async fn show(api: &Api, workspace: &WorkspacePath, name: Option<String>) -> Result<()> {
    let bindings = match name {
        Some(name) => vec![api.get(workspace, &format!("{BINDINGS}/{name}")).await?],
        None => api.get(workspace, BINDINGS).await?["items"].items().to_vec(),
    };
    let mut rows = vec![["APIBINDING", "GROUP-RESOURCE", "VERBS", "STATUS"].map(String::from)];
    for binding in &bindings {
        for claim in all(binding) {
            let verbs = claim["verbs"].texts().collect::<Vec<_>>().join(",");
            let state = claim["state"].as_str().unwrap_or("Pending");
            rows.push([binding.name().into(), resource_of(claim), verbs, state.into()]);
        }
    }
    table(&rows)
}

/// Reads a binding, changes it and writes it back, and starts over if another was quicker.
pub async fn edit_binding<T>(
    api: &Api,
    workspace: &WorkspacePath,
    name: &str,
    edit: impl Fn(&mut Value) -> Result<T>,
) -> Result<T> {
    let (path, mut attempts) = (format!("{BINDINGS}/{name}"), 1..ATTEMPTS);
    loop {
        let mut binding = api.get(workspace, &path).await?;
        let outcome = edit(&mut binding)?;
        let written = api.replace(workspace, &path, &binding).await;
        if refusal(&written) != Some(409) || attempts.next().is_none() {
            return written.map(|_| outcome).with_context(|| format!("cannot update APIBinding {name:?}"));
        }
    }
}

impl Choice {
    async fn run(&self, api: &Api, workspace: &WorkspacePath, state: &str) -> Result<()> {
        let resource = edit_binding(api, workspace, &self.binding, |binding| self.apply(binding, state)).await?;
        Ok(say!("claim {resource:?} on APIBinding {:?} is {}", self.binding, state.to_lowercase())?)
    }

    /// Returns the claimed resource.
    fn apply(&self, binding: &mut Value, state: &str) -> Result<String> {
        let is_chosen = |claim: &&Value| {
            self.resource.as_deref().is_none_or(|typed| is_name_of(typed, &resource_of(claim)))
                && self.identity_hash.as_deref().is_none_or(|hash| claim["identityHash"].text() == hash)
        };
        let chosen = match all(binding).filter(is_chosen).collect::<Vec<_>>()[..] {
            [claim] => answer_claim(claim.clone(), state),
            [] => {
                let known: Vec<String> = all(binding).map(resource_of).collect();
                bail!("APIBinding {:?} has no such claim; it has {known:?}", self.binding)
            }
            _ => bail!("several claims of APIBinding {:?} match; pass --resource and --identity-hash", self.binding),
        };
        let (resource, mut answers) = (resource_of(&chosen), binding["spec"]["permissionClaims"].items().to_vec());
        match answers.iter_mut().find(|earlier| claim_key(earlier) == claim_key(&chosen)) {
            Some(earlier) if state == "Accepted" && earlier["state"] != state => {
                let mut asked = binding["status"]["exportPermissionClaims"].items().iter();
                let asked = asked.find(|asked| claim_key(asked) == claim_key(earlier));
                accept_rejected(earlier, asked.with_context(|| format!("the export does not claim {resource:?}"))?);
            }
            Some(earlier) => earlier["state"] = state.into(),
            None => answers.push(chosen),
        }
        binding.set(&["spec", "permissionClaims"], answers);
        Ok(resource)
    }
}

/// The answers of a binding, and then the export's claims that have none.
fn all(binding: &Value) -> impl Iterator<Item = &Value> {
    let answers = binding["spec"]["permissionClaims"].items();
    let asked = binding["status"]["exportPermissionClaims"].items().iter();
    answers.iter().chain(asked.filter(|claim| answers.iter().all(|answer| claim_key(answer) != claim_key(claim))))
}

/// A rejection of every verb or of all objects is no offer of them, so the claim's own take their place. What the
/// consumer had narrowed stays narrow.
fn accept_rejected(earlier: &mut Value, asked: &Value) {
    let mut wanted = answer_claim(asked.clone(), "Accepted");
    if has_every_verb(earlier) {
        earlier["verbs"] = wanted["verbs"].take();
    }
    if earlier["selector"]["matchAll"] == true {
        earlier["selector"] = wanted["selector"].take();
    }
    earlier["state"] = wanted["state"].take();
}

pub fn has_every_verb(claim: &Value) -> bool {
    claim["verbs"].texts().any(|verb| verb == "*")
}

pub fn resource_of(claim: &Value) -> String {
    qualified(claim["resource"].text(), claim["group"].text())
}

fn binding_name(text: &str) -> Result<String, String> {
    names::dns_subdomain(text).into_iter().next().map_or_else(|| Ok(text.into()), Err)
}
