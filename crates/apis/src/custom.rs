//! Kinds that a CustomResourceDefinition or an APIResourceSchema defines.

mod columns;
mod json_path;
mod scale;
mod versions;

use std::sync::OnceLock;

use serde_json::{Value, json};
use warren_meta::wording::cannot_unmarshal;
use warren_meta::{FieldError, Object, Resource, SmolStr};
use warren_schema::{NeedsMore, Options, Schema};

use self::columns::PrinterColumn;
pub(crate) use self::scale::SCALE_COLUMNS;
pub use self::scale::ScalePaths;
pub use self::versions::compare_versions;
use self::versions::deprecation_warning;
use crate::check::{At, Change};
use crate::kind::{Origin, api_version};
use crate::metadata::{self, NameRule, is_unqualified_finalizer};
use crate::path::Path;
use crate::wire::canonical;
use crate::wire::layout::OBJECT_META;
use crate::{Kind, Subresource};

/// On a CRD: `path-segment` lets its objects have any name that fits in a URL.
pub const NAME_VALIDATION: &str = "internal.kcp.io/validate-name";

type Conversion = fn(&mut Value);

pub(crate) struct Custom {
    pub schema: Schema,
    pub source: Box<str>,
    pub name: NameRule,
    pub scale: Option<ScalePaths>,
    pub selectable: Vec<SmolStr>,
    /// What kcp's own kinds demand beyond their schema.
    pub rules: fn(&Change<'_>),
    /// Whether those rules compile schemas, which can take long.
    pub compiles: bool,
    /// For an older version of one of kcp's kinds: to the stored version, and back.
    pub conversion: Option<(Conversion, Conversion)>,
    columns: Vec<PrinterColumn>,
}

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

/// Clients know these groups' kinds from Kubernetes, and send them strategic merge patches even where a CRD serves them.
pub(crate) fn is_kubernetes_group(group: &str) -> bool {
    let named = ["discovery", "networking", "node", "resource", "scheduling", "storage"];
    crate::crd::validate::PLAIN_GROUPS.contains(&group)
        || group.strip_suffix(".k8s.io").is_some_and(|name| named.contains(&name))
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

impl Custom {
    pub fn normalize(
        &self,
        object: &mut Value,
        prune: fn(&Schema, &mut Value) -> Vec<String>,
    ) -> Result<Vec<String>, String> {
        if !object.is_object() {
            return Err(cannot_unmarshal(object, "map[string]interface {}"));
        }
        let mut unknown = Vec::new();
        coerce_metadata(object, &Path::ROOT, &mut unknown)?;
        unknown.extend(prune(&self.schema, object));
        self.schema.apply_defaults(object).map_err(|error| error.to_string())?;
        let mut outcome = Ok(());
        self.schema.visit_embedded(object, &mut |path, resource| {
            if outcome.is_ok() {
                outcome = coerce_embedded(resource, &Path::ROOT.entry(path), &mut unknown);
            }
        });
        outcome.map(|()| unknown).map_err(|error| error.to_string())
    }

    pub fn validate(&self, kind: &Kind, change: &Change<'_>, quick: bool) -> Result<(), NeedsMore> {
        let Change { new, old, subresource } = change;
        let (kind_field, api_version) = (new.at("kind"), new.at("apiVersion"));
        if kind_field.str() != kind.kind {
            kind_field.invalid(format_args!("must be {}", kind.kind));
        }
        if api_version.str() != kind.api_version {
            api_version.invalid(format_args!("must be {}", kind.api_version));
        }
        if let Some(scale) = &self.scale {
            scale.validate(new, *subresource);
        }
        let report = {
            let only = (*subresource == Some(Subresource::Status)).then_some("status");
            let options = Options { only, earlier: &new.errors(), embedded_metadata: Some(metadata::embedded) };
            if quick {
                self.schema.try_validate(new, *old, options)?
            } else {
                self.schema.validate_with(new, *old, options)
            }
        };
        let fits_schema = report.errors.is_empty();
        new.report(report.errors);
        report.warnings.into_iter().for_each(|warning| new.warn(warning));
        if fits_schema {
            (self.rules)(change);
        }
        warn_of_finalizers(new, *old);
        Ok(())
    }
}

fn warn_of_finalizers(new: &At<'_>, old: Option<&Value>) {
    let (finalizers, before) = (&new["metadata"]["finalizers"], old.map(|old| &old["metadata"]["finalizers"]));
    if before == Some(finalizers) {
        return;
    }
    let before: std::collections::HashSet<_> = before.into_iter().flat_map(Object::texts).collect();
    for name in finalizers.texts().filter(|name| is_unqualified_finalizer(name) && !before.contains(name)) {
        let path = if name.contains('.') { " including a path (/)" } else { "" };
        new.warn(format_args!(
            "metadata.finalizers: {name:?}: prefer a domain-qualified finalizer name{path} \
             to avoid accidental conflicts with other finalizer writers"
        ));
    }
}

fn coerce_metadata(resource: &mut Value, path: &Path<'_>, unknown: &mut Vec<String>) -> Result<(), String> {
    match resource.get_mut("metadata") {
        None => Ok(()),
        Some(metadata) => {
            if metadata.is_null() {
                *metadata = json!({});
            }
            canonical::part(metadata, *OBJECT_META, &path.entry("metadata"), unknown)
        }
    }
}

fn coerce_embedded(resource: &mut Value, path: &Path<'_>, unknown: &mut Vec<String>) -> Result<(), FieldError> {
    for field in ["apiVersion", "kind"] {
        if let Some(wrong) = resource.get(field).filter(|found| !found.is_string()) {
            return Err(FieldError::invalid(path.field(field), wrong.clone(), "must be a string"));
        }
    }
    coerce_metadata(resource, path, unknown)
        .map_err(|problem| FieldError::invalid(path.field("metadata"), resource["metadata"].clone(), problem))
}
