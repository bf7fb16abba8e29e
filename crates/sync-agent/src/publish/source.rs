//! A CRD for a kind of the service cluster, whether or not one defines it there.

use anyhow::{Context, Error, Result, ensure};
use serde_json::Value;
use warren_apis::kcp::syncagent::Source;
use warren_apis::pulled::{self, Discovered, root_of};
use warren_apis::workloads::BUILT_IN;
use warren_client::{Api, escaped, refusal};
use warren_meta::Object;

use crate::client::Resource;
use crate::rules::given;

pub(super) fn crds() -> Resource {
    Resource::cluster_scoped("apiextensions.k8s.io", "v1", "customresourcedefinitions")
}

/// It has the chosen versions, all served, and exactly one of them is stored. It has the mark [`BUILT_IN`] if the kind
/// has no CRD there.
pub(super) async fn crd_of(service: &Api, source: &Source) -> Result<Value> {
    let Source { api_group: group, kind, .. } = source;
    let mut chosen = Vec::from_iter(source.versions.iter().flatten().map(String::as_str));
    ensure!(chosen.is_empty() || given(&source.version).is_none(), "spec.resource: give version or versions, not both");
    chosen.extend(given(&source.version));

    let mut served = served(service, group, kind).await?;
    if let Some(missing) = chosen.iter().find(|version| served.iter().all(|found| found.version != **version)) {
        anyhow::bail!("spec.resource: the cluster does not serve {kind} in version {missing}");
    }
    served.retain(|found| chosen.is_empty() || chosen.contains(&&*found.version));
    let first =
        served.first().with_context(|| format!("spec.resource: the cluster has no {kind} in the group {group:?}"))?;
    let mut crd = match service.find(&crds().object("", &first.name())?).await? {
        Some(mut crd) => {
            crd.remove_annotation(BUILT_IN);
            crd
        }
        None => described(service, &served).await?,
    };
    let mut versions = crd["spec"]["versions"].items().to_vec();
    versions.retain(|version| served.iter().any(|found| version["name"] == found.version));
    if versions.iter().all(|version| version["storage"] != true) {
        versions.last_mut().context("its CRD has changed meanwhile")?["storage"] = true.into();
    }
    crd.set(&["spec", "versions"], versions);
    Ok(crd)
}

/// In the group's order, which starts with the preferred version.
async fn served(service: &Api, group: &str, kind: &str) -> Result<Vec<Discovered>> {
    let versions = match group {
        "" => vec!["v1".to_owned()],
        group => match service.get(&format!("/apis/{}", escaped(group))).await {
            Err(error) if refusal(&error) == Some(404) => Vec::new(),
            found => found?["versions"].items().iter().map(|one| one["version"].text().into()).collect(),
        },
    };
    let mut served = Vec::new();
    for version in versions {
        served
            .extend(Resource::list(service, group, &version).await?.into_iter().find(|one| one.entry["kind"] == kind));
    }
    Ok(served)
}

async fn described(service: &Api, served: &[Discovered]) -> Result<Value> {
    let mut all = Vec::new();
    for found in served {
        let document = service.get(&format!("/openapi/v3/{}", root_of(&found.group, &found.version))).await?;
        all.push(pulled::from_openapi(found, &document).map_err(Error::msg)?);
    }
    let mut versions = Vec::from_iter(all.iter_mut().map(|crd| crd["spec"]["versions"][0].take()));
    versions.iter_mut().skip(1).for_each(|version| version["storage"] = false.into());
    all[0]["spec"]["versions"] = versions.into();
    all[0].set_annotation(BUILT_IN, "true");
    Ok(all.swap_remove(0))
}
