//! One entry of `spec.related`.

use anyhow::{Result, bail, ensure};
use warren_apis::kcp::syncagent::{self, Side};
use warren_meta::{Object, names};

use super::{Locator, Mutations, Primaries, given};
use crate::client::Resource;

const ANYWHERE: &str = "*";

pub(crate) struct Related {
    pub field: String,
    pub identifier: String,
    pub origin: Side,
    original: Resource,
    copy: Resource,
    pub identity_hash: Option<String>,
    pub name: Locator,
    pub namespace: Option<Locator>,
    allowed_namespaces: Vec<String>,
    pub mutations: Mutations,
    /// Whether the copy goes when the tenant's object does.
    pub cleanup: bool,
    pub sync_status: bool,
}

impl Related {
    pub(super) fn compile(source: &syncagent::Related, field: &str) -> Result<Self> {
        if let Some(problem) = names::qualified_name(&format!("a/{}.999", source.identifier)).first() {
            bail!("{field}.identifier: it must fit in the name of an annotation: {problem}");
        }
        let own = &source.resource;
        let original = match (given(&source.kind), given(&own.version), given(&own.resource)) {
            (Some(kind), None, None) => Resource::new("", "v1", &format!("{}s", kind.to_lowercase())),
            (None, Some(version), Some(plural)) => {
                Resource::new(given(&own.group).unwrap_or_default(), version, plural)
            }
            _ => bail!("{field}: give either version and resource, or kind"),
        };
        let projection = source.projection.clone().unwrap_or_default();
        let copy = Resource::new(
            given(&projection.group).unwrap_or(&original.group),
            given(&projection.version).unwrap_or(&original.version),
            given(&projection.resource).unwrap_or(&original.plural),
        );
        let allowed_namespaces = source.allowed_namespaces.clone().unwrap_or_default();
        if let Some(wrong) = allowed_namespaces.iter().find(|name| *name != ANYWHERE && !names::is_dns_label(name)) {
            bail!("{field}.allowedNamespaces: {wrong:?} is neither the name of a namespace nor {ANYWHERE:?}");
        }
        let namespace = |source| Locator::compile(source, &format!("{field}.object.namespace"));
        Ok(Self {
            field: field.into(),
            identifier: source.identifier.clone(),
            origin: source.origin,
            original,
            copy,
            identity_hash: given(&source.identity_hash).map(String::from),
            name: Locator::compile(&source.object.name, &format!("{field}.object"))?,
            namespace: source.object.namespace.as_ref().map(namespace).transpose()?,
            allowed_namespaces,
            mutations: Mutations::compile(source.mutation.as_ref(), &format!("{field}.mutation"))?,
            cleanup: source.origin == Side::Kcp || source.cleanup == Some(true),
            sync_status: source.sync_status == Some(true),
        })
    }

    /// Where the copy is.
    pub fn destination(&self) -> Side {
        if self.origin == Side::Kcp { Side::Service } else { Side::Kcp }
    }

    /// Fails unless the tenant's object may lead to this namespace of the service cluster. The error does not name it,
    /// since a selector may have found it among the provider's.
    pub fn check_namespace(&self, locator: &Locator, namespace: &str, primaries: &Primaries<'_>) -> Result<()> {
        let is_listed = self.allowed_namespaces.iter().any(|allowed| allowed == namespace);
        ensure!(
            is_listed || namespace == primaries.copy.namespace() || self.may_reach(locator, namespace, primaries),
            "it leads out of this workspace's namespaces in the service cluster, which needs {}.allowedNamespaces",
            self.field
        );
        Ok(())
    }

    /// The same for one of the service cluster's objects that has no namespace.
    pub fn check_cluster_scoped(&self, name: &str, primaries: &Primaries<'_>) -> Result<()> {
        ensure!(
            self.may_reach(&self.name, name, primaries),
            "it leads to an object that is not named after this workspace, which needs {ANYWHERE:?} in {}.allowedNamespaces",
            self.field
        );
        Ok(())
    }

    fn may_reach(&self, locator: &Locator, name: &str, primaries: &Primaries<'_>) -> bool {
        let rest = name.strip_prefix(primaries.workspace.cluster);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
            || self.allowed_namespaces.iter().any(|allowed| allowed == ANYWHERE)
            || locator.is_publications_choice(name, self.origin, primaries)
    }

    pub fn resource_on(&self, side: Side) -> &Resource {
        if side == self.origin { &self.original } else { &self.copy }
    }
}
