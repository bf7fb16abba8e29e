//! ConfigMaps, Secrets and ServiceAccounts, which have a copy only while an object in the cluster names them.

use anyhow::Result;
use warren_apply::marks::ORIGINAL;
use warren_apply::{Referred, Refusal, bare_copy};
use warren_meta::Object;

use super::tenant::Tenant;
use super::{Kind, Later, in_cluster};

impl Tenant<'_> {
    /// `name` is the one in the cluster.
    pub(super) async fn sync_referred(&self, referred: Referred, name: &str) -> Result<()> {
        if !self.target.is_referred(referred, self.home, name) {
            // What names it may have been applied a moment ago.
            self.target.catch_up().await?;
        }
        if self.target.is_referred(referred, self.home, name) {
            return self.copy_referred(referred, name).await;
        }
        let kind = Kind::from(referred);
        match self.real(kind, name).await? {
            Some(copy) => self.target.delete(kind.resource(), &copy).await,
            None => Ok(()),
        }
    }

    /// Makes the copy what the workspace has now, which may be nothing.
    pub(super) async fn copy_referred(&self, referred: Referred, name: &str) -> Result<()> {
        let kind = Kind::from(referred);
        // No object can have such a name, and the cluster tells the tenant that it is missing.
        if self.path(kind, name).is_err() {
            return Ok(());
        }
        let copy = self.real(kind, name).await?;
        let own_name = if kind == Kind::ConfigMap { in_cluster::config_map_in_workspace(name) } else { name };
        let own = self.own(kind, own_name).await?;
        if let Some(copy) = copy.as_ref().filter(|copy| copy.label(ORIGINAL) != own.as_ref().map(Object::uid)) {
            // A new object of the same name may differ in what cannot be changed.
            self.target.delete(kind.resource(), copy).await?;
            return if own.is_some() { Err(Later("the old copy to go").into()) } else { Ok(()) };
        }
        let Some(own) = own else { return Ok(()) };
        let apply = async {
            let mut wanted = bare_copy(&own);
            self.workloads.confinement.confine(&mut wanted, self.home, copy.as_ref())?;
            wanted.set(&["metadata", "name"], name);
            wanted.set_label(ORIGINAL, own.uid());
            self.target.apply(kind.resource(), self.home, wanted, copy.as_ref()).await
        };
        let Err(error) = apply.await else { return Ok(()) };
        self.tell(kind, &own, Some(&error)).await?;
        if error.is::<Refusal>() { Ok(()) } else { Err(error) }
    }
}
