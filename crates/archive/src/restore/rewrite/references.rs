//! Makes what points into the archive's tree point into the restored one.

use std::sync::Arc;

use serde_json::Value;
use warren_authz::is_operator;
use warren_catalog::Export;
use warren_meta::digest::sha224_base62;
use warren_meta::well_known::resources::*;
use warren_meta::well_known::{annotations, labels};
use warren_meta::{ClusterName, Key, Object, Resource, Result, WorkspacePath};
use warren_store::Record;

use super::Rewrite;

/// The kinds with paths, cluster names or identities. Each spells them with the same fields.
static REFERRING: [&Resource; 8] = [
    &API_BINDINGS,
    &API_EXPORTS,
    &CACHED_RESOURCES,
    &CACHED_SLICES,
    &ENDPOINT_SLICES,
    &LOGICAL_CLUSTERS,
    &WORKSPACES,
    &WORKSPACE_TYPES,
];

impl Rewrite<'_> {
    pub(super) fn references(&self, key: &Key, object: &mut Value) {
        if REFERRING.iter().any(|resource| resource.as_str() == key.resource.qualified()) {
            let parts = object.map_at(&[]).iter_mut().filter(|(field, _)| *field != "metadata");
            parts.for_each(|(field, part)| self.follow(field, part));
        }
        if key.resource.is(&WORKSPACES) && object["spec"]["cluster"].is_string() {
            let cluster = object["spec"]["cluster"].text().to_owned();
            object.set_annotation(annotations::WORKSPACE_CLUSTER, &cluster);
        }
        // Service accounts of other workspaces are named with their cluster.
        if key.resource == ROLE_BINDINGS || key.resource == CLUSTER_ROLE_BINDINGS {
            let subjects = object.get_mut("subjects").and_then(Value::as_array_mut).into_iter().flatten();
            for subject in subjects.filter(|subject| subject["name"].text().contains("system:")) {
                subject.set(&["name"], self.renamed(subject["name"].text()));
            }
        }
    }

    fn follow(&self, field: &str, value: &mut Value) {
        match (field, value) {
            ("path", Value::String(path)) => *path = self.path(path),
            ("identityHash", Value::String(hash)) => *hash = self.identities.hash(hash).into(),
            ("cluster" | "apiExportClusterName" | "initializers" | "terminators", Value::String(text)) => {
                *text = self.starting_anew(text);
            }
            ("additionalWorkspaceLabels" | "createdBy" | "matchLabels", _) => {}
            (_, Value::Array(items)) => items.iter_mut().for_each(|item| self.follow(field, item)),
            (_, Value::Object(fields)) => fields.iter_mut().for_each(|(field, value)| self.follow(field, value)),
            _ => {}
        }
    }

    pub(super) fn path(&self, old: &str) -> String {
        match below(old, &self.contents.path) {
            Some(rest) => format!("{}{rest}", self.target.path),
            None => self.starting_anew(old),
        }
    }

    /// Whether a path, as rewritten, leads into the restored tree. An empty one names the cluster that it is in.
    pub fn is_inside(&self, path: &str) -> bool {
        let first = path.split(':').next().and_then(ClusterName::parse);
        path.is_empty() || below(path, &self.target.path).is_some() || first.is_some_and(|first| self.makes(&first))
    }

    /// Returns the text with the new name of the cluster that it starts with.
    fn starting_anew(&self, text: &str) -> String {
        let (first, rest) = text.split_at(text.find(':').unwrap_or(text.len()));
        self.renamed(first) + rest
    }

    /// Returns the text with the new name of each cluster between its colons.
    fn renamed(&self, text: &str) -> String {
        let restored = |word| self.clusters.get(&ClusterName::parse(word)?);
        Vec::from_iter(text.split(':').map(|word| restored(word).map_or(word, |restored| restored.name.as_str())))
            .join(":")
    }

    /// Root's schemas differ between servers, and only the operator may say that an older one of a provider is in use.
    pub(super) fn rebind(&self, key: &Key, binding: &mut Value) -> Result<()> {
        let reference = binding["spec"]["reference"]["export"].clone();
        let is_inside = self.is_inside(reference["path"].text());
        let export = self.outside_export(&key.cluster, &reference)?.filter(|export| {
            let is_shipped = export.cluster == ClusterName::ROOT
                && warren_apis::kcp::root_export_names().any(|own| own == export.name);
            is_shipped || !is_operator(&self.request.user)
        });
        let entries = binding.pointer_mut("/status/boundResources").and_then(Value::as_array_mut);
        for entry in entries.into_iter().flatten() {
            let resource = Resource::new(entry["group"].text(), entry["resource"].text());
            let offered = export.iter().flat_map(|export| &export.resources).find(|(own, _)| *own == resource);
            let current = match export.as_ref().zip(offered) {
                Some((export, (_, name))) => self.schema_of(export, name)?,
                None => None,
            };
            if let Some(schema) = current {
                entry.set(&["schema", "name"], schema.key().name.as_str());
                entry.set(&["schema", "UID"], schema.uid());
            } else if is_inside {
                entry.set(&["schema", "UID"], self.uid(entry["schema"]["UID"].text()));
            }
        }
        if let Some(cluster) = binding["status"]["apiExportClusterName"].as_str().map(String::from) {
            binding.set_label(labels::EXPORT, &sha224_base62(&format!("{cluster}:{}", reference["name"].text())));
        }
        Ok(())
    }

    /// Returns the live export that a rewritten reference names, unless it leads into the restored tree.
    pub fn outside_export(&self, from: &ClusterName, reference: &Value) -> Result<Option<Arc<Export>>> {
        if self.is_inside(reference["path"].text()) {
            return Ok(None);
        }
        self.reader.read(|state| Ok(Export::referred_to(state, from, reference)?))
    }

    pub fn schema_of(&self, export: &Export, name: &str) -> Result<Option<Arc<Record>>> {
        self.reader.read(|state| Ok(export.schema(state, name)?.cloned()))
    }
}

/// What a path has beyond `top`, if it is at or below it.
fn below<'a>(path: &'a str, top: &WorkspacePath) -> Option<&'a str> {
    path.strip_prefix(top.as_str()).filter(|rest| rest.is_empty() || rest.starts_with(':'))
}
