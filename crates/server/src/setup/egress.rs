//! The flags that say where a tenant's URL may lead.

use clap::Args;
use ipnet::IpNet;
use warren_net::egress::{AddressRules, Egress};

#[derive(Debug, Args)]
pub(super) struct EgressFlags {
    /// If set, webhooks may only be called in these ranges. Of all the ranges that hold an address, the narrowest decides
    #[arg(long, value_name = "CIDR,...", value_delimiter = ',', help_heading = "Egress")]
    egress_allow_cidrs: Vec<IpNet>,
    /// Ranges in which no webhook may be called, besides the link-local ones
    #[arg(long, value_name = "CIDR,...", value_delimiter = ',', help_heading = "Egress")]
    egress_deny_cidrs: Vec<IpNet>,
}

impl EgressFlags {
    pub(super) fn client(&self) -> Egress {
        Egress::new(AddressRules::new(&self.egress_allow_cidrs, &self.egress_deny_cidrs))
    }
}
