//! The APIExport: its schemas and its claims. What others put there stays.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};
use warren_apis::kcp::syncagent::Side;
use warren_client::{Api, server_root};
use warren_meta::Object;

use crate::Agent;
use crate::client::{Event, Resource};
use crate::flags::Controller;
use crate::sync::Plan;
use crate::sync::marks::AGENT;

/// A PublishedResource that is sound, with what it resolves to.
pub(super) struct Offer {
    pub plan: Plan,
    /// Its APIResourceSchema.
    pub schema: String,
}

pub(crate) struct Provider {
    agent: Arc<Agent>,
    /// The export's workspace, by its path. An empty one is that of the slice.
    home: Mutex<(String, Api)>,
}

pub(crate) fn exports() -> Resource {
    Resource::cluster_scoped("apis.kcp.io", "v1alpha2", "apiexports")
}

fn is_entry_of(entry: &Value, resource: &Resource) -> bool {
    entry["group"].text() == resource.group && entry["name"] == resource.plural
}

pub(super) fn schema_of<'a>(export: &'a Value, resource: &Resource) -> Option<&'a str> {
    export["spec"]["resources"].items().iter().find(|entry| is_entry_of(entry, resource))?["schema"].as_str()
}

impl Provider {
    pub fn new(agent: Arc<Agent>, home: Api) -> Self {
        Self { agent, home: Mutex::new((String::new(), home)) }
    }

    /// The export that a slice is for, and its workspace.
    pub async fn export(&self, slice: &Value) -> Result<(Api, Value)> {
        let reference = &slice["spec"]["export"];
        let (home, name) = (self.workspace(reference["path"].text())?, reference["name"].text());
        let export = home.get(&exports().object("", name)?).await.with_context(|| format!("the APIExport {name}"))?;
        Ok((home, export))
    }

    fn workspace(&self, path: &str) -> Result<Api> {
        let mut home = self.home.lock();
        if home.0 != path {
            let url = self.agent.kcp.url()?;
            let url = if path.is_empty() { url.clone() } else { format!("{}/clusters/{path}", server_root(&url)) };
            *home = (path.into(), self.agent.kcp.at(&url).connect()?);
        }
        Ok(home.1.clone())
    }

    pub(super) async fn fill(&self, home: &Api, mut export: Value, offers: &[&Offer]) -> Result<()> {
        let (old, agent) = (export.clone(), &self.agent.name);
        let (mut resources, mut added, mut removed) = (old["spec"]["resources"].items().to_vec(), vec![], vec![]);
        for Offer { plan, schema } in
            offers.iter().filter(|offer| schema_of(&old, &offer.plan.originals) != Some(&offer.schema))
        {
            let Resource { group, plural, .. } = &plan.originals;
            resources.retain(|entry| !is_entry_of(entry, &plan.originals));
            resources.push(json!({"group": group, "name": plural, "schema": schema, "storage": {"crd": {}}}));
            added.push(schema.as_str());
            removed.extend(schema_of(&old, &plan.originals));
        }
        let mut claims = old["spec"]["permissionClaims"].items().to_vec();
        let mut missing = needed_claims(offers);
        missing.retain(|(group, plural, _)| {
            let is_named = |entry: &Value, field: &str| entry["group"].text() == *group && entry[field] == *plural;
            !resources.iter().any(|own| is_named(own, "name"))
                && !claims.iter().any(|claim| is_named(claim, "resource"))
        });
        for (group, plural, identity) in &missing {
            let mut claim = json!({"group": group, "resource": plural, "verbs": ["*"]});
            identity.inspect(|identity| claim["identityHash"] = (*identity).into());
            claims.push(claim);
        }
        let is_done = added.is_empty() && missing.is_empty() && old.annotation(AGENT).is_some();
        if is_done || !self.agent.flags.runs(Controller::ApiExport) {
            return Ok(());
        }
        export.set(&["spec", "resources"], resources);
        export.set(&["spec", "permissionClaims"], claims);
        export.set_annotation(AGENT, agent);
        let written = home.replace(&exports().path_of(&old)?, &export).await;
        written.with_context(|| format!("the APIExport {}", old.name()))?;

        let claimed = Vec::from_iter(missing.iter().map(|(_, plural, _)| *plural));
        let changes = [
            ("AddingResourceSchemas", added),
            ("RemovingResourceSchemas", removed),
            ("AddingPermissionClaims", claimed),
        ];
        for (reason, names) in changes.iter().filter(|(_, names)| !names.is_empty()) {
            Event::normal(reason, &names.join(", ")).record(home, agent, &export).await;
        }
        Ok(())
    }
}

/// Each with its group, plural and identity.
fn needed_claims<'a>(offers: &[&'a Offer]) -> BTreeSet<(&'a str, &'a str, Option<&'a str>)> {
    let mut claims = BTreeSet::from([("", "events", None)]);
    for rules in offers.iter().map(|offer| &offer.plan.rules) {
        if rules.namespace_filter.is_some() || !rules.related.is_empty() {
            claims.insert(("", "namespaces", None));
        }
        if rules.needs_paths() {
            claims.insert(("core.kcp.io", "logicalclusters", None));
        }
        claims.extend(rules.related.iter().map(|related| {
            let Resource { group, plural, .. } = related.resource_on(Side::Kcp);
            (group.as_str(), plural.as_str(), related.identity_hash.as_deref())
        }));
    }
    claims
}
