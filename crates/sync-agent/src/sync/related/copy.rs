//! One related copy. Its record says whose it is, so nothing that the agent did not make is ever written or deleted.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use warren_apis::kcp::syncagent::Side;
use warren_client::refusal;
use warren_meta::Object;

use crate::built_in;
use crate::client::{Event, Id, MANAGER, Resource};
use crate::rules::Related;
use crate::sync::content;
use crate::sync::marks::{CLUSTER, FINALIZER};
use crate::sync::original::Turn;
use crate::sync::records::{Inherited, Record};

pub(super) struct Pair<'a> {
    pub related: &'a Related,
    /// The original's and the copy's.
    pub resources: &'a [Resource; 2],
    pub original: Value,
    pub place: Id,
}

impl Pair<'_> {
    pub fn copy_path(&self) -> Result<String> {
        self.resources[1].object(self.place.namespace(), self.place.name())
    }

    fn stamp(&self, content: Value) -> Value {
        self.resources[1].stamp(content, self.place.namespace(), self.place.name())
    }
}

/// A record lacks the UID if the agent stopped just after it made the copy.
fn is_copy_of(record: &Record, object: &Value) -> bool {
    match record.uid.as_str() {
        "" => is_made_by_an_agent(object),
        uid => uid == object.uid(),
    }
}

fn is_made_by_an_agent(object: &Value) -> bool {
    object.label(CLUSTER).is_none()
        && object["metadata"]["managedFields"].items().iter().any(|entry| entry["manager"] == MANAGER)
}

/// Whether api-syncagent made the copy. `last` is what it last synced, and `content` is what is due now.
fn is_inherited(copy: &Value, last: Option<&Value>, content: &Value, shares_state: bool) -> bool {
    let holds = |object: &Value, known: &Value| {
        known.as_object().into_iter().flatten().all(|(field, value)| field == "metadata" || object[field] == *value)
    };
    match last {
        Some(last) => holds(copy, last) || holds(copy, content),
        // Without a state to vouch for it, the copy may have nothing that the original lacks.
        None => shares_state && holds(copy, content) && holds(content, &content::of(copy)),
    }
}

