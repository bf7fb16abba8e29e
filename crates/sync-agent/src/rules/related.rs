//! One entry of `spec.related`.

use anyhow::{Result, bail};
use warren_apis::kcp::syncagent::{self, Side};
use warren_meta::names;

use super::{Locator, Mutations, given};
use crate::client::Resource;

pub(crate) struct Related {
    pub field: String,
    pub identifier: String,
    pub origin: Side,
    original: Resource,
    copy: Resource,
    pub identity_hash: Option<String>,
    pub name: Locator,
    pub namespace: Option<Locator>,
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
            mutations: Mutations::compile(source.mutation.as_ref(), &format!("{field}.mutation"))?,
            cleanup: source.origin == Side::Kcp || source.cleanup == Some(true),
            sync_status: source.sync_status == Some(true),
        })
    }

    /// Where the copy is.
    pub fn destination(&self) -> Side {
        if self.origin == Side::Kcp { Side::Service } else { Side::Kcp }
    }

    pub fn resource_on(&self, side: Side) -> &Resource {
        if side == self.origin { &self.original } else { &self.copy }
    }
}
