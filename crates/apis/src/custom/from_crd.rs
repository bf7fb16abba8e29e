//! Reads the kinds out of a CustomResourceDefinition.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use warren_meta::{ClusterName, FieldError, Object, Resource, SmolStr};

use super::columns::Columns;
use super::schemas::Schemas;
use super::versions::deprecation_warning;
use super::{Custom, NAME_VALIDATION, ScalePaths};
use crate::crd::groups::is_kubernetes_group;
use crate::kind::{Origin, api_version};
use crate::metadata::NameRule;
use crate::{Kind, Subresource};

impl Kind {
    /// One kind for each version of a valid CRD, served or not. They have the names in its `spec`.
    pub fn from_crd(crd: &Value) -> Result<Vec<Kind>, Vec<FieldError>> {
        Self::from_crd_of(&ClusterName::ADMIN, crd)
    }

    /// Does the same for a tenant's CRD. Nothing is compiled yet, and what is later counts for `owner`.
    pub fn from_crd_of(owner: &ClusterName, crd: &Value) -> Result<Vec<Kind>, Vec<FieldError>> {
        let (spec, names) = (&crd["spec"], &crd["spec"]["names"]);
        let versions = spec["versions"].items();
        let stored = versions.iter().find(|version| version["storage"] == true);
        let stored = stored.ok_or_else(|| vec![FieldError::required("spec.versions", "a storage version")])?;
        let mut common = Common {
            owner,
            stored: stored["name"].text(),
            short_names: names["shortNames"].texts().map(SmolStr::from).collect(),
            categories: names["categories"].texts().map(SmolStr::from).collect(),
            conversion_webhook: (spec["conversion"]["strategy"] == "Webhook")
                .then(|| spec["conversion"]["webhook"].clone().into()),
            schemas: HashMap::new(),
        };
        Ok(versions.iter().map(|version| kind(crd, version, &mut common)).collect())
    }
}

/// What the versions of a CRD share, so that it is kept once.
struct Common<'a> {
    owner: &'a ClusterName,
    stored: &'a str,
    short_names: Arc<[SmolStr]>,
    categories: Arc<[SmolStr]>,
    conversion_webhook: Option<Arc<Value>>,
    /// By their text.
    schemas: HashMap<String, Arc<Schemas>>,
}

fn kind(crd: &Value, version: &Value, common: &mut Common<'_>) -> Kind {
    let (spec, source) = (&crd["spec"], version["schema"]["openAPIV3Schema"].to_string());
    let (group, names, subresources) = (spec["group"].text(), &spec["names"], &version["subresources"]);
    let (kind, served_as) = (names["kind"].text(), api_version(group, version["name"].text()));
    let resource = Resource::new(group, names["plural"].text());
    let new = |source: &String| Schemas::new(source.as_str().into(), is_kubernetes_group(group), common.owner).into();
    let schemas = Arc::clone(common.schemas.entry(source).or_insert_with_key(new));
    let selectable = version["selectableFields"].items().iter();
    let custom = Custom {
        compiles: false,
        conversion: None,
        schemas,
        name: match crd.annotation(NAME_VALIDATION) {
            Some("path-segment") => NameRule::PathSegment,
            _ => NameRule::Subdomain,
        },
        scale: ScalePaths::of(&subresources["scale"]),
        selectable: selectable.map(|field| field["jsonPath"].text().trim_start_matches('.').into()).collect(),
        rules: |_| {},
        columns: Columns::new(&version["additionalPrinterColumns"], common.owner),
    };
    let offered = [Subresource::Status, Subresource::Scale];
    Kind {
        group: group.into(),
        version: version["name"].text().into(),
        kind: kind.into(),
        list_kind: names["listKind"].as_str().map_or_else(|| format!("{kind}List").into(), SmolStr::from),
        plural: names["plural"].text().into(),
        singular: names["singular"].as_str().map_or_else(|| kind.to_lowercase().into(), SmolStr::from),
        short_names: Arc::clone(&common.short_names),
        categories: Arc::clone(&common.categories),
        namespaced: spec["scope"] == "Namespaced",
        verbs: &["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"],
        served: version["served"] == true,
        stored_as: resource.clone(),
        resource,
        storage_api_version: api_version(group, common.stored),
        subresources: offered.into_iter().filter(|one| subresources[one.as_str()].is_object()).collect(),
        deprecation_warning: (version["deprecated"] == true).then(|| deprecation_warning(spec, version)),
        api_version: served_as,
        create_on_update: false,
        unconditional_update: false,
        returns_deleted: false,
        conversion_webhook: common.conversion_webhook.clone(),
        origin: Origin::Custom(Box::new(custom)),
        schema: OnceLock::new(),
        blank: OnceLock::new(),
    }
}
