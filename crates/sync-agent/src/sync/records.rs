//! What the agent keeps in Secrets of its own namespace: a record for each related copy, so that neither the copy nor
//! its original needs a mark. Also what api-syncagent left there.

use std::collections::BTreeSet;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use warren_apis::kcp::syncagent::Side;
use warren_client::Follower;
use warren_meta::Object;

use crate::client::{Cache, Id, Resource};
use crate::{Agent, hash};

const RECORD_OF: &str = "syncagent.warren.io/record-of";
const INHERITED: &str = "syncagent.kcp.io/object-state=true";

/// It is written before its copy is made, and deleted after its copy. Its name is the lock on the copy's place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub side: Side,
    /// The workspace for which the copy is made.
    pub cluster: String,
    /// The URLs of the original and of the copy, each on its side.
    pub original: String,
    pub copy: String,
    /// The copy's, once it is known to exist.
    pub uid: String,
    pub shape: Value,
    /// Whether the copy goes with its last holder.
    pub cleanup: bool,
    pub holders: BTreeSet<Holder>,
    /// The holder that is deleting the record, and finishes that after a crash.
    pub last_holder: Option<Holder>,
    #[serde(skip)]
    pub stored: Option<Value>,
}

/// A tenant's object that refers to the copy.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Holder {
    pub resource: String,
    pub object: Id,
    pub identifier: String,
}

fn decoded(secret: &Value, key: &str) -> Option<Value> {
    serde_json::from_slice(&BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok()?).ok()
}

impl Record {
    fn read(secret: &Value) -> Option<Self> {
        Some(Self { stored: Some(secret.clone()), ..serde_json::from_value(decoded(secret, "record")?).ok()? })
    }

    pub fn is_held_for(&self, resource: &str) -> bool {
        self.holders.iter().chain(&self.last_holder).any(|holder| holder.resource == resource)
    }

    /// All workspaces compete for a place in the service cluster.
    pub fn name(agent: &Agent, side: Side, cluster: &str, copy: &str) -> String {
        let cluster = if side == Side::Kcp { cluster } else { "" };
        format!("related-{}", hash::sha1(&format!("{}|{cluster}|{copy}", agent.name)))
    }
}

#[derive(Default)]
pub(crate) struct Records {
    /// By their names and by their holders.
    own: Cache,
    /// By their names, without their data.
    inherited: Cache,
}

fn by_name(name: &str) -> Id {
    Id::new("", "", name)
}

fn path(agent: &Agent, name: &str) -> Result<String> {
    Resource::secrets().object(&agent.flags.namespace, name)
}

impl Records {
    pub async fn follow(&self, agent: &Agent) {
        let secrets = Resource::secrets().collection(&agent.flags.namespace).expect("the flag is checked");
        let follow = |selector: &str| {
            let check = agent.health.check("", "the agent's own secrets");
            Follower::new(&agent.service, &secrets, check).labelled(selector)
        };
        let file = |secret: &mut Value| {
            let holders = Record::read(secret)
                .into_iter()
                .flat_map(|record| record.holders.into_iter().chain(record.last_holder));
            holders.map(|holder| holder.object).chain([by_name(secret.name())]).collect()
        };
        let trim = |secret: &mut Value| {
            *secret = json!({"metadata": {"name": secret.name(), "namespace": secret.namespace()}});
            vec![by_name(secret.name())]
        };
        tokio::join!(
            self.own.fill(follow(&format!("{RECORD_OF}={}", agent.name)), file, |_| ()),
            self.inherited.fill(follow(INHERITED), trim, |_| ()),
        );
    }

    pub(super) async fn filled(&self) {
        tokio::join!(self.own.filled(), self.inherited.filled());
    }

    pub(super) fn holders(&self) -> Vec<Id> {
        self.own.keys().into_iter().filter(|key| !key.cluster().is_empty()).collect()
    }

    pub(super) async fn held_by(&self, object: &Id) -> Result<Vec<Record>> {
        Ok(self.own.current().await?.get(object).iter().filter_map(Record::read).collect())
    }

    pub(super) async fn named(&self, name: &str) -> Result<Option<Record>> {
        Ok(self.held_by(&by_name(name)).await?.pop())
    }

    /// Writes nothing if it is unchanged, and fails if another has changed it.
    pub(super) async fn save(&self, agent: &Agent, record: &mut Record) -> Result<()> {
        let name = Record::name(agent, record.side, &record.cluster, &record.copy);
        let new = || {
            Resource::secrets().stamp(
                json!({"metadata": {"labels": {RECORD_OF: agent.name}}}),
                &agent.flags.namespace,
                &name,
            )
        };
        let mut secret = record.stored.clone().unwrap_or_else(new);
        secret.set(&["data", "record"], BASE64_STANDARD.encode(serde_json::to_vec(record)?));
        let written = match &record.stored {
            Some(stored) if *stored == secret => return Ok(()),
            Some(_) => agent.service.replace(&path(agent, &name)?, &secret).await?,
            None => Resource::secrets().create(&agent.service, &secret, &json!({})).await?,
        };
        self.own.expect(&written);
        record.stored = Some(written);
        Ok(())
    }

    pub(super) async fn delete(&self, agent: &Agent, record: &mut Record, by: Holder) -> Result<()> {
        // A deletion tells no version that the cache could wait for. Whoever still finds the record must now write it.
        (record.holders, record.last_holder) = (BTreeSet::new(), Some(by));
        self.save(agent, record).await?;
        let Some(stored) = &record.stored else { return Ok(()) };
        agent.service.delete_unchanged(&path(agent, stored.name())?, stored).await
    }

    pub(super) async fn inherited(&self, agent: &Agent, resource: &Resource, id: &Id) -> Result<Inherited> {
        let identity = json!({"apiVersion": resource.api_version(), "kind": resource.kind, "name": id.name(), "namespace": id.namespace()});
        let name = format!("obj-state-{}-{}", id.cluster(), hash::short_sha1(&format!("{identity}\n")));
        match self.inherited.current().await?.has(&by_name(&name)) {
            true => agent.service.find(&path(agent, &name)?).await.map(Inherited),
            false => Ok(Inherited(None)),
        }
    }
}

/// What api-syncagent last synced for one original and its related objects.
pub(super) struct Inherited(Option<Value>);

impl Inherited {
    pub fn exists(&self) -> bool {
        self.0.is_some()
    }

    /// The cluster is empty for an object of the service cluster.
    pub fn of(&self, kind: &str, id: &Id) -> Option<Value> {
        let [cluster, namespace, name] = [id.cluster(), id.namespace(), id.name()].map(Value::from);
        let key = format!(r#"{{"ClusterName":{cluster},"WorkspacePath":"","Namespace":{namespace},"Name":{name}}}"#);
        // Objects of one name and two kinds share a key.
        decoded(self.0.as_ref()?, &hash::sha1(&(key + "\n"))).filter(|state| state["kind"] == kind)
    }

    pub async fn discard(self, agent: &Agent) -> Result<()> {
        let Some(secret) = self.0 else { return Ok(()) };
        agent.service.delete(&path(agent, secret.name())?, &secret).await
    }
}
