//! The objects that travel with an original: which they are, and when they are let go.

mod copy;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};
use warren_apis::kcp::syncagent::Side;
use warren_client::Api;
use warren_meta::Object;

use self::copy::Pair;
use super::marks::RELATED;
use super::original::Turn;
use super::records::{Holder, Inherited};
use crate::client::Resource;
use crate::rules::{Located, Locator, Primaries, Related};

/// For one entry of one original.
const MAX_OBJECTS: usize = 100;

/// An original that exists, with the namespace and the name of its copy.
type Found = (Value, String, String);

impl Turn<'_> {
    fn on(&self, side: Side) -> &Api {
        if side == Side::Kcp { &self.api } else { &self.site.api }
    }

    fn holder(&self, identifier: &str) -> Holder {
        Holder { resource: self.syncer.plan.originals.name(), object: self.id.clone(), identifier: identifier.into() }
    }

    /// Returns the annotations that name the copies in the workspace.
    pub(super) async fn sync_related(
        &self,
        primaries: &Primaries<'_>,
        inherited: &Inherited,
    ) -> Result<Map<String, Value>> {
        let (mut delivered, mut wanted, mut failed) = (Map::new(), Vec::new(), Vec::new());
        for (at, related) in self.syncer.plan.rules.related.iter().enumerate() {
            let sync = async {
                let resources = self.resources(at, related).await?;
                let found = self.find_all(related, &resources[0], primaries).await?;
                let mut outcome = Ok(());
                for (index, (original, namespace, name)) in found.into_iter().enumerate() {
                    let pair = Pair { related, resources, original, place: resources[1].id("", &namespace, &name) };
                    wanted.push((related.identifier.clone(), pair.copy_path()?));
                    outcome = outcome.and(self.sync_pair(&pair, inherited).await);
                    if related.origin == Side::Service {
                        let mut note =
                            json!({"name": name, "apiVersion": resources[1].api_version(), "kind": resources[1].kind});
                        resources[1].namespaced.then(|| note.set(&["namespace"], namespace));
                        delivered.insert(format!("{RELATED}{}.{index}", related.identifier), note.to_string().into());
                    }
                }
                anyhow::Ok(outcome)
            };
            let blame = |error: anyhow::Error| error.context(format!("the related object {:?}", related.identifier));
            match sync.await {
                Ok(outcome) => failed.extend(outcome.err().map(|error| (None, blame(error)))),
                Err(error) => failed.push((Some(&related.identifier), blame(error))),
            }
        }
        // What an entry holds stays while it is not known what the entry wants.
        let stays = |holder: &Holder, copy: &str| {
            failed.iter().any(|(unknown, _)| *unknown == Some(&holder.identifier))
                || wanted.iter().any(|(identifier, path)| *identifier == holder.identifier && path == copy)
        };
        self.let_go(stays, false).await?;
        failed.into_iter().next().map_or(Ok(delivered), |(_, error)| Err(error))
    }

    /// For an original that goes.
    pub(super) async fn release_related(&self) -> Result<()> {
        self.let_go(|_, _| false, true).await
    }

    async fn let_go(&self, stays: impl Fn(&Holder, &str) -> bool, is_leaving: bool) -> Result<()> {
        let (agent, resource) = (&self.syncer.agent, self.syncer.plan.originals.name());
        for mut record in agent.records.held_by(self.id).await? {
            let is_own = |holder: &Holder| holder.resource == resource && holder.object == *self.id;
            let is_done = record.holders.is_empty();
            record.holders.retain(|holder| !is_own(holder) || stays(holder, &record.copy));
            if !record.holders.is_empty() {
                agent.records.save(&mut record).await?;
                continue;
            }
            if !is_done && (record.cleanup || !is_leaving) {
                self.delete_copy(&record).await?;
            }
            agent.records.delete(&mut record, self.holder("")).await?;
        }
        Ok(())
    }

    /// As the two sides serve them.
    async fn resources(&self, at: usize, related: &Related) -> Result<&[Resource; 2]> {
        let known = &self.syncer.related[at];
        if let Some(resources) = known.get() {
            return Ok(resources);
        }
        let discover = async |side| related.resource_on(side).discovered(self.on(side)).await;
        let resources = [discover(related.origin).await?, discover(related.destination()).await?];
        Ok(known.get_or_init(|| resources))
    }

    async fn find_all(&self, related: &Related, resource: &Resource, primaries: &Primaries<'_>) -> Result<Vec<Found>> {
        let own = [related.origin, related.destination()].map(|side| primaries.on(side).namespace().to_owned());
        let namespaces = match &related.namespace {
            Some(locator) => self.namespaces(related, locator, primaries).await?,
            None => {
                let is_known = !resource.namespaced || !own.contains(&String::new());
                ensure!(is_known, "{}.object.namespace is needed, since the kind has none", related.field);
                vec![own.into()]
            }
        };
        let mut all = Vec::new();
        for (from, to) in namespaces {
            let located = related.name.locate(primaries, related.origin, related.destination());
            let located = located.with_context(|| format!("{}.object", related.field))?;
            // No namespace keeps a tenant from the provider's objects of such a resource.
            let is_open = related.origin == Side::Service && !resource.namespaced;
            let check = |name: &str| if is_open { related.check_cluster_scoped(name, primaries) } else { Ok(()) };
            // Names are checked before they are looked up, so that the answer does not tell whether they exist.
            if let Located::Pairs(pairs) = &located {
                pairs.iter().try_for_each(|(name, _)| check(name))?;
            }
            let found = self.find(related.origin, resource, &from, located, primaries).await?;
            found.iter().try_for_each(|(original, _)| check(original.name()))?;
            all.extend(found.into_iter().map(|(original, name)| (original, to.clone(), name)));
            ensure!(all.len() <= MAX_OBJECTS, "there are more than {MAX_OBJECTS}, which is the limit");
        }
        all.sort_by(|(a, ..), (b, ..)| (a.namespace(), a.name()).cmp(&(b.namespace(), b.name())));
        Ok(all)
    }

    async fn namespaces(
        &self,
        related: &Related,
        locator: &Locator,
        primaries: &Primaries<'_>,
    ) -> Result<Vec<(String, String)>> {
        let located = locator.locate(primaries, related.origin, related.destination());
        let pairs = match located.with_context(|| format!("{}.object.namespace", related.field))? {
            Located::Pairs(pairs) => pairs,
            labelled => {
                let found = self.find(related.origin, &Resource::namespaces(), "", labelled, primaries).await?;
                found.into_iter().map(|(namespace, other)| (namespace.name().into(), other)).collect()
            }
        };
        ensure!(pairs.len() <= MAX_OBJECTS, "there are more than {MAX_OBJECTS} namespaces, which is the limit");
        for (from, to) in &pairs {
            related.check_namespace(locator, if related.origin == Side::Service { from } else { to }, primaries)?;
        }
        Ok(pairs)
    }

    /// The originals that exist, each with the name for its copy.
    async fn find(
        &self,
        side: Side,
        resource: &Resource,
        namespace: &str,
        located: Located<'_>,
        primaries: &Primaries<'_>,
    ) -> Result<Vec<(Value, String)>> {
        let follow = |name: &str| self.syncer.interests.add(self.id, side, resource, (namespace, name));
        let mut found = Vec::new();
        match located {
            Located::Pairs(pairs) => {
                ensure!(pairs.len() <= MAX_OBJECTS, "it names more than {MAX_OBJECTS}, which is the limit");
                for (name, other) in pairs {
                    follow(&name);
                    found
                        .extend(self.on(side).find(&resource.object(namespace, &name)?).await?.map(|one| (one, other)));
                }
            }
            Located::Labelled(query, selector) => {
                follow("");
                for item in self.on(side).list(&resource.collection(namespace)?, &query, MAX_OBJECTS).await? {
                    let other = selector.rewrite(&item, primaries)?;
                    found.push((item, other));
                }
            }
        }
        Ok(found)
    }
}
