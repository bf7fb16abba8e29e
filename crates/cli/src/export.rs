//! An APIExport that a command names.

use anyhow::{Context, Result};
use serde_json::Value;
use warren_meta::well_known::annotations;
use warren_meta::{ClusterName, Object, WorkspacePath, names};

use crate::api::{Api, EXPORTS, refusal};

const SLICES: &str = "apis/apis.kcp.io/v1alpha1/apiexportendpointslices";

pub struct Export {
    pub object: Value,
    pub cluster: ClusterName,
    /// The URLs of its virtual workspace, one for each shard that has consumers.
    pub endpoints: Vec<String>,
    /// False if no endpoint slice speaks for all shards.
    pub has_all_endpoints: bool,
}

impl Export {
    pub async fn find(api: &Api, (path, name): &(WorkspacePath, String)) -> Result<Self> {
        let object = api.get(path, &format!("{EXPORTS}/{name}")).await;
        let object = object.with_context(|| format!("failed to get APIExport {name:?} in {path}"))?;
        let cluster = object.annotation(annotations::CLUSTER).and_then(ClusterName::parse);
        let cluster = cluster.context("the APIExport does not name its cluster")?;
        let slice = api.get(path, &format!("{SLICES}/{name}")).await;
        let slice = match refusal(&slice) {
            Some(404) => Value::Null,
            _ => slice.with_context(|| format!("failed to get APIExportEndpointSlice {name:?} in {path}"))?,
        };
        let endpoints = slice["status"]["endpoints"].items().iter().map(|found| found["url"].text().into()).collect();
        let has_all_endpoints = !slice.is_null() && slice["spec"]["partition"].text().is_empty();
        Ok(Self { object, cluster, endpoints, has_all_endpoints })
    }

    /// The URL of one of its views on each shard with consumers, or else on the server at `base`.
    pub fn views(&self, view: &str, base: &str) -> Vec<String> {
        let mut hosts: Vec<&str> =
            self.endpoints.iter().filter_map(|url| Some(url.rsplit_once("/services/apiexport/")?.0)).collect();
        if hosts.is_empty() {
            hosts.push(base);
        }
        hosts.iter().map(|host| format!("{host}/services/{view}/{}/{}", self.cluster, self.object.name())).collect()
    }
}

pub fn reference(text: &str) -> Result<(WorkspacePath, String)> {
    let parts = text.strip_prefix(':').unwrap_or(text).rsplit_once(':');
    let parts = parts.filter(|(_, name)| names::dns_subdomain(name).is_empty());
    let parsed = parts.and_then(|(path, name)| Some((WorkspacePath::parse(path)?, name.to_owned())));
    parsed.context("expected the export's workspace and name, such as root:provider:widgets")
}
