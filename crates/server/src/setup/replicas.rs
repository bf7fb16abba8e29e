//! The flags for running as one of several replicas.

use std::time::Duration;

use clap::{ArgAction, Args};
use warren_controllers::Election;
use warren_meta::{names, parse_duration};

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
}

fn name(text: &str) -> Result<String, String> {
    names::checked(text, &[names::dns_subdomain])
}

fn lease_duration(text: &str) -> Result<Duration, String> {
    let is_sane = |duration: &Duration| (Duration::from_secs(1)..=Duration::from_hours(24)).contains(duration);
    Some(parse_duration(text)?).filter(is_sane).ok_or_else(|| "it must be from 1s to 24h".into())
}