impl Turn<'_> {
    pub(super) async fn sync_pair(&self, pair: &Pair<'_>, inherited: &Inherited) -> Result<()> {
        let (Pair { related, resources: [originals, copies], original, place }, agent) = (pair, &self.syncer.agent);
        let (side, cluster, path) = (related.destination(), self.id.cluster(), pair.copy_path()?);
        self.check_origin(pair).await?;
        self.syncer.interests.add(self.id, side, copies, (place.namespace(), place.name()));
        let copy = self.on(side).find(&path).await?;
        let (sent, new_namespace) = match side {
            Side::Service => (self.confined(original, copies), self.site.new_namespace.clone()),
            Side::Kcp => (original.clone(), json!({})),
        };
        let content =
            content::of(&related.mutations.of_spec(&sent, copy.as_ref().unwrap_or(&pair.stamp(sent.clone())))?);
        let content = built_in::portable(copies, content);
        let from =
            originals.id(if related.origin == Side::Kcp { cluster } else { "" }, original.namespace(), original.name());
        let last = inherited.of(&originals.kind, &from).map(|state| content::of(&state));
        // api-syncagent kept one state for an original and a primary of the same name. It may be the primary's.
        let shares_state = inherited.exists() && from == *self.id && original.has_finalizer(FINALIZER);

        let (original_path, shape) = (originals.path_of(original)?, content::shape(&content));
        let taken = || anyhow::anyhow!("the name {:?} is in use by another {}", place.name(), copies.kind);
        let mut record = match agent.records.named(&agent.records.name(side, cluster, &path)).await? {
            Some(record) if record.cluster == cluster && record.original == original_path => record,
            // The original has changed, for all that refer to the copy.
            Some(record) if record.holders.iter().all(|holder| *holder == self.holder(&related.identifier)) => {
                Record { cluster: cluster.into(), original: original_path, ..record }
            }
            Some(_) => return Err(taken()),
            None => {
                // api-syncagent made it, or it stayed in the workspace when an earlier holder went.
                let is_ours = |copy: &Value| {
                    is_inherited(copy, last.as_ref(), &content, shares_state)
                        || (side == Side::Kcp && is_made_by_an_agent(copy))
                };
                if !copy.iter().all(is_ours) {
                    return Err(taken());
                }
                Record {
                    side,
                    cluster: cluster.into(),
                    original: original_path,
                    copy: path.clone(),
                    uid: copy.as_ref().map_or("", Object::uid).into(),
                    shape: content::shape(last.as_ref().unwrap_or(&content)),
                    cleanup: related.cleanup,
                    holders: [].into(),
                    last_holder: None,
                    stored: None,
                }
            }
        };
        match &copy {
            Some(copy) if !is_copy_of(&record, copy) => return Err(taken()),
            Some(_) => {}
            None => record.uid.clear(),
        }
        // Before the write, the record has every field that the copy may have afterwards.
        let before = record.shape.clone();
        json_patch::merge(&mut record.shape, &shape);
        record.holders.insert(self.holder(&related.identifier));
        (record.cleanup, record.last_holder) = (related.cleanup, None);
        agent.records.save(&mut record).await?;
        let copy = match copy {
            None => copies.create(self.on(side), &pair.stamp(content), &new_namespace).await?,
            Some(copy) => {
                let mut changed = copy.clone();
                content::update(&mut changed, &before, &content::fingerprint(&content), &content);
                built_in::keep_admitted(copies, &mut changed, &copy);
                content::tidy(&mut changed);
                if changed == copy { copy } else { self.on(side).replace(&path, &changed).await? }
            }
        };
        (record.uid, record.shape) = (copy.uid().into(), shape);
        agent.records.save(&mut record).await?;
        if (last.is_some() || shares_state) && related.origin == Side::Kcp {
            self.free_original(pair).await?;
        }
        if related.sync_status { self.forward_status(pair, copy).await } else { Ok(()) }
    }

    /// No reference leads one tenant to what the service cluster holds for another.
    async fn check_origin(&self, Pair { related, resources, original, .. }: &Pair<'_>) -> Result<()> {
        if related.origin == Side::Service {
            let (agent, cluster) = (&self.syncer.agent, self.id.cluster());
            let record = agent.records.name(Side::Service, "", &resources[0].path_of(original)?);
            let record = agent.records.named(&record).await?;
            let mut owners = original.label(CLUSTER).into_iter().chain(record.as_ref().map(|record| &*record.cluster));
            ensure!(owners.all(|owner| owner == cluster), "it belongs to another workspace");
        }
        Ok(())
    }

    /// api-syncagent held it with its finalizer. Here the record is enough to delete the copy afterwards.
    async fn free_original(&self, pair: &Pair<'_>) -> Result<()> {
        let mut freed = pair.original.clone();
        freed.remove_finalizer(FINALIZER);
        if freed != pair.original {
            self.api.replace(&pair.resources[0].path_of(&freed)?, &freed).await?;
        }
        Ok(())
    }

    async fn forward_status(&self, pair: &Pair<'_>, mut copy: Value) -> Result<()> {
        let status = pair.related.mutations.of_status(&pair.original, &copy)?;
        if status == copy["status"] {
            return Ok(());
        }
        copy["status"] = status;
        match self.on(pair.related.destination()).replace(&(pair.copy_path()? + "/status"), &copy).await {
            Err(error) if refusal(&error) == Some(404) => {
                let message = format!("{} has no status subresource.", pair.resources[1].name());
                self.event(Event::warning("StatusSubresourceMissing", &message)).await;
            }
            Err(error) => bail!(error),
            Ok(_) => {}
        }
        Ok(())
    }

    pub(super) async fn delete_copy(&self, record: &Record) -> Result<()> {
        let api = self.on(record.side);
        let delete = async {
            match api.find(&record.copy).await?.filter(|found| is_copy_of(record, found)) {
                Some(copy) => api.delete(&record.copy, &copy).await,
                None => Ok(()),
            }
        };
        match delete.await {
            // A tenant that has withdrawn the claim keeps the copy, and can still delete its own object.
            Err(error) if record.side == Side::Kcp && matches!(refusal(&error), Some(403 | 404)) => Ok(()),
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_whose_state_the_primary_took_is_inherited_only_if_it_is_equal() {
        let copy = json!({"kind": "Secret", "metadata": {"name": "a"}, "type": "Opaque", "data": {"word": "b25l"}});
        let (same, less) = (content::of(&copy), content::of(&json!({"type": "Opaque"})));
        assert!(is_inherited(&copy, None, &same, true));
        assert!(!is_inherited(&copy, None, &same, false));
        assert!(!is_inherited(&copy, None, &less, true));
        assert!(is_inherited(&copy, Some(&same), &less, false));
    }
}
