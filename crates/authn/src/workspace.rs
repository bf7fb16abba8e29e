//! The issuers that a workspace's type names. Tenants run them, so their users count in that workspace alone.

use std::sync::Arc;

use warren_budget::{Kept, MemoryBudget, Slot, Weighed, tree};
use warren_catalog::{LogicalCluster, WorkspaceType, root_resource};
use warren_meta::well_known::extras;
use warren_meta::{ClusterName, Resource, User};
use warren_store::{Loaded, Record, Snapshot};

use crate::Issuers;

pub static AUTHENTICATION_CONFIGURATIONS: Resource =
    Resource::from_static("workspaceauthenticationconfigurations.tenancy.kcp.io");
/// Of one workspace type.
pub const MAX_CONFIGURATIONS: usize = 16;

pub struct WorkspaceIssuers {
    pub cluster: ClusterName,
    pub configurations: Vec<Arc<Kept<Issuers>>>,
}

impl WorkspaceIssuers {
    pub(crate) fn of(state: &Snapshot, cluster: &ClusterName) -> Loaded<Option<Self>> {
        let Some(resource) = root_resource(state, &AUTHENTICATION_CONFIGURATIONS) else { return Ok(None) };
        // Nobody has vouched for the token yet, so it wakes nothing where no workspace has an issuer.
        if state.holders_of(&resource).next().is_none() {
            return Ok(None);
        }
        let Some(logical) = LogicalCluster::get(state, cluster)? else { return Ok(None) };
        let Some(reference) = &logical.workspace_type else { return Ok(None) };
        let Some(of_type) = WorkspaceType::get(state, cluster, reference)? else { return Ok(None) };
        // A type that cannot be read names no issuer.
        let Ok(spec) = of_type.spec() else { return Ok(None) };
        let owner = state.open(&of_type.cluster)?;
        let named = spec.authentication_configurations.iter().take(MAX_CONFIGURATIONS);
        let records = named.filter_map(|named| owner.find(&resource, "", &named.name));
        // Those that come after this much is taken accept no token.
        let (mut configurations, mut room) = (Vec::new(), MemoryBudget::current().compiled_object());
        for issuers in records.map(|record| compiled(record)) {
            room = room.saturating_sub(issuers.bytes());
            configurations.push(issuers);
            if room == 0 {
                break;
            }
        }
        Ok(Some(Self { cluster: cluster.clone(), configurations }))
    }

    pub(crate) fn confine(&self, user: &User) -> Result<User, String> {
        // A header drops the space around a value, so behind a proxy " system:masters" would be that group.
        let is_plain = |name: &str| !name.starts_with("system:") && name.trim() == name;
        if !is_plain(&user.name) {
            return Err(
                "a workspace's issuer may not name a user that starts with system:, or has space around it".into()
            );
        }
        let mut confined = User::authenticated(&user.name, &user.uid, user.groups.iter().filter(|name| is_plain(name)));
        confined.extra = user.extra.clone();
        confined.extra.retain(|key, _| !key.contains("kcp.io"));
        confined.extra.insert(extras::SCOPES.into(), vec![format!("cluster:{}", self.cluster)]);
        confined.extra.insert(extras::CLUSTER_NAME.into(), vec![self.cluster.to_string()]);
        Ok(confined)
    }
}

fn compiled(configuration: &Record) -> Arc<Kept<Issuers>> {
    configuration.memo(|_| Slot::default()).get_or_make(&configuration.key().cluster, || {
        let spec = &configuration.value()["spec"];
        let value = Issuers::of_workspace(spec).0;
        Weighed { bytes: value.expression_bytes + tree::bytes_of(spec), value }
    })
}
