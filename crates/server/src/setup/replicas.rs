//! The flags for running as one of several replicas.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::{ArgAction, Args};
use url::Url;
use warren_authn::ServiceAccounts;
use warren_controllers::Election;
use warren_meta::{names, parse_duration};
use warren_serving::Tls;
use warren_store::Store;

use crate::http::Replicas;

#[derive(Debug, Args)]
pub(super) struct ReplicaFlags {
    /// Run the controllers only while holding a lease [default: true on etcd]
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1)]
    #[arg(require_equals = true, default_missing_value = "true", help_heading = HEADING)]
    enable_leader_election: Option<bool>,
    /// The name of that Lease, in system:admin
    #[arg(long, value_name = "NAME", default_value = "kcp-controllers", value_parser = name, help_heading = HEADING)]
    pub leader_election_name: String,
    /// Its namespace
    #[arg(long, value_name = "NAME", default_value = "kube-system", value_parser = name, help_heading = HEADING)]
    leader_election_namespace: String,
    /// How long the others wait for a silent leader
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = lease_duration, help_heading = HEADING)]
    pub leader_election_lease_duration: Duration,
    /// Where the other replicas reach this one, for the streams of Pods [default: where a sync agent has reached it]
    #[arg(long, value_name = "IP", help_heading = HEADING)]
    advertise_address: Option<IpAddr>,
    /// How long to go on serving after SIGTERM, while /readyz fails, so that load balancers can move away
    #[arg(long, value_name = "DURATION", default_value = "0", value_parser = parse_duration, help_heading = HEADING)]
    pub shutdown_delay_duration: Duration,
}

const HEADING: &str = "Replicas";

impl ReplicaFlags {
    /// `is_shared` says whether other replicas can open the store.
    pub fn election(&self, port: u16, is_shared: bool) -> Option<Election> {
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        self.enable_leader_election.unwrap_or(is_shared).then(|| Election {
            namespace: self.leader_election_namespace.clone(),
            name: self.leader_election_name.clone(),
            replica: format!("{}:{port}", host.trim()),
            lease_duration: self.leader_election_lease_duration,
        })
    }

    /// The others verify this replica's certificate as clients of `base_url` do.
    pub fn peers(&self, store: &Store, accounts: &Arc<ServiceAccounts>, tls: &Tls, base_url: &str) -> Result<Replicas> {
        let url = Url::parse(base_url)?;
        let server_name = url.host_str().unwrap_or_default().trim_matches(['[', ']']).into();
        Ok(Replicas::new(store.clone(), Arc::clone(accounts), tls.clone(), server_name, self.advertise_address))
    }
}

fn name(text: &str) -> Result<String, String> {
    names::checked(text, &[names::dns_subdomain])
}

fn lease_duration(text: &str) -> Result<Duration, String> {
    let is_sane = |duration: &Duration| (Duration::from_secs(1)..=Duration::from_hours(24)).contains(duration);
    Some(parse_duration(text)?).filter(is_sane).ok_or_else(|| "it must be from 1s to 24h".into())
}
