//! `--feature-gates`. kcp's own gates work; those of Kubernetes warn.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

const FLAG: &str = "feature-gates";

#[derive(Debug, Default)]
pub struct Gates {
    pub workspace_mounts: bool,
    pub cache_apis: bool,
    pub workspace_authentication: bool,
    pub logical_cluster_migration: bool,
    pub export_urls: bool,
    ignored: Vec<String>,
}

impl Gates {
    pub fn warn(&self) {
        self.ignored.iter().for_each(|gate| tracing::warn!("--{FLAG}: {gate} has no effect in Warren"));
    }

    fn set(&mut self, name: &str, is_on: bool) {
        match name {
            "WorkspaceMounts" => self.workspace_mounts = is_on,
            "CacheAPIs" => self.cache_apis = is_on,
            "WorkspaceAuthentication" => self.workspace_authentication = is_on,
            "LogicalClusterMigration" => self.logical_cluster_migration = is_on,
            "EnableDeprecatedAPIExportVirtualWorkspacesUrls" => self.export_urls = is_on,
            // Service accounts always have their long names.
            "GlobalServiceAccount" if is_on => {}
            _ => self.ignored.push(name.into()),
        }
    }
}

impl FromArgMatches for Gates {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut gates = Self::default();
        gates.update_from_arg_matches(matches).map(|()| gates)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for gate in matches.get_many::<String>(FLAG).into_iter().flatten().filter(|gate| !gate.is_empty()) {
            let Some((name, Ok(is_on))) = gate.split_once('=').map(|(name, value)| (name.trim(), value.trim().parse()))
            else {
                let why = format!("invalid value {gate:?} for '--{FLAG}': expected NAME=true or NAME=false");
                return Err(clap::Error::raw(ErrorKind::InvalidValue, why));
            };
            self.set(name, is_on);
        }
        Ok(())
    }
}

impl Args for Gates {
    fn augment_args(command: Command) -> Command {
        let help = "Of WorkspaceMounts, CacheAPIs, WorkspaceAuthentication, LogicalClusterMigration and \
                    EnableDeprecatedAPIExportVirtualWorkspacesUrls, all off by default. Others have no effect";
        let flag = Arg::new(FLAG).long(FLAG).value_name("NAME=BOOL,...").value_delimiter(',').action(ArgAction::Append);
        command.arg(flag.help(help).help_heading("Workspaces"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
