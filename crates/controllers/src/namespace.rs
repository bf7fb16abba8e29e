//! Gives a namespace its first objects, and empties it when it is deleted.

use std::collections::BTreeMap;
use std::rc::Rc;

use warren_apis::k8s::core::{ConfigMap, Namespace, NamespacePhase, ServiceAccount};
use warren_apis::typed::{Condition, ConditionType, ObjectMeta, Reason};
use warren_catalog::Residence;
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{CONFIG_MAPS, NAMESPACES, SERVICE_ACCOUNTS};
use warren_meta::{Key, Result};

use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::drain::{Drained, Held, drain_namespace};
use crate::settings::Settings;
use crate::wakes::Wakes;

const ROOT_CA: &str = "kube-root-ca.crt";
const DEFAULT_ACCOUNT: &str = "default";
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub(crate) struct Namespaces(pub Rc<Settings>);

impl Controller for Namespaces {
    fn name(&self) -> &'static str {
        "namespace"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if key.resource == NAMESPACES {
            return wakes.key(key);
        }
        if key.namespace.is_empty() {
            return;
        }
        let is_ours = (key.name == ROOT_CA && key.resource == CONFIG_MAPS)
            || (key.name == DEFAULT_ACCOUNT && key.resource == SERVICE_ACCOUNTS);
        let namespace = || cluster.find(&NAMESPACES, "", &key.namespace);
        let is_due = match change.previous {
            // This is how a start finds the content of a namespace that went before it was empty.
            None => namespace().is_none(),
            Some(_) => is_ours || (change.record.is_deleting() && namespace().is_none_or(|own| own.is_deleting())),
        };
        if is_due {
            wakes.key(&cluster.key(&NAMESPACES, "", &key.namespace));
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        let Some(record) = cluster.get(key) else { return drain_leftovers(context, key) };
        if !record.is_deleting() {
            if context.may_create() {
                context.guard(record);
                add_default_objects(context, &self.0, cluster, &key.name)?;
            }
            return Ok(Next::Done);
        }
        let mut namespace = edit::<Namespace>(record)?;
        match drain_namespace(context, key, record.size())? {
            Drained::Partly => return Ok(Next::Again),
            Drained::Held(held) => report_deletion(&mut namespace, Some(&held), context.time()),
            Drained::Wholly => {
                report_deletion(&mut namespace, None, context.time());
                namespace.spec.finalizers.retain(|finalizer| finalizer != finalizers::NAMESPACE);
            }
        }
        context.update(record, &namespace)?;
        Ok(Next::Done)
    }
}

/// Content can outlive a namespace whose finalizer was taken off by hand. It must not return with the name.
fn drain_leftovers(context: &mut Context<'_>, namespace: &Key) -> Result<Next> {
    let cluster = context.cluster;
    // The system's own clusters keep objects in namespaces that have no Namespace.
    if cluster.logical_cluster().is_none_or(|logical| Residence::told_by(logical) != Residence::Here) {
        return Ok(Next::Done);
    }
    context.guard_absent(namespace);
    match drain_namespace(context, namespace, 0)? {
        Drained::Partly => Ok(Next::Again),
        Drained::Held(_) | Drained::Wholly => Ok(Next::Done),
    }
}

/// Returns a namespace as a client's create would store it.
pub(crate) fn new_namespace(name: &str) -> Namespace {
    let mut namespace = Namespace { metadata: ObjectMeta::named(name), ..Namespace::default() };
    namespace.metadata.set_label(NAME_LABEL, name);
    namespace.spec.finalizers.push(finalizers::NAMESPACE.into());
    namespace.status.phase = Some(NamespacePhase::Active);
    namespace
}

/// Plans what every namespace has: a default ServiceAccount, and the server's certificate authority.
pub(crate) fn add_default_objects(
    context: &mut Context<'_>,
    settings: &Settings,
    cluster: Cluster<'_>,
    namespace: &str,
) -> Result<()> {
    if cluster.find(&SERVICE_ACCOUNTS, namespace, DEFAULT_ACCOUNT).is_none() {
        let account = ServiceAccount { metadata: ObjectMeta::namespaced(namespace, DEFAULT_ACCOUNT) };
        context.create_in(cluster.name(), &SERVICE_ACCOUNTS, &account)?;
    }
    let data = BTreeMap::from([("ca.crt".into(), settings.root_ca.clone())]);
    let Some(stored) = cluster.find(&CONFIG_MAPS, namespace, ROOT_CA) else {
        let root_ca = ConfigMap { metadata: ObjectMeta::namespaced(namespace, ROOT_CA), data };
        return context.create_in(cluster.name(), &CONFIG_MAPS, &root_ca);
    };
    let mut root_ca = edit::<ConfigMap>(stored)?;
    root_ca.data = data;
    context.update(stored, &root_ca)
}

/// Sets the five conditions that Kubernetes gives a namespace that is being deleted.
fn report_deletion(namespace: &mut Namespace, held: Option<&Held>, time: &str) {
    use ConditionType::{
        NamespaceContentRemaining, NamespaceDeletionContentFailure, NamespaceDeletionDiscoveryFailure,
        NamespaceDeletionGroupVersionParsingFailure, NamespaceFinalizersRemaining,
    };
    let mut set = |r#type, holds, reason, message: &str| {
        namespace.status.conditions.set(Condition::new(r#type, holds, reason, message), time);
    };
    let discovered = "All resources successfully discovered";
    set(NamespaceDeletionDiscoveryFailure, false, Reason::ResourcesDiscovered, discovered);
    let parsed = "All legacy kube types successfully parsed";
    set(NamespaceDeletionGroupVersionParsingFailure, false, Reason::ParsedGroupVersions, parsed);
    let deleted = "All content successfully deleted, may be waiting on finalization";
    set(NamespaceDeletionContentFailure, false, Reason::ContentDeleted, deleted);
    if let Some(held) = held {
        set(NamespaceContentRemaining, true, Reason::SomeResourcesRemain, &held.resources());
        let remaining = format!("Some content in the namespace has finalizers remaining: {}", held.finalizers());
        set(NamespaceFinalizersRemaining, true, Reason::SomeFinalizersRemain, &remaining);
    } else {
        set(NamespaceContentRemaining, false, Reason::ContentRemoved, "All content successfully removed");
        let finished = "All content-preserving finalizers finished";
        set(NamespaceFinalizersRemaining, false, Reason::ContentHasNoFinalizers, finished);
    }
}
