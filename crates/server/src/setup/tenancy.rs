//! The flags that say what root starts with, and what a workspace may hold.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{ArgAction, Args};
use serde::Deserialize;
use warren_controllers::RootContent;
use warren_meta::{names, yaml};
use warren_serving::load;

const BATTERIES: [&str; 4] = ["workspace-types", "admin", "user", "metrics-viewer"];
const DEFAULT_BATTERIES: [&str; 2] = ["workspace-types", "admin"];

#[derive(Debug, Args)]
#[command(next_help_heading = "Workspaces")]
pub(super) struct TenancyFlags {
    /// Of workspace-types, admin, user and metrics-viewer: a list, or changes to the default such as +user,-admin
    /// [default: workspace-types,admin]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', allow_hyphen_values = true)]
    batteries_included: Option<Vec<String>>,
    /// Give a user a workspace of its own when it asks for ~
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set, num_args = 0..=1)]
    #[arg(require_equals = true, default_missing_value = "true")]
    pub enable_home_workspaces: bool,
    /// The groups whose members get a home workspace
    #[arg(long, value_name = "GROUP,...", value_delimiter = ',', default_value = "system:authenticated")]
    home_workspaces_home_creator_groups: Vec<String>,
    /// YAML with identities: [{export, identity}], the keys of root's exports at the first start
    #[arg(long, value_name = "FILE")]
    root_identities_file: Option<PathBuf>,
    /// The most objects that a workspace may hold, events aside; 0 is no limit
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    pub logical_cluster_total_object_limit: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Identities {
    identities: Vec<Identity>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Identity {
    export: String,
    identity: String,
}

impl TenancyFlags {
    pub fn batteries(&self) -> Result<BTreeSet<&'static str>> {
        let Some(listed) = &self.batteries_included else { return Ok(DEFAULT_BATTERIES.into()) };
        let listed: Vec<&str> = listed.iter().map(String::as_str).filter(|item| !item.is_empty()).collect();
        let changes = listed.iter().filter(|item| item.starts_with(['+', '-'])).count();
        ensure!(
            changes == 0 || changes == listed.len(),
            "--batteries-included: either every item starts with + or -, or none"
        );
        let mut batteries: BTreeSet<_> = if changes > 0 { DEFAULT_BATTERIES.into() } else { BTreeSet::new() };
        for item in listed {
            let Some(name) = BATTERIES.into_iter().find(|name| *name == item.trim_start_matches(['+', '-'])) else {
                bail!("--batteries-included: {item:?} is not one of {}", BATTERIES.join(", "));
            };
            let _ = if item.starts_with('-') { batteries.remove(name) } else { batteries.insert(name) };
        }
        ensure!(batteries.contains("admin") || !batteries.contains("user"), "--batteries-included: user needs admin");
        Ok(batteries)
    }

    pub fn root_content(&self) -> Result<RootContent> {
        let identities = match &self.root_identities_file {
            Some(path) => load("--root-identities-file", path, parse_identities)?,
            None => Vec::new(),
        };
        let batteries = self.batteries()?;
        Ok(RootContent {
            workspace_types: batteries.contains("workspace-types"),
            metrics_viewer: batteries.contains("metrics-viewer"),
            home_creator_groups: self
                .home_workspaces_home_creator_groups
                .iter()
                .filter(|group| !group.is_empty())
                .cloned()
                .collect(),
            identities,
        })
    }
}

fn parse_identities(text: &str) -> Result<Vec<(String, String)>> {
    let file: Identities = yaml::parse_as(text.as_bytes())?;
    let mut identities = Vec::<(String, String)>::new();
    for (at, Identity { export, identity }) in file.identities.into_iter().enumerate() {
        let is_new = !identities.iter().any(|(known, _)| *known == export);
        ensure!(
            is_new && names::dns_subdomain(&export).is_empty(),
            "identities[{at}].export must be an export's name, listed once"
        );
        ensure!(!identity.is_empty(), "identities[{at}].identity may not be empty");
        identities.push((export, identity));
    }
    Ok(identities)
}
