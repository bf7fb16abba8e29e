//! What the agent keeps in Secrets of its own namespace: a record for each related copy, so that neither the copy nor
//! its original needs a mark. Also what api-syncagent left there.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use warren_apis::kcp::syncagent::Side;
use warren_client::{Api, Follower};
use warren_meta::Object;

use crate::client::{Cache, Id, Resource};
use crate::hash;
use crate::health::Health;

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
}

pub(crate) struct Records {
    service: Api,
    agent_name: String,
    namespace: String,
    /// By their names and by their holders.
    own: Cache,
    /// By their names, without their data.
    inherited: Cache,
}

fn by_name(name: &str) -> Id {
    Id::new("", "", name)
}

impl Records {
    pub fn new(service: Api, agent_name: String, namespace: String) -> Self {
        Self { service, agent_name, namespace, own: Cache::default(), inherited: Cache::default() }
    }

    /// The name of a copy's record. All workspaces compete for a place in the service cluster.
    pub(super) fn name(&self, side: Side, cluster: &str, copy: &str) -> String {
        let cluster = if side == Side::Kcp { cluster } else { "" };
        format!("related-{}", hash::sha1(&format!("{}|{cluster}|{copy}", self.agent_name)))
    }

    fn path(&self, name: &str) -> Result<String> {
        Resource::secrets().object(&self.namespace, name)
    }

    pub async fn follow(&self, health: &Arc<Health>) {
        let secrets = Resource::secrets().collection(&self.namespace).expect("the flag is checked");
        let follow = |selector: &str| {
            let check = health.check("", "the agent's own secrets");
            Follower::new(&self.service, &secrets, check).labelled(selector)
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
            self.own.fill(follow(&format!("{RECORD_OF}={}", self.agent_name)), file, |_| ()),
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
    pub(super) async fn save(&self, record: &mut Record) -> Result<()> {
        let name = self.name(record.side, &record.cluster, &record.copy);
        let new = || {
            Resource::secrets().stamp(
                json!({"metadata": {"labels": {RECORD_OF: self.agent_name}}}),
                &self.namespace,
                &name,
            )
        };
        let mut secret = record.stored.clone().unwrap_or_else(new);
        secret.set(&["data", "record"], BASE64_STANDARD.encode(serde_json::to_vec(record)?));
        let written = match &record.stored {
            Some(stored) if *stored == secret => return Ok(()),
            Some(_) => self.service.replace(&self.path(&name)?, &secret).await?,
            None => Resource::secrets().create(&self.service, &secret, &json!({})).await?,
        };
        self.own.expect(&written);
        record.stored = Some(written);
        Ok(())
    }

    pub(super) async fn delete(&self, record: &mut Record, by: Holder) -> Result<()> {
        // A deletion tells no version that the cache could wait for. Whoever still finds the record must now write it.
        (record.holders, record.last_holder) = (BTreeSet::new(), Some(by));
        self.save(record).await?;
        let Some(stored) = &record.stored else { return Ok(()) };
        self.service.delete_unchanged(&self.path(stored.name())?, stored).await
    }

    pub(super) async fn inherited(&self, resource: &Resource, id: &Id) -> Result<Inherited> {
        let identity = json!({"apiVersion": resource.api_version(), "kind": resource.kind, "name": id.name(), "namespace": id.namespace()});
        let name = format!("obj-state-{}-{}", id.cluster(), hash::short_sha1(&format!("{identity}\n")));
        match self.inherited.current().await?.has(&by_name(&name)) {
            true => self.service.find(&self.path(&name)?).await.map(Inherited),
            false => Ok(Inherited(None)),
        }
    }

    pub(super) async fn discard(&self, inherited: Inherited) -> Result<()> {
        let Some(secret) = inherited.0 else { return Ok(()) };
        self.service.delete(&self.path(secret.name())?, &secret).await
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
}
