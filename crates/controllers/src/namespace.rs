//! Gives a namespace its first objects, and empties it when it is deleted.

use std::rc::Rc;

use serde_json::{Value, json};
use warren_catalog::Residence;
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{CONFIG_MAPS, NAMESPACES, SERVICE_ACCOUNTS};
use warren_meta::{ClusterName, Key, Object, Result};
use warren_registry::{Plan, namespace_content};
use warren_store::{Record, Snapshot};

use crate::controller::{Changed, Controller, Next, may_create_in};
use crate::drain::{Drained, Held, drain};
use crate::{Settings, conditions};

const ROOT_CA: &str = "kube-root-ca.crt";
const DEFAULT_ACCOUNT: &str = "default";

pub(crate) struct Namespaces(pub Rc<Settings>);

impl Controller for Namespaces {
    fn name(&self) -> &'static str {
        "namespace"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.resource == NAMESPACES {
            return wake(key);
        }
        let is_ours = (key.name == ROOT_CA && key.resource == CONFIG_MAPS)
            || (key.name == DEFAULT_ACCOUNT && key.resource == SERVICE_ACCOUNTS);
        let namespace = || state.find(&key.cluster, &NAMESPACES, "", &key.namespace);
        let is_due = match change.previous {
            _ if key.namespace.is_empty() => false,
            // This is how a start finds the content of a namespace that went before it was empty.
            None => namespace().is_none(),
            Some(_) => is_ours || (change.record.is_deleting() && namespace().is_none_or(|own| own.is_deleting())),
        };
        if is_due {
            wake(&Key::new(&key.cluster, &NAMESPACES, "", &key.namespace));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let (state, namespace) = (plan.state, plan.state.get(key));
        if let Some(active) = namespace.filter(|namespace| !namespace.is_deleting()) {
            if may_create_in(plan, &key.cluster) {
                plan.guard(active);
                add_default_objects(plan, &self.0, &key.cluster, &key.name)?;
            }
            return Ok(Next::Done);
        }
        // Content can outlive a namespace whose finalizer was taken off by hand. It must not return with the name.
        if namespace.is_none() {
            // The system's own clusters keep objects in namespaces that have no Namespace.
            if !Residence::holds(state, &key.cluster) {
                return Ok(Next::Done);
            }
            plan.guard_absent(key);
        }
        let room = namespace.map_or(0, |namespace| namespace.size());
        match (drain(plan, namespace_content(state, key), room)?, namespace) {
            (Drained::Partly, _) => return Ok(Next::Again),
            (Drained::Held(held), Some(namespace)) => report(plan, namespace, Some(&held))?,
            (Drained::Wholly, Some(namespace)) => report(plan, namespace, None)?,
            (_, None) => {}
        }
        Ok(Next::Done)
    }
}

/// A namespace as a client's create would store it.
pub(crate) fn new_namespace(name: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Namespace",
        "metadata": {"name": name, "labels": {"kubernetes.io/metadata.name": name}},
        "spec": {"finalizers": [finalizers::NAMESPACE]}, "status": {"phase": "Active"},
    })
}

/// What every namespace has: a default ServiceAccount, and the server's certificate authority.
pub(crate) fn add_default_objects(
    plan: &mut Plan<'_>,
    settings: &Settings,
    cluster: &ClusterName,
    namespace: &str,
) -> Result<()> {
    let object = |kind: &str, name: &str| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}});
    if plan.state.find(cluster, &SERVICE_ACCOUNTS, namespace, DEFAULT_ACCOUNT).is_none() {
        plan.create(cluster, &SERVICE_ACCOUNTS, &mut object("ServiceAccount", DEFAULT_ACCOUNT))?;
    }
    let stored = plan.state.find(cluster, &CONFIG_MAPS, namespace, ROOT_CA);
    let mut root_ca = stored.map_or_else(|| object("ConfigMap", ROOT_CA), |stored| stored.value());
    root_ca["data"] = json!({"ca.crt": settings.root_ca});
    match stored {
        Some(stored) => plan.update(stored, root_ca),
        None => plan.create(cluster, &CONFIG_MAPS, &mut root_ca),
    }
}

fn report(plan: &mut Plan<'_>, record: &Record, held: Option<&Held>) -> Result<()> {
    let mut namespace = record.value();
    let mut set = |name: &str, holds: bool, reason: &str, message: &str| {
        let status = if holds { "True" } else { "False" };
        let condition =
            json!({"type": format!("Namespace{name}"), "status": status, "reason": reason, "message": message});
        conditions::set(&mut namespace, condition, &plan.time);
    };
    set("DeletionDiscoveryFailure", false, "ResourcesDiscovered", "All resources successfully discovered");
    set(
        "DeletionGroupVersionParsingFailure",
        false,
        "ParsedGroupVersions",
        "All legacy kube types successfully parsed",
    );
    set(
        "DeletionContentFailure",
        false,
        "ContentDeleted",
        "All content successfully deleted, may be waiting on finalization",
    );
    if let Some(held) = held {
        let finalizers = format!("Some content in the namespace has finalizers remaining: {}", held.finalizers());
        set("ContentRemaining", true, "SomeResourcesRemain", &held.resources());
        set("FinalizersRemaining", true, "SomeFinalizersRemain", &finalizers);
    } else {
        set("ContentRemaining", false, "ContentRemoved", "All content successfully removed");
        set("FinalizersRemaining", false, "ContentHasNoFinalizers", "All content-preserving finalizers finished");
        let others: Vec<&str> =
            namespace["spec"]["finalizers"].texts().filter(|other| *other != finalizers::NAMESPACE).collect();
        namespace["spec"] = if others.is_empty() { json!({}) } else { json!({"finalizers": others}) };
    }
    plan.update(record, namespace)
}
