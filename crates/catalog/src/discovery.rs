//! The discovery documents, in the legacy and the aggregated form.

use serde_json::{Value, json};
use warren_apis::{Kind, Subresource, compare_versions};
use warren_meta::Object;

use crate::Api;

pub(crate) struct Group<'a> {
    pub name: &'a str,
    /// The preferred version first.
    pub versions: Vec<(&'a str, Vec<&'a Api>)>,
}

/// Built-in groups come first, since kubectl gives an ambiguous name to the first group that has it.
pub(crate) fn groups(apis: &[Api]) -> Vec<Group<'_>> {
    let built_in = || warren_apis::builtins().iter().chain(warren_apis::workloads::kinds());
    let rank = |api: &Api| {
        let builtin = built_in().position(|kind| kind.group == api.kind.group);
        (builtin.unwrap_or(usize::MAX), api.kind.group.clone())
    };
    let mut sorted: Vec<&Api> = apis.iter().collect();
    sorted.sort_by(|a, b| compare_versions(&a.kind.version, &b.kind.version).then(a.kind.plural.cmp(&b.kind.plural)));
    sorted.sort_by_cached_key(|api| rank(api));
    let groups = sorted.chunk_by(|a, b| a.kind.group == b.kind.group).map(|group| {
        let versions = group.chunk_by(|a, b| a.kind.version == b.kind.version);
        let versions = versions.map(|version| (version[0].kind.version.as_str(), version.to_vec()));
        Group { name: group[0].kind.group.as_str(), versions: versions.collect() }
    });
    groups.collect()
}

