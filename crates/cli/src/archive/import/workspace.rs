//! Reads every object of one workspace, each under the key that Warren stores it with.

use std::collections::BTreeMap;

use anyhow::{Error, Result};
use serde_json::Value;
use warren_apis::{builtins, system_kinds};
use warren_client::json::ensure_whole;
use warren_client::refusal;
use warren_meta::well_known::resources::{API_BINDINGS, CRDS, LOGICAL_CLUSTERS};
use warren_meta::{ClusterName, Key, Object, Resource};

use crate::api::Api;
use crate::discovery::{discover_all, root_of};
use crate::manifests::defined_by;

#[derive(Default)]
pub struct Content {
    pub objects: Vec<(Key, Value)>,
    pub skipped: Vec<String>,
}

/// Whether the server said no. Any other failure ends the import, since a second try may lose nothing.
pub fn is_out_of_reach(error: &Error) -> bool {
    matches!(refusal(error), Some(403..=405))
}

impl Content {
    pub async fn read(api: &Api, cluster: &ClusterName) -> Result<Self> {
        let mut content = Self::default();
        // Nothing else can be placed without these.
        let first = [(&LOGICAL_CLUSTERS, "v1alpha1"), (&API_BINDINGS, "v1alpha2"), (&CRDS, "v1")];
        for (resource, version) in first {
            let objects = content.list(api, cluster, resource, version).await?;
            content.objects.extend(objects);
        }
        let (served, unread) = discover_all(api, &format!("/clusters/{cluster}")).await?;
        for error in unread {
            if !is_out_of_reach(&error) {
                return Err(error);
            }
            content.skipped.push(format!("{error:#}"));
        }
        let mut defined = defined(&content.objects);
        for found in served.iter().filter(|found| found.entry["verbs"].texts().any(|verb| verb == "list")) {
            let resource = Resource::new(&found.group, found.plural());
            let fixed = builtins().iter().chain(system_kinds()).find(|kind| kind.resource == resource);
            let stored = match (fixed, defined.remove(resource.as_str())) {
                _ if first.iter().any(|(read, _)| **read == resource) => continue,
                // The other name of Events, and a provider's objects that are only shown here.
                (Some(kind), _) if kind.stored_as != resource => continue,
                (None, Some((_, None))) => continue,
                (Some(kind), _) => {
                    Some((resource.clone(), kind.storage_api_version.rsplit('/').next().map(String::from)))
                }
                (None, stored) => stored,
            };
            let (stored_as, version) = stored.clone().unwrap_or((resource.clone(), None));
            let listed = match content.list(api, cluster, &stored_as, version.as_ref().unwrap_or(&found.version)).await
            {
                // A version may be stored and not served.
                Err(error) if refusal(&error) == Some(404) && fixed.is_none() => {
                    content.list(api, cluster, &stored_as, &found.version).await
                }
                listed => listed,
            };
            match listed {
                Ok(objects) if stored.is_some() || objects.is_empty() => content.objects.extend(objects),
                Ok(objects) => {
                    content.skipped.push(format!("{} {}: Warren lacks that resource", objects.len(), found.name()));
                }
                Err(error) if is_out_of_reach(&error) => content.skipped.push(format!("{}: {error}", found.name())),
                Err(error) => return Err(error),
            }
        }
        content.skipped.extend(defined.keys().map(|name| format!("{name}, if there are any: it is not served")));
        Ok(content)
    }

    async fn list(
        &mut self,
        api: &Api,
        cluster: &ClusterName,
        resource: &Resource,
        version: &str,
    ) -> Result<Vec<(Key, Value)>> {
        let url = format!("/clusters/{cluster}/{}/{}", root_of(resource.group(), version), resource.plural());
        let mut objects = Vec::new();
        let each = api.each(&url, |item| {
            let (key, mut object) = (Key::new(cluster, resource, item.namespace(), item.name()), item.clone());
            object.unset(&["metadata", "resourceVersion"]);
            match ensure_whole(&object) {
                Ok(()) => objects.push((key, object)),
                Err(error) => self.skipped.push(format!("{key}: {error}")),
            }
            Ok(())
        });
        each.await.map(|()| objects)
    }
}

/// How the resources of CRDs and bindings are stored, and in which version, by their names. A binding hides a CRD.
fn defined(objects: &[(Key, Value)]) -> BTreeMap<String, (Resource, Option<String>)> {
    let of = |resource| objects.iter().filter(move |(key, _)| key.resource == resource).map(|(_, object)| object);
    let own = of(CRDS.clone()).map(|crd| {
        let version = crd["spec"]["versions"].items().iter().find(|version| version["storage"] == true);
        (Resource::from_text(&defined_by(crd)), version.map(|version| version["name"].text().into()))
    });
    let bound = of(API_BINDINGS.clone()).flat_map(|binding| binding["status"]["boundResources"].items()).map(|bound| {
        let resource = Resource::new(bound["group"].text(), bound["resource"].text());
        let version = bound["storageVersions"].texts().max_by(|a, b| warren_apis::compare_versions(a, b));
        (resource.with_identity(bound["schema"]["identityHash"].text()), version.map(String::from))
    });
    own.chain(bound).map(|stored| (stored.0.qualified().into(), stored)).collect()
}
