//! A resource as another cluster's discovery lists it.

use serde_json::Value;
use warren_meta::{Object, Resource};

pub struct Discovered {
    pub group: String,
    pub version: String,
    /// Its entry in the APIResourceList.
    pub entry: Value,
    pub subresources: Vec<String>,
}

impl Discovered {
    /// The resources of an APIResourceList. The version is the list's: built-in entries name none of their own.
    pub fn listed(group: &str, version: &str, list: &Value) -> Vec<Self> {
        let entries = list["resources"].items();
        let describe = |entry: &Value| {
            let plural = entry["name"].text();
            let below = entries.iter().filter_map(|other| other["name"].text().strip_prefix(plural)?.strip_prefix('/'));
            let subresources = below.map(String::from).collect();
            Self { group: group.into(), version: version.into(), entry: entry.clone(), subresources }
        };
        entries.iter().filter(|entry| !entry["name"].text().contains('/')).map(describe).collect()
    }

    pub fn plural(&self) -> &str {
        self.entry["name"].text()
    }

    pub fn name(&self) -> String {
        Resource::new(&self.group, self.plural()).qualified().into()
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
