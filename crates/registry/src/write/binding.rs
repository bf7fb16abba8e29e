//! `pods/binding`, which is the only way to give a stored Pod its node.

use std::sync::Arc;

use serde_json::{Value, json};
use warren_admission::{Change, Operation};
use warren_meta::{Key, Object, Resource, Result, Status, now};
use warren_store::Record;

use super::identity::check_name;
use crate::{Call, Registry, WriteOptions, edit};

impl Registry {
    /// Returns `None` if the Pod changed meanwhile.
    pub(crate) async fn bind_pod(
        &self,
        call: &mut Call,
        mut binding: Value,
        options: &WriteOptions,
    ) -> Result<Option<Arc<Record>>> {
        let kind = Arc::clone(call.kind());
        let key = call.key(&call.permit.name)?;
        let state = Arc::clone(&call.state);
        edit::confine_to_namespace(&mut binding, &key.namespace)?;
        check_name(&binding, &key.name)?;
        let stored = call.find(&state, &key)?.ok_or_else(|| call.not_found(&key.name))?;
        let change = Change {
            state: &state,
            user: &call.permit.user,
            api: &call.api,
            key: &key,
            operation: Operation::Create,
            subresource: call.subresource,
            old: None,
            dry_run: options.dry_run,
            options: &|| options.to_json(true),
        };
        if self.admission.mutate(&change, Some(&mut binding), &mut call.warnings).await? {
            kind.normalize(&mut binding).map_err(Status::internal)?;
        }
        let errors = kind.validate(&binding, None, None, &mut call.warnings);
        if !errors.is_empty() {
            return Err(Status::invalid(&kind.group, &kind.kind, &key.name, &errors));
        }
        self.admission.validate(&change, Some(&binding), &mut call.warnings).await?;

        let mut pod = stored.value();
        check_unbound(&key, &pod, &binding)?;
        assign(&mut pod, binding["target"]["name"].text());
        let update = Change { operation: Operation::Update, ..change };
        if self.commit_update(&update, call.share.as_ref(), stored, pod, true).await?.is_none() {
            return Ok(None);
        }
        Record::detached(&key, &binding, 0).map(Some)
    }
}

fn check_unbound(key: &Key, pod: &Value, binding: &Value) -> Result<()> {
    let name = &key.name;
    let is_other = |field: &str| !["", pod["metadata"][field].text()].contains(&binding["metadata"][field].text());
    let why = if is_other("uid") {
        format!("pod {name} no longer has the UID {}", binding.uid())
    } else if pod.is_deleting() {
        format!("pod {name} is being deleted, cannot be assigned to a host")
    } else if let Some(node) = pod["spec"]["nodeName"].as_str() {
        format!("pod {name} is already assigned to node {node:?}")
    } else if !pod["spec"]["schedulingGates"].is_null() {
        format!("pod {name} has non-empty .spec.schedulingGates")
    } else {
        return Ok(());
    };
    Err(Status::conflict(&Resource::new("", "pods/binding"), name, why))
}

fn assign(pod: &mut Value, node: &str) {
    pod.set(&["spec", "nodeName"], node);
    pod.unset(&["status", "nominatedNodeName"]);
    let mut conditions = pod["status"]["conditions"].items().to_vec();
    let is_scheduled = |condition: &Value| condition["type"] == "PodScheduled" && condition["status"] == "True";
    if !conditions.iter().any(is_scheduled) {
        conditions.retain(|condition| condition["type"] != "PodScheduled");
        conditions.push(
            json!({"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": now()}),
        );
    }
    pod.set(&["status", "conditions"], conditions);
}
