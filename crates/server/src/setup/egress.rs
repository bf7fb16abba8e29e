//! The flags that say where a tenant's URL may lead.

use clap::Args;
use ipnet::IpNet;
use warren_net::egress::{AddressRules, Egress};

#[derive(Debug, Args)]
pub(super) struct EgressFlags {
    /// The only ranges in which tenants' webhooks and issuers are called; 0.0.0.0/0 and ::/0 stand for the public
    /// addresses. Of all the ranges that hold an address, the narrowest decides [default: public addresses]
    #[arg(long, value_name = "CIDR,...", value_delimiter = ',', help_heading = "Egress")]
    egress_allow_cidrs: Vec<IpNet>,
    /// More ranges in which they are not called
    #[arg(long, value_name = "CIDR,...", value_delimiter = ',', help_heading = "Egress")]
    egress_deny_cidrs: Vec<IpNet>,
}

impl EgressFlags {
    /// The client for tenants' URLs. Tenants who are on the server's own host can reach loopback themselves.
    pub fn client(&self, tenants_are_local: bool) -> Egress {
        let rules = AddressRules::for_tenants(&self.egress_allow_cidrs, &self.egress_deny_cidrs);
        Egress::new(rules.with_loopback(tenants_are_local))
    }
}
