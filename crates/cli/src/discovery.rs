//! The resources that a cluster serves.

use anyhow::Result;
use futures_util::future::join_all;
use serde_json::Value;
use warren_meta::Object;

use crate::api::Api;
use crate::manifests::qualified;

pub struct Discovered {
    pub group: String,
    pub version: String,
    /// Its entry in the APIResourceList.
    pub entry: Value,
    pub subresources: Vec<String>,
}

impl Discovered {
    pub fn plural(&self) -> &str {
        self.entry["name"].text()
    }

    pub fn name(&self) -> String {
        qualified(self.plural(), &self.group)
    }

    /// By plural, singular, kind or short name, with or without the group.
    pub fn answers_to(&self, typed: &str) -> bool {
        let (name, group) = typed.split_once('.').map_or((typed, None), |(name, group)| (name, Some(group)));
        let names = ["name", "singularName", "kind"].map(|field| self.entry[field].text());
        group.is_none_or(|group| group == self.group || (group == "core" && self.group.is_empty()))
            && names.into_iter().chain(self.entry["shortNames"].texts()).any(|own| own.eq_ignore_ascii_case(name))
    }
}

/// Such as `api/v1` or `apis/apps/v1`.
pub fn root_of(group: &str, version: &str) -> String {
    if group.is_empty() { format!("api/{version}") } else { format!("apis/{group}/{version}") }
}

/// Each resource once, in the best version that has it. `prefix` selects the cluster.
pub async fn discover(api: &Api, prefix: &str) -> Result<Vec<Discovered>> {
    let groups = api.fetch(&format!("{prefix}/apis")).await?;
    let mut versions = vec![("", "v1")];
    for group in groups["groups"].items() {
        versions.extend(group["versions"].items().iter().map(|found| (group["name"].text(), found["version"].text())));
    }
    let urls: Vec<String> =
        versions.iter().map(|(group, version)| format!("{prefix}/{}", root_of(group, version))).collect();
    let lists = join_all(urls.iter().map(|url| api.fetch(url))).await;

    let mut all: Vec<Discovered> = Vec::new();
    for ((group, version), list) in versions.into_iter().zip(lists) {
        // An aggregated API may be down without harm to the rest.
        let list =
            list.inspect_err(|error| eprintln!("Warning: {}: {error}", root_of(group, version))).unwrap_or_default();
        let entries = list["resources"].items();
        for entry in entries {
            let plural = entry["name"].text();
            if plural.contains('/') || all.iter().any(|known| known.group == group && known.plural() == plural) {
                continue;
            }
            let below = entries.iter().filter_map(|other| other["name"].text().strip_prefix(plural)?.strip_prefix('/'));
            let subresources = below.map(String::from).collect();
            all.push(Discovered { group: group.into(), version: version.into(), entry: entry.clone(), subresources });
        }
    }
    Ok(all)
}
