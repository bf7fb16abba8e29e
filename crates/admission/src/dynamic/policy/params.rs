//! The objects that a binding hands to its policy.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::Value;
use warren_catalog::{Api, View, find_kind};
use warren_meta::wording::group_version_kind;
use warren_meta::{ClusterName, LabelSelector, Object, Result, SmolStr};
use warren_store::{Record, Snapshot};

use crate::dynamic::request::Request;

/// What one binding may select.
const MAX_PARAMS: usize = 1000;
/// What all the bindings that match one write may select.
const MAX_PARAMS_BYTES: usize = 8 << 20;

pub(super) struct ParamKind {
    pub api_version: SmolStr,
    pub kind: SmolStr,
}

impl ParamKind {
    pub fn of(policy_spec: &Value) -> Option<Self> {
        let spec = policy_spec.get("paramKind")?;
        Some(Self { api_version: spec["apiVersion"].text().into(), kind: spec["kind"].text().into() })
    }

    pub fn resolve(&self, state: &Snapshot, cluster: &ClusterName) -> Result<Api, String> {
        let (group, version) = self.api_version.split_once('/').unwrap_or(("", &self.api_version));
        let any_version = find_kind(state, cluster, group, &self.kind);
        let api = any_version.and_then(|api| View::Cluster(cluster.clone()).api(state, &api.kind.resource, version));
        api.ok_or_else(|| {
            let kind = group_version_kind(&self.api_version, &self.kind);
            format!("failed to find resource referenced by paramKind: '{kind}'")
        })
    }
}

pub(super) struct ParamRef {
    pub name: SmolStr,
    pub namespace: SmolStr,
    selector: Result<LabelSelector>,
    is_required: bool,
}

impl ParamRef {
    pub fn of(binding_spec: &Value) -> Option<Self> {
        binding_spec.get("paramRef").map(|spec| Self {
            name: spec["name"].text().into(),
            namespace: spec["namespace"].text().into(),
            selector: LabelSelector::from_json(&spec["selector"]),
            is_required: spec["parameterNotFoundAction"] == "Deny",
        })
    }

    pub async fn collect(&self, request: &Request<'_>, api: &Api) -> Result<Vec<Value>, String> {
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
        let mut params: Vec<Value> = records.iter().map(|record| record.value()).collect();
        request.admission.converter(api).serve(&mut params).await.map_err(|error| error.message)?;
        Ok(params)
    }

    fn find<'a>(&'a self, request: &Request<'a>, api: &Api) -> Result<Vec<&'a Arc<Record>>, String> {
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
        let (state, cluster) = (request.change.state, &request.source);
        if !self.name.is_empty() {
            return Ok(Vec::from_iter(state.find(cluster, &api.stored_as, namespace, &self.name)));
        }
        let selector = self.selector.as_ref().map_err(ToString::to_string)?;
        let all = state.list(cluster, &api.stored_as, Some(namespace));
        Ok(all.filter(|record| selector.matches(|label| record.label(label))).take(MAX_PARAMS + 1).collect())
    }
}
