//! A cluster that holds copies. It is told what a copy should be, and knows neither workspaces nor rules.

use anyhow::{Result, bail, ensure};
use serde_json::Value;
use warren_client::{Api, Follower, refusal};
use warren_meta::Object;

use super::marks::{self, AGENT, CLUSTER, PATH, RESOURCE, SYNCED};
use super::{content, pod_security};
use crate::Agent;
use crate::built_in;
use crate::client::{Cache, Id, Resource};

pub(super) struct Site {
    pub api: Api,
    pub resource: Resource,
    /// By their originals.
    pub copies: Cache,
    /// The content of a namespace that has to be made there.
    pub new_namespace: Value,
    agent: String,
    /// The name of the originals' resource.
    originals: String,
}

pub(super) struct Wanted<'a> {
    pub original: &'a Id,
    /// Empty if the publication does not ask for it.
    pub workspace_path: &'a str,
    pub content: Value,
}

impl Site {
    pub fn new(agent: &Agent, resource: Resource, originals: String) -> Self {
        let (api, new_namespace) = (agent.service.clone(), pod_security::namespace(&agent.flags.pod_security));
        Self { api, resource, copies: Cache::default(), new_namespace, agent: agent.name.clone(), originals }
    }

    pub async fn follow(&self, from: Follower, changed: impl Fn(&Id) + Sync) {
        let from = from.labelled(&format!("{CLUSTER},{AGENT}={}", self.agent));
        self.copies.fill(from, |copy| Vec::from_iter(self.original_of(copy)), changed).await;
    }

    /// `None` for an object that is not one of these copies.
    fn original_of(&self, object: &Value) -> Option<Id> {
        let is_ours = object.label(AGENT) == Some(&self.agent)
            && object.annotation(RESOURCE).is_none_or(|resource| resource == self.originals);
        marks::original_of(object).filter(|_| is_ours)
    }

    pub async fn copies_of(&self, original: &Id) -> Result<Vec<Value>> {
        let mut copies = self.copies.current().await?.get(original);
        // An operator may pass a copy's labels on to an object of the same kind that it owns.
        let uids = Vec::from_iter(copies.iter().map(|copy| copy["metadata"]["uid"].clone()));
        copies.retain(|copy| {
            !copy["metadata"]["ownerReferences"].items().iter().any(|owner| uids.contains(&owner["uid"]))
        });
        Ok(copies)
    }

    pub async fn copy_of(&self, original: &Id) -> Result<Option<Value>> {
        let mut copies = self.copies_of(original).await?;
        ensure!(copies.len() < 2, "the service cluster has {} objects that are labelled as its copy", copies.len());
        Ok(copies.pop())
    }

    /// It never takes over what is at the place already.
    pub async fn create(&self, wanted: &Wanted<'_>, (namespace, name): (&str, &str)) -> Result<Value> {
        let path = self.resource.object(namespace, name)?;
        let mut copy = self.resource.stamp(wanted.content.clone(), namespace, name);
        self.mark(&mut copy, wanted, &content::fingerprint(&wanted.content));
        let created = match self.resource.create(&self.api, &copy, &self.new_namespace).await {
            Err(taken) if refusal(&taken) == Some(409) => match self.api.find(&path).await? {
                Some(found) if self.original_of(&found).as_ref() == Some(wanted.original) => found,
                Some(_) => bail!("the name {name:?} is in use in the service cluster"),
                None => return Err(taken),
            },
            other => other?,
        };
        self.copies.expect(&created);
        Ok(created)
    }

    /// `None` if there is nothing to change. `inherited` is what api-syncagent last wrote.
    pub async fn update(&self, copy: &Value, wanted: &Wanted<'_>, inherited: Option<Value>) -> Result<Option<Value>> {
        let own = copy.annotation(SYNCED).and_then(|print| serde_json::from_str(print).ok());
        let old = own.or(inherited.as_ref().map(content::fingerprint)).unwrap_or_default();
        let (new, mut changed) = (content::fingerprint(&wanted.content), copy.clone());
        content::update(&mut changed, &old, &new, &wanted.content);
        built_in::keep_admitted(&self.resource, &mut changed, copy);
        self.mark(&mut changed, wanted, &new);
        if changed == *copy {
            return Ok(None);
        }
        let written = self.api.replace(&self.resource.path_of(copy)?, &changed).await?;
        self.copies.expect(&written);
        Ok(Some(written))
    }

    /// The fingerprint is written with the change that it describes, so a crash cannot come between them.
    fn mark(&self, copy: &mut Value, wanted: &Wanted<'_>, fingerprint: &Value) {
        marks::link(copy, wanted.original);
        copy.set_label(AGENT, &self.agent);
        copy.set_annotation(RESOURCE, &self.originals);
        copy.set_annotation(SYNCED, &fingerprint.to_string());
        if !wanted.workspace_path.is_empty() {
            copy.set_annotation(PATH, wanted.workspace_path);
        }
    }

    /// The watch tells when it is gone.
    pub async fn delete(&self, copy: &Value) -> Result<()> {
        self.api.delete(&self.resource.path_of(copy)?, copy).await
    }
}
