//! Reads the kinds out of a CustomResourceDefinition.

use std::sync::OnceLock;

use serde_json::Value;
use warren_meta::{FieldError, Object, Resource, SmolStr};
use warren_schema::Schema;

use super::columns::PrinterColumn;
use super::versions::deprecation_warning;
use super::{Custom, NAME_VALIDATION, ScalePaths};
use crate::crd::groups::is_kubernetes_group;
use crate::kind::{Origin, api_version};
use crate::metadata::NameRule;
use crate::{Kind, Subresource};

impl Kind {
    /// One kind for each version of a valid CRD, served or not. They have the names in its `spec`.
    pub fn from_crd(crd: &Value) -> Result<Vec<Kind>, Vec<FieldError>> {
        let versions = crd["spec"]["versions"].items();
        let stored = versions.iter().find(|version| version["storage"] == true);
        let stored = stored.ok_or_else(|| vec![FieldError::required("spec.versions", "a storage version")])?;
        versions.iter().map(|version| kind(crd, version, stored["name"].text())).collect()
    }
}

fn kind(crd: &Value, version: &Value, stored: &str) -> Result<Kind, Vec<FieldError>> {
    let (spec, source) = (&crd["spec"], &version["schema"]["openAPIV3Schema"]);
    let (group, names, subresources) = (spec["group"].text(), &spec["names"], &version["subresources"]);
    let (kind, served_as) = (names["kind"].text(), api_version(group, version["name"].text()));
    let resource = Resource::new(group, names["plural"].text());
    let merging = is_kubernetes_group(group).then(|| with_merge_keys(source.clone()));
    let schema = Schema::compile(merging.as_ref().unwrap_or(source))?;
    let selectable = version["selectableFields"].items().iter();
    let custom = Custom {
        compiles: false,
        conversion: None,
        schema,
        source: source.to_string().into(),
        name: match crd.annotation(NAME_VALIDATION) {
            Some("path-segment") => NameRule::PathSegment,
            _ => NameRule::Subdomain,
        },
        scale: ScalePaths::of(&subresources["scale"]),
        selectable: selectable.map(|field| field["jsonPath"].text().trim_start_matches('.').into()).collect(),
        rules: |_| {},
        columns: PrinterColumn::all(version["additionalPrinterColumns"].items()),
    };
    let offered = [Subresource::Status, Subresource::Scale];
    Ok(Kind {
        group: group.into(),
        version: version["name"].text().into(),
        kind: kind.into(),
        list_kind: names["listKind"].as_str().map_or_else(|| format!("{kind}List").into(), SmolStr::from),
        plural: names["plural"].text().into(),
        singular: names["singular"].as_str().map_or_else(|| kind.to_lowercase().into(), SmolStr::from),
        short_names: names["shortNames"].texts().map(SmolStr::from).collect(),
        categories: names["categories"].texts().map(SmolStr::from).collect(),
        namespaced: spec["scope"] == "Namespaced",
        verbs: &["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"],
        served: version["served"] == true,
        stored_as: resource.clone(),
        resource,
        storage_api_version: api_version(group, stored),
        subresources: offered.into_iter().filter(|one| subresources[one.as_str()].is_object()).collect(),
        deprecation_warning: (version["deprecated"] == true).then(|| deprecation_warning(spec, version)),
        api_version: served_as,
        create_on_update: false,
        unconditional_update: false,
        returns_deleted: false,
        conversion_webhook: (spec["conversion"]["strategy"] == "Webhook")
            .then(|| spec["conversion"]["webhook"].clone()),
        origin: Origin::Custom(Box::new(custom)),
        schema: OnceLock::new(),
        blank: OnceLock::new(),
    })
}

/// Kubernetes merges a map list by its first key.
fn with_merge_keys(mut schema: Value) -> Value {
    if let Some(key) = schema["x-kubernetes-list-map-keys"].get(0).cloned() {
        (schema["x-kubernetes-patch-merge-key"], schema["x-kubernetes-patch-strategy"]) = (key, "merge".into());
    }
    for (keyword, child) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), child) {
            ("properties", Value::Object(properties)) => {
                properties.values_mut().for_each(|child| *child = with_merge_keys(child.take()))
            }
            ("items" | "additionalProperties", child) => *child = with_merge_keys(child.take()),
            _ => {}
        }
    }
    schema
}
