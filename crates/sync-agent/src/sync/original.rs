//! What one tenant's object needs. Each step follows from the two sides alone, so a crash between any two does no harm.

mod notes;
mod status;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use warren_apis::kcp::syncagent::Side;
use warren_client::{Api, is_transient};
use warren_meta::Object;
use warren_meta::well_known::annotations;

use super::marks::{self, DETACH, FINALIZER, RESOURCE};
use super::records::Inherited;
use super::site::{Site, Wanted};
use super::{Shard, Syncer, content, pod_security};
use crate::built_in;
use crate::client::{Event, Id, Resource};
use crate::rules::{Primaries, Workspace};

/// One attempt at one object.
pub(super) struct Turn<'a> {
    pub syncer: &'a Syncer,
    pub id: &'a Id,
    shard: &'a Shard,
    /// Its workspace.
    pub api: Api,
    /// The cluster that its copy belongs in.
    pub site: &'a Site,
    /// Null if it is gone.
    original: Value,
}

impl Syncer {
    pub(super) async fn reconcile(&self, id: &Id) -> Result<()> {
        self.interests.clear(id);
        let Some(shard) = self.shards.iter().find(|shard| shard.originals.has(id)) else {
            self.told.lock().remove(id);
            return self.sweep(id).await;
        };
        let Some(original) = shard.originals.current().await?.get(id).pop() else { return Ok(()) };
        let mut turn = self.turn(id, shard, original);
        let outcome = turn.advance().await;
        if let Some(error) = outcome.as_ref().err().filter(|error| !is_transient(error)) {
            turn.tell(error).await;
        }
        outcome
    }

    fn turn<'a>(&'a self, id: &'a Id, shard: &'a Shard, original: Value) -> Turn<'a> {
        Turn { syncer: self, id, shard, api: shard.api.cluster(id.cluster()), site: &self.site, original }
    }

    /// Removes what is left of an original that went without the finalizer. Only its workspace's word counts as
    /// proof, since it is also missing from the cache while its shard is away.
    async fn sweep(&self, id: &Id) -> Result<()> {
        let resource = self.plan.originals.name();
        let has_copy = self.site.copies_of(id).await?.iter().any(|copy| copy.annotation(RESOURCE).is_some());
        let records = self.agent.records.held_by(id).await?;
        if !has_copy && !records.iter().any(|record| record.is_held_for(&resource)) {
            return Ok(());
        }
        let (path, mut failure) = (self.plan.originals.object(id.namespace(), id.name())?, None);
        for shard in &self.shards {
            let mut turn = self.turn(id, shard, Value::Null);
            match turn.api.find(&path).await {
                Ok(Some(_)) => return Ok(()),
                Ok(None) => return turn.withdraw().await,
                Err(error) => failure = failure.or(Some(error).filter(is_transient)),
            }
        }
        tracing::info!(object = id.to_string(), "a copy stays, since its workspace does not answer for its original");
        failure.map_or(Ok(()), Err)
    }
}