/// `/api`.
pub(crate) fn core_versions(groups: &[Group<'_>]) -> Value {
    let core = groups.iter().filter(|group| group.name.is_empty());
    let mut versions: Vec<&str> = core.flat_map(|group| group.versions.iter().map(|(version, _)| *version)).collect();
    // Clients expect it of every server, even one that has nothing in it.
    versions.extend(versions.is_empty().then_some("v1"));
    json!({"kind": "APIVersions", "versions": versions, "serverAddressByClientCIDRs": []})
}

/// `/apis`.
pub(crate) fn group_list(groups: &[Group<'_>]) -> Value {
    let named: Vec<Value> = groups.iter().filter(|group| !group.name.is_empty()).map(Group::summary).collect();
    json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": named})
}

/// `/api` or `/apis`, with every resource in it.
pub(crate) fn aggregated(groups: &[Group<'_>], core: bool, version: &str) -> Value {
    let items = groups.iter().filter(|group| group.name.is_empty() == core).map(|group| {
        let versions = group.versions.iter().map(|(version, apis)| {
            let resources: Vec<Value> = apis.iter().map(|api| aggregated_resource(api)).collect();
            json!({"version": version, "resources": resources, "freshness": "Current"})
        });
        let metadata = if core { json!({}) } else { json!({"name": group.name}) };
        json!({"metadata": metadata, "versions": versions.collect::<Vec<_>>()})
    });
    let api_version = format!("apidiscovery.k8s.io/{version}");
    let items = items.collect::<Vec<_>>();
    json!({"kind": "APIGroupDiscoveryList", "apiVersion": api_version, "metadata": {}, "items": items})
}

impl Group<'_> {
    fn summary(&self) -> Value {
        let version =
            |(version, _): &(&str, _)| json!({"groupVersion": format!("{}/{version}", self.name), "version": version});
        let versions: Vec<Value> = self.versions.iter().map(version).collect();
        json!({"name": self.name, "preferredVersion": versions[0], "versions": versions})
    }

    /// `/apis/<group>`.
    pub fn document(&self) -> Value {
        let mut group = self.summary();
        (group["kind"], group["apiVersion"]) = ("APIGroup".into(), "v1".into());
        group
    }
}

/// `/apis/<group>/<version>`, for the APIs of that version.
pub(crate) fn resource_list(apis: &[&Api]) -> Value {
    let mut resources = Vec::new();
    for api in apis {
        let kind = &api.kind;
        let mut main = json!({
            "name": kind.plural, "singularName": kind.singular, "namespaced": kind.namespaced,
            "kind": kind.kind, "verbs": main_verbs(api),
        });
        add_aliases(&mut main, kind);
        if !kind.is_review() {
            main["storageVersionHash"] = storage_version_hash(kind, api.lifecycle_hook.is_some()).into();
        }
        resources.push(main);
        for subresource in subresources(api) {
            let mut entry = json!({
                "name": format!("{}/{}", kind.plural, subresource.as_str()), "singularName": "",
                "namespaced": kind.namespaced, "kind": kind.kind, "verbs": verbs(api, subresource.verbs()),
            });
            if let Some(body) = subresource.body() {
                entry["kind"] = json!(body.kind);
                if body.api_version != kind.api_version {
                    (entry["group"], entry["version"]) = (json!(body.group), json!(body.version));
                }
            }
            // As in kcp, though an initializer or terminator reports through it that it is done.
            if api.lifecycle_hook.is_some() {
                entry["verbs"] = Value::Null;
            }
            resources.push(entry);
        }
    }
    let mut list = json!({"kind": "APIResourceList", "groupVersion": apis[0].kind.api_version, "resources": resources});
    if !apis[0].kind.group.is_empty() {
        list["apiVersion"] = "v1".into();
    }
    list
}

fn aggregated_resource(api: &Api) -> Value {
    let kind = &api.kind;
    // A built-in resource leaves out a group and version that are its own.
    let response = |body: &Kind| match body.is_builtin() && body.api_version == kind.api_version {
        true => json!({"group": "", "version": "", "kind": body.kind}),
        false => json!({"group": body.group, "version": body.version, "kind": body.kind}),
    };
    let mut resource = json!({
        "resource": kind.plural, "singularResource": kind.singular, "responseKind": response(kind),
        "scope": if kind.namespaced { "Namespaced" } else { "Cluster" }, "verbs": main_verbs(api),
    });
    add_aliases(&mut resource, kind);
    let subresources = subresources(api).into_iter().map(|subresource| {
        let body = subresource.body().unwrap_or(kind);
        let verbs = verbs(api, subresource.verbs());
        json!({"subresource": subresource.as_str(), "responseKind": response(body), "verbs": verbs})
    });
    if !kind.subresources.is_empty() {
        resource.set(&["subresources"], subresources.collect::<Vec<_>>());
    }
    resource
}

fn subresources(api: &Api) -> Vec<Subresource> {
    let mut all = api.kind.subresources.clone();
    all.retain(|one| {
        !api.is_claimed || Subresource::comes_with_claim(one.as_str()) || api.claimed_subresources.contains(one)
    });
    if api.kind.is_builtin() {
        all.sort_by_key(|subresource| subresource.as_str());
    }
    all
}

/// Whether its CRD or binding is being deleted.
pub(crate) fn is_terminating(api: &Api) -> bool {
    api.source.as_ref().is_some_and(|source| source.is_deleting())
}

fn main_verbs(api: &Api) -> Vec<&'static str> {
    verbs(
        api,
        if is_terminating(api) { &["delete", "deletecollection", "get", "list", "watch"] } else { api.kind.verbs },
    )
}

fn verbs(api: &Api, all: &[&'static str]) -> Vec<&'static str> {
    all.iter().copied().filter(|verb| !api.read_only || ["get", "list", "watch"].contains(verb)).collect()
}

fn add_aliases(resource: &mut Value, kind: &Kind) {
    for (field, names) in [("shortNames", &kind.short_names), ("categories", &kind.categories)] {
        if !names.is_empty() {
            resource[field] = json!(names);
        }
    }
}

/// Storage migrators watch this to learn that the stored version changed.
fn storage_version_hash(kind: &Kind, as_kcp: bool) -> String {
    use base64::Engine;
    use sha2::Digest;
    let slash = if kind.storage_api_version.contains('/') && !as_kcp { "" } else { "/" };
    let digest = sha2::Sha256::digest(format!("{slash}{}/{}", kind.storage_api_version, kind.kind));
    base64::prelude::BASE64_STANDARD.encode(&digest[..8])
}
