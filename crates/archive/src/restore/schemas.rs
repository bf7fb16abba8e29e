//! The shard's copies of the schemas that restored bindings serve, so that their objects are there from the start.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use warren_authz::is_operator;
use warren_catalog::Binding;
use warren_controllers::bound_crd;
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::{API_RESOURCE_SCHEMAS, CRDS};
use warren_meta::{ClusterName, Key, Object, Result, now};
use warren_store::Record;

use super::rewrite::Rewrite;

pub(super) fn missing_copies(rewrite: &Rewrite<'_>, bindings: &[Arc<Record>]) -> Result<Vec<(Key, Value)>> {
    let state = rewrite.state;
    let contents = rewrite.contents;
    // By the UID of their schema.
    let mut sources: BTreeMap<String, Value> = BTreeMap::new();
    // The provider may have deleted a schema that is still served. All tenants share its copy.
    if is_operator(&rewrite.request.user) {
        for key in contents.keys_of(&CRDS).filter(|key| key.cluster == ClusterName::BOUND_CRDS) {
            let copy = contents.object(key)?;
            sources.extend([key.name.to_string(), rewrite.uid(&key.name)].map(|uid| (uid, copy.clone())));
        }
    }
    for key in contents.keys_of(&API_RESOURCE_SCHEMAS) {
        let (key, schema) = rewrite.object(key)?;
        if rewrite.is_clone || !sources.contains_key(schema.uid()) {
            sources.insert(schema.uid().into(), bound_crd(&key, &schema, &now())?);
        }
    }

    let mut copies = BTreeMap::new();
    for binding in bindings.iter().map(|binding| Binding::of(binding)) {
        for bound in &binding.resources {
            let key = Key::new(&ClusterName::BOUND_CRDS, &CRDS, "", &bound.schema_uid);
            if state.get(&key)?.is_some() || copies.contains_key(&key) {
                continue;
            }
            let live = match &binding.export_cluster {
                Some(cluster) => {
                    rewrite.reader.get(&Key::new(cluster, &API_RESOURCE_SCHEMAS, "", &bound.schema_name))?
                }
                None => None,
            };
            let live = live.filter(|schema| schema.uid() == bound.schema_uid);
            let live = live.map(|schema| bound_crd(schema.key(), &schema.value(), &now())).transpose()?;
            if let Some(mut copy) = live.or_else(|| sources.remove(bound.schema_uid.as_str())) {
                copy.set(&["metadata", "name"], key.name.as_str());
                if copy.uid().is_empty() {
                    copy.set(&["metadata", "uid"], uuid::Uuid::new_v4().to_string());
                }
                copy.set_annotation(annotations::CLUSTER, key.cluster.as_str());
                copies.insert(key, copy);
            }
        }
    }
    Ok(copies.into_iter().collect())
}
