//! `crd-puller`: a cluster's resources as CRD files.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::Value;
use warren_apis::{builtins, pulled};
use warren_meta::{Object, names};

use crate::api::{Api, refusal};
use crate::discovery::{Discovered, discover_all, root_of};
use crate::manifests;
use crate::session::Connection;

#[derive(Debug, Args)]
pub struct Puller {
    /// Such as `pods,deployments.apps` [default: all that can be listed and that a workspace lacks]
    #[arg(short, long, value_name = "RESOURCE", value_delimiter = ',')]
    resources: Vec<String>,
    /// Where to write a file for each
    #[arg(long, value_name = "DIR", default_value = ".")]
    output_dir: PathBuf,
    #[command(flatten)]
    connection: Connection,
}

impl Puller {
    pub async fn run(self) -> Result<()> {
        let session = self.connection.open()?;
        let (api, prefix) = (session.connect().await?, session.prefix());
        let (served, unread) = discover_all(&api, prefix).await?;
        unread.iter().for_each(|error| eprintln!("Warning: {error:#}"));
        ensure!(
            unread.is_empty() || !self.resources.is_empty(),
            "not all of the cluster's APIs can be read; name those that you want with --resources"
        );
        let named = |typed: &String| {
            let found = served.iter().find(|found| found.answers_to(typed));
            found.with_context(|| format!("the server has no resource {typed:?}"))
        };
        let chosen: Vec<&Discovered> = match &self.resources[..] {
            [] => served.iter().filter(|found| is_worth_pulling(found)).collect(),
            typed => typed.iter().map(named).collect::<Result<_>>()?,
        };
        fs::create_dir_all(&self.output_dir).with_context(|| self.output_dir.display().to_string())?;
        let mut documents = BTreeMap::new();
        for resource in chosen {
            let name = resource.name();
            // It becomes a file's name.
            ensure!(names::dns_subdomain(&name).is_empty(), "the server has a resource with the invalid name {name:?}");
            let crd = pull(&api, prefix, resource, &mut documents).await.with_context(|| name.clone())?;
            manifests::write(&self.output_dir.join(name + ".yaml"), "", &crd)?;
        }
        Ok(())
    }
}

fn is_worth_pulling(resource: &Discovered) -> bool {
    resource.entry["verbs"].texts().any(|verb| verb == "list")
        && builtins().iter().all(|kind| kind.group != resource.group || kind.plural != resource.plural())
}

/// `documents` keeps the OpenAPI document of each group version.
async fn pull(
    api: &Api,
    prefix: &str,
    resource: &Discovered,
    documents: &mut BTreeMap<String, Value>,
) -> Result<Value> {
    let Discovered { group, version, .. } = resource;
    let url = format!("{prefix}/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}", resource.name());
    let own = api.fetch(&url).await;
    if !matches!(refusal(&own), Some(403 | 404)) {
        return pulled::from_crd(&own?, version).map_err(anyhow::Error::msg);
    }
    let document = match documents.entry(root_of(group, version)) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(place) => {
            let document = api.fetch(&format!("{prefix}/openapi/v3/{}", place.key())).await;
            place.insert(document.context("cannot read its OpenAPI v3 document")?)
        }
    };
    pulled::from_openapi(resource, document).map_err(anyhow::Error::msg)
}
