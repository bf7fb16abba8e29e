//! Who pays for a connection to the proxy, which knows users and leaves their rights to the shards.

use warren_meta::User;
use warren_meta::well_known::extras::SCOPES;
use warren_meta::well_known::groups::{EXTERNAL_CLUSTER_ADMIN, KCP_ADMIN, MASTERS};
use warren_serving::Owner;

pub(crate) fn owner_of(user: &User) -> Owner {
    // A tenant can make any number of service accounts and of its own issuer's users, so they share one part.
    if let Some(home) = user.origin() {
        return Owner::Tenant(["/workspaces".into(), home.into(), user.name.as_str().into()].into());
    }
    let is_admin = [MASTERS, KCP_ADMIN, EXTERNAL_CLUSTER_ADMIN].iter().any(|group| user.is_in(group));
    if is_admin && !user.extra.contains_key(SCOPES) {
        return Owner::Operator;
    }
    Owner::Tenant(["/users".into(), user.name.as_str().into()].into())
}
