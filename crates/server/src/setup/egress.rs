//! The flags that say where a tenant's URL may lead.

use clap::Args;
use ipnet::IpNet;
use warren_net::egress::{AddressRules, Egress};

use super::Flags;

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

impl Flags {
    /// The client for tenants' URLs.
    pub(super) fn egress_client(&self) -> Egress {
        // The tenants of such a server are on its host, and can reach loopback themselves.
        let is_local = self.bind_address.to_canonical().is_loopback() && !self.authentication.trusts_a_proxy();
        let rules = AddressRules::for_tenants(&self.egress.egress_allow_cidrs, &self.egress.egress_deny_cidrs);
        Egress::new(rules.with_loopback(is_local))
    }
}