impl Turn<'_> {
    async fn advance(&mut self) -> Result<()> {
        let (original, deletion) = (&self.original, self.syncer.plan.rules.spec.deletion.as_ref());
        if !original.is_deleting() {
            return if self.passes_filter().await? { self.keep().await } else { self.withdraw().await };
        }
        if original.annotation(DETACH) == Some("true") {
            return self.detach().await;
        }
        let mut awaited = deletion.iter().flat_map(|deletion| &deletion.wait_for_finalizers);
        match awaited.any(|finalizer| finalizer != FINALIZER && original.has_finalizer(finalizer)) {
            true => self.keep().await,
            false => self.withdraw().await,
        }
    }

    async fn passes_filter(&self) -> Result<bool> {
        let (rules, namespace) = (&self.syncer.plan.rules, self.id.namespace());
        let is_chosen = rules.resource_filter.matches(|key| self.original.label(key));
        let Some(filter) = rules.namespace_filter.as_ref().filter(|_| is_chosen && !namespace.is_empty()) else {
            return Ok(is_chosen);
        };
        self.syncer.interests.add(self.id, Side::Kcp, &Resource::namespaces(), ("", namespace));
        let namespace = self.api.get(&Resource::namespaces().object("", namespace)?).await.context("its namespace")?;
        Ok(filter.matches(|key| namespace.label(key)))
    }

    async fn workspace_path(&self) -> Result<String> {
        if !self.syncer.plan.rules.needs_paths() {
            return Ok(String::new());
        }
        let logical = self.api.get("/apis/core.kcp.io/v1alpha1/logicalclusters/cluster").await;
        Ok(logical.context("its workspace's path")?.annotation(annotations::PATH).unwrap_or(self.id.cluster()).into())
    }

    async fn inherited(&self) -> Result<Inherited> {
        let Syncer { agent, plan, .. } = self.syncer;
        agent.records.inherited(&plan.originals, self.id).await
    }

    async fn keep(&mut self) -> Result<()> {
        let (copy, inherited) = (self.site.copy_of(self.id).await?, self.inherited().await?);
        if copy.is_none() && self.original.is_deleting() {
            return Ok(());
        }
        ensure!(!marks::has_nested_link(&self.original), "the label {} is reserved, in templates too", marks::CLUSTER);
        if self.hold().await? {
            self.event(Event::normal("ObjectAccepted", "The provider has seen the object.")).await;
        }
        let workspace = Workspace { cluster: self.id.cluster(), path: self.workspace_path().await? };
        let Some(copy) = copy else { return self.place(&workspace).await };
        // It is made anew once it is gone.
        if copy.is_deleting() {
            return Ok(());
        }
        let plan = &self.syncer.plan;
        let wanted = self
            .wanted(&plan.rules.mutations.of_spec(&self.confined(&self.original, &plan.copies), &copy)?, &workspace);
        let last = inherited.of(&plan.originals.kind, self.id).map(|state| content::of(&state));
        let updated = self.site.update(&copy, &wanted, last).await;
        if let Ok(Some(_)) = updated {
            self.event(Event::normal("ObjectSynced", "The provider has the object's latest change.")).await;
        }
        // The status of a copy whose change was refused is still news.
        let latest = updated.as_ref().ok().and_then(Option::as_ref).unwrap_or(&copy).clone();
        self.return_status(&latest, updated.is_ok()).await?;
        updated.context("the service cluster refused the change")?;

        let primaries = Primaries { original: &self.original, copy: &latest, workspace: &workspace };
        let delivered = self.sync_related(&primaries, &inherited).await?;
        self.note_success(delivered).await?;
        self.syncer.agent.records.discard(inherited).await
    }

    /// What the publication's mutations start from, for an object that goes to the service cluster.
    pub fn confined(&self, original: &Value, copies: &Resource) -> Value {
        pod_security::confined(original, copies, &self.syncer.agent.flags.pod_security)
    }

    fn wanted<'a>(&'a self, mutated: &Value, workspace: &'a Workspace<'_>) -> Wanted<'a> {
        let content = built_in::portable(&self.site.resource, content::of(mutated));
        Wanted { original: self.id, workspace_path: &workspace.path, content }
    }

    /// Its watch event brings the next turn.
    async fn place(&self, workspace: &Workspace<'_>) -> Result<()> {
        let (rules, copies) = (&self.syncer.plan.rules, &self.site.resource);
        let (namespace, name) = rules.naming.place(&self.original, workspace, copies)?;
        let original = self.confined(&self.original, copies);
        let mutated = rules.mutations.of_spec(&original, &copies.stamp(original.clone(), &namespace, &name))?;
        let (namespace, name) = rules.naming.place(&mutated, workspace, copies)?;
        let created = self.site.create(&self.wanted(&mutated, workspace), (&namespace, &name)).await;
        created.context("the service cluster refused the object")?;
        self.event(Event::normal("ObjectPlaced", "The provider has the object.")).await;
        Ok(())
    }

    /// Related copies go first, then the copy, then the finalizer.
    async fn withdraw(&mut self) -> Result<()> {
        let (copies, inherited) = (self.site.copies_of(self.id).await?, self.inherited().await?);
        // From here on, the note says that the finalizer is this agent's to remove.
        if !copies.is_empty() && self.original.has_finalizer(FINALIZER) {
            self.hold().await?;
        }
        if let Some(copy) = copies.first().filter(|_| inherited.exists() && !self.original.is_null()) {
            // This records what api-syncagent made, so that it goes too.
            let workspace = Workspace { cluster: self.id.cluster(), path: self.workspace_path().await? };
            let _ = self
                .sync_related(&Primaries { original: &self.original, copy, workspace: &workspace }, &inherited)
                .await;
        }
        self.release_related().await?;
        if !copies.is_empty() || self.is_held().await {
            self.syncer.agent.records.discard(inherited).await?;
        }
        for copy in copies.iter().filter(|copy| !copy.is_deleting()) {
            self.site.delete(copy).await.context("the service cluster refused the deletion")?;
            self.event(Event::normal("ObjectCleanup", "The provider is deleting the object.")).await;
        }
        if copies.is_empty() && self.is_held().await {
            self.event(Event::normal("ObjectDeleted", "The provider has deleted the object.")).await;
            self.release().await?;
        }
        Ok(())
    }

    /// Needs no word from the service cluster. What it leaves is swept when that answers.
    async fn detach(&mut self) -> Result<()> {
        if !self.original.has_finalizer(FINALIZER) {
            return Ok(());
        }
        let left = Vec::from_iter(self.site.copies.get(self.id).iter().map(|copy| Id::of(copy).to_string()));
        tracing::warn!(object = self.id.to_string(), ?left, "detached");
        let message = format!("The object was let go without waiting. Left with the provider: {} copy.", left.len());
        self.event(Event::warning("ObjectDetached", &message)).await;
        self.release().await
    }

    pub async fn event(&self, event: Event<'_>) {
        if !self.original.is_null() {
            event.record(&self.api, &self.syncer.agent.name, &self.original).await;
        }
    }
}
