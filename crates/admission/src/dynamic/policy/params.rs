//! The objects that a binding hands to its policy.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::Value;
use warren_budget::{MemoryBudget, tree};
use warren_catalog::{Api, View, find_kind};
use warren_meta::wording::group_version_kind;
use warren_meta::{ClusterName, LabelSelector, Result, SmolStr};
use warren_store::{Loaded, Record, Snapshot};

use crate::dynamic::configuration::{ParamKind, ParamRef, ParameterNotFoundAction};
use crate::dynamic::request::AdmissionRequest;

/// The most that one binding may select.
const MAX_PARAMS: usize = 1000;
/// The most that all the bindings that match one write may select.
const MAX_PARAMS_BYTES: usize = 8 << 20;

/// Returns the API by which a cluster serves a policy's params.
pub(super) fn param_api(params: &ParamKind, state: &Snapshot, cluster: &ClusterName) -> Loaded<Result<Api, String>> {
    let (group, version) = params.api_version.split_once('/').unwrap_or(("", &params.api_version));
    let api = match find_kind(state, cluster, group, &params.kind)? {
        Some(any_version) => View::Cluster(cluster.clone()).api(state, &any_version.kind.resource, version)?,
        None => None,
    };
    Ok(api.ok_or_else(|| {
        let kind = group_version_kind(&params.api_version, &params.kind);
        format!("failed to find resource referenced by paramKind: '{kind}'")
    }))
}

/// A binding's `paramRef`, with its selector compiled.
pub(super) struct ParamSelector {
    name: SmolStr,
    namespace: SmolStr,
    selector: Result<LabelSelector>,
    is_required: bool,
}

impl ParamSelector {
    pub fn new(reference: ParamRef) -> Self {
        Self {
            name: reference.name,
            namespace: reference.namespace,
            selector: reference.selector.compile(),
            is_required: reference.parameter_not_found_action == ParameterNotFoundAction::Deny,
        }
    }

    pub async fn collect(&self, request: &AdmissionRequest<'_>, api: &Api) -> Result<Vec<Value>, String> {
        let records = self.find(request, api)?;
        if records.is_empty() && self.is_required {
            return Err("no params found for policy binding with `Deny` parameterNotFoundAction".into());
        }
        if let Some(why) = records.iter().find_map(|record| warren_catalog::why_withheld(record)) {
            return Err(format!("the params are not on this shard: {why}"));
        }
        if records.len() > MAX_PARAMS {
            return Err(format!("paramRef selects more than the limit of {MAX_PARAMS} objects"));
        }
        let bytes = records.iter().map(|record| record.size()).sum();
        if request.param_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > MAX_PARAMS_BYTES {
            return Err(format!("the request's params together exceed the limit of {MAX_PARAMS_BYTES} bytes"));
        }
        let mut params = Vec::new();
        // They are read one at a time, since defaults can make each far larger than it is stored.
        for record in records {
            let mut param = [record.value()];
            request.converter(api).serve(&mut param).await.map_err(|error| error.message)?;
            let bytes = tree::bytes_of(&param[0]);
            if request.param_memory.fetch_add(bytes, Ordering::Relaxed) + bytes
                > MemoryBudget::current().parsed_object()
            {
                return Err(tree::excess("the sum of the request's params"));
            }
            params.extend(param);
        }
        Ok(params)
    }

    fn find<'a>(&'a self, request: &AdmissionRequest<'a>, api: &Api) -> Result<Vec<&'a Arc<Record>>, String> {
        let namespace = match (api.kind.namespaced, self.namespace.as_str(), request.namespace()) {
            (false, "", _) => "",
            (false, ..) => {
                return Err("paramRef.namespace must not be provided for a cluster-scoped `paramKind`".into());
            }
            (true, "", "") => {
                return Err(
                    "cannot use namespaced paramRef in policy binding that matches cluster-scoped resources".into()
                );
            }
            (true, "", namespace) | (true, namespace, _) => namespace,
        };
        if !self.name.is_empty() {
            return Ok(Vec::from_iter(request.in_source.find(&api.stored_as, namespace, &self.name)));
        }
        let selector = self.selector.as_ref().map_err(ToString::to_string)?;
        let all = request.in_source.list(&api.stored_as, Some(namespace));
        Ok(all.filter(|record| selector.matches(|label| record.label(label))).take(MAX_PARAMS + 1).collect())
    }
}
