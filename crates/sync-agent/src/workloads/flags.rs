//! The flags of `--workloads`.

use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ipnet::IpNet;
use url::Url;
use warren_apis::Quantity;
use warren_apply::{Confinement, Privilege};
use warren_meta::{names, parse_duration};

use super::in_cluster::Address;

#[derive(Debug, Args)]
#[command(next_help_heading = "Workloads")]
pub(crate) struct WorkloadFlags {
    /// Run tenants' workloads in the service cluster, in place of serving PublishedResources
    #[arg(id = "workloads", long, conflicts_with_all = ["published_resource_selector", "disabled_controllers"])]
    pub is_on: bool,
    /// What tenants may use, though it reaches beyond their namespaces
    #[arg(long, value_name = "NAMES", value_delimiter = ',', requires = "workloads")]
    #[arg(value_parser = PossibleValuesParser::new(Privilege::names()).try_map(|name| name.parse::<Privilege>()))]
    allow: Vec<Privilege>,
    /// What the annotations that tenants may set for the cluster's controllers start with
    #[arg(long, value_name = "PREFIXES", value_delimiter = ',', requires = "workloads", value_parser = prefix)]
    allow_annotations: Vec<String>,
    /// The addresses from which tenants' Pods accept connections, such as those of load balancers
    #[arg(long, value_name = "CIDRS", value_delimiter = ',', requires = "workloads")]
    admit_networks: Vec<IpNet>,
    /// The limits of a ResourceQuota that holds for each workspace as a whole, beside or in place of the default ones
    #[arg(long, value_name = "NAME=AMOUNT,...", value_delimiter = ',', requires = "workloads", value_parser = limit)]
    pub workspace_quota: Vec<(String, Quantity)>,
    /// How much each workspace's objects may take in the cluster
    #[arg(long, value_name = "BYTES", default_value = "64Mi", requires = "workloads", value_parser = amount)]
    max_bytes_per_workspace: Quantity,
    /// Where Pods reach their workspaces [default: the server of --kcp-kubeconfig]
    #[arg(long, value_name = "HOST:PORT", requires = "workloads")]
    workspace_address: Option<String>,
    /// How long Pods run on after their workspace has unbound, withdrawn a claim or gone
    #[arg(long, value_name = "DURATION", default_value = "5m", requires = "workloads", value_parser = parse_duration)]
    pub keep_unbound_pods: Duration,
    /// How long a namespace with volumes stays after its workspace has unbound or gone
    #[arg(long, value_name = "DURATION", default_value = "24h", requires = "workloads", value_parser = parse_duration)]
    pub keep_unbound_volumes: Duration,
}

fn prefix(text: &str) -> Result<String, &'static str> {
    if text.is_empty() { Err("an empty prefix would allow every annotation") } else { Ok(text.into()) }
}

fn amount(text: &str) -> Result<Quantity, &'static str> {
    Some(Quantity::parse(text)?).filter(|amount| !amount.is_negative()).ok_or("an amount cannot be negative")
}

fn limit(text: &str) -> Result<(String, Quantity), String> {
    let (name, most) = text.split_once('=').ok_or("expected a name and an amount, such as requests.cpu=4")?;
    Ok((names::checked(name, &[names::qualified_name])?, amount(most)?))
}

impl WorkloadFlags {
    pub(super) fn confinement(&self, pod_security: &str) -> Confinement {
        Confinement {
            pod_security: pod_security.into(),
            allowed: self.allow.clone(),
            allowed_annotations: self.allow_annotations.clone(),
            admitted_networks: self.admit_networks.iter().map(IpNet::trunc).collect(),
            max_workspace_bytes: self.max_bytes_per_workspace.whole().unsigned_abs(),
        }
    }

    /// `own_url` is that of the agent's kubeconfig.
    pub(super) fn address(&self, own_url: &str) -> Result<Address> {
        let url = match &self.workspace_address {
            Some(address) => Url::parse(&format!("https://{address}")).ok().filter(|url| url.path() == "/"),
            None => Url::parse(own_url).ok(),
        };
        let url = url.context("--workspace-address must be a host, with or without a port")?;
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).into();
        Ok(Address { host, port: url.port().unwrap_or(443) })
    }
}
