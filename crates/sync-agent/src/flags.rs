//! The flags, under api-syncagent's names.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::{ArgAction, Args, ValueEnum};
use warren_client::Credentials;
use warren_meta::{LabelSelector, names};
use warren_serving::logging::LogFormat;

use crate::client::MANAGER;
use crate::workloads::WorkloadFlags;

#[derive(Debug, Args)]
pub struct Flags {
    /// A kubeconfig for the workspace that holds the APIExportEndpointSlice
    #[arg(long, value_name = "FILE")]
    pub(crate) kcp_kubeconfig: PathBuf,
    /// The APIExportEndpointSlice of the export to fill and serve
    #[arg(long = "apiexportendpointslice-ref", value_name = "NAME", value_parser = |name: &str| names::checked(name, &[names::dns_subdomain]))]
    pub(crate) slice: String,
    /// The service cluster's namespace for the agent's lease and records
    #[arg(long, value_parser = |name: &str| names::checked(name, &[names::dns_label]))]
    pub(crate) namespace: String,
    /// Marks the copies as this agent's, so it must not change [default: the slice's name and `-syncagent`]
    #[arg(long, value_name = "NAME")]
    agent_name: Option<String>,
    /// Serve only the PublishedResources with these labels
    #[arg(long, value_name = "SELECTOR", default_value = "", value_parser = selector)]
    pub(crate) published_resource_selector: String,
    /// A kubeconfig for the service cluster [default: the pod's service account]
    #[arg(long, value_name = "FILE", env = "KUBECONFIG")]
    kubeconfig: Option<PathBuf>,
    /// The service cluster's URL, in place of the configured one
    #[arg(long, value_name = "URL")]
    kubeconfig_host_override: Option<String>,
    /// The service cluster's certificate authority, in place of the configured one
    #[arg(long, value_name = "FILE")]
    kubeconfig_ca_file_override: Option<PathBuf>,
    /// Work only while holding the Lease `syncagent.<agent name>`
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true", value_name = "BOOL")]
    pub(crate) enable_leader_election: bool,
    /// Where to serve /metrics over HTTP, or `0` for nowhere
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8085")]
    pub(crate) metrics_address: String,
    /// Where to serve /healthz and /readyz over HTTP, or `0` for nowhere
    #[arg(long, value_name = "HOST:PORT", default_value = "0")]
    pub(crate) health_address: String,
    /// The Pod Security level that the namespaces which the agent makes in the service cluster enforce
    #[arg(long, value_name = "LEVEL", default_value = "baseline", value_parser = ["privileged", "baseline", "restricted"])]
    pub(crate) pod_security: String,
    /// Work to leave to another agent
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    disabled_controllers: Vec<Controller>,
    /// Also log each write
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true", value_name = "BOOL")]
    pub(crate) log_debug: bool,
    /// The form of the log; `console` is another name for `text`
    #[arg(long, default_value = "json", ignore_case = true)]
    pub(crate) log_format: LogFormat,
    #[command(flatten)]
    pub(crate) workloads: WorkloadFlags,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "lower")]
pub(crate) enum Controller {
    ApiExport,
    ApiResourceSchema,
    Sync,
}

fn selector(text: &str) -> Result<String, String> {
    LabelSelector::parse(text).map(|_| text.into()).map_err(|status| status.to_string())
}

impl Flags {
    pub(crate) fn agent_name(&self) -> Result<String> {
        let given = self.agent_name.clone().filter(|name| !name.is_empty());
        let name = given.unwrap_or_else(|| format!("{}-syncagent", self.slice));
        let checked = names::checked(&name, &[names::label_value, names::dns_subdomain]);
        checked.map_err(|problem| anyhow!("--agent-name {name:?}: {problem}"))
    }

    pub(crate) fn runs(&self, controller: Controller) -> bool {
        !self.disabled_controllers.contains(&controller)
    }

    pub(crate) fn service_credentials(&self) -> Credentials {
        Credentials {
            user_agent: MANAGER,
            flag: "--kubeconfig",
            kubeconfig: self.kubeconfig.clone(),
            server: self.kubeconfig_host_override.clone(),
            authority: self.kubeconfig_ca_file_override.clone(),
            is_for_shard: false,
        }
    }
}
