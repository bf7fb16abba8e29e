//! Warning Events, with which the controllers tell a tenant about one of its objects.

use warren_apis::k8s::core::{Event, EventSource, ObjectReference};
use warren_apis::typed::{ObjectMeta, PartialObject};
use warren_meta::well_known::resources::{EVENTS, NAMESPACES};
use warren_meta::{Key, Result};
use warren_store::Record;

use crate::context::Context;

pub(crate) struct Warning<'a> {
    pub component: &'a str,
    pub reason: &'a str,
    pub message: String,
    /// An object has one Event for each topic, until that expires.
    pub topic: &'a str,
}

impl Warning<'_> {
    /// Plans the Event, unless it exists or has no place. `object` must be in the context's cluster.
    pub fn record(self, context: &mut Context<'_>, object: &Record) -> Result<()> {
        let cluster = context.cluster;
        let Key { namespace, name, .. } = object.key();
        // As in Kubernetes, the events of cluster-scoped objects are in the namespace default.
        let event_namespace = if namespace.is_empty() { "default" } else { namespace };
        let event_name = format!("{}.{}", object.uid(), self.topic);
        let holder = cluster.find(&NAMESPACES, "", event_namespace);
        let Some(holder) = holder.filter(|holder| !holder.is_deleting()) else { return Ok(()) };
        if cluster.find(&EVENTS, event_namespace, &event_name).is_some() || !context.may_create() {
            return Ok(());
        }
        context.guard(holder);

        let PartialObject { api_version, kind, .. } = object.parse()?;
        let event = Event {
            metadata: ObjectMeta::namespaced(event_namespace, &event_name),
            r#type: "Warning".into(),
            reason: self.reason.into(),
            message: self.message,
            involved_object: ObjectReference {
                api_version,
                kind,
                namespace: (!namespace.is_empty()).then(|| namespace.to_string()),
                name: name.to_string(),
                uid: object.uid().into(),
            },
            source: EventSource { component: self.component.into() },
            count: 1,
            first_timestamp: context.time().into(),
            last_timestamp: context.time().into(),
            ..Event::default()
        };
        context.create(&EVENTS, &event)
    }
}
