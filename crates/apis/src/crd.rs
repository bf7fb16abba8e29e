//! CustomResourceDefinitions: their defaults, their rules, and which of their names are accepted.

pub(crate) mod from_schema;
pub(crate) mod groups;
mod names;
pub(crate) mod validate;
pub(crate) mod version;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};
use warren_meta::Object;

pub use self::groups::{APPROVAL, name_of};
pub(crate) use self::groups::{is_protected, is_protected_group, name};
pub use self::names::{is_established, set_condition};
use crate::Subresource;
use crate::builtin::rules::{Rules, status_apart};
use crate::strategy::default;
use crate::wire::definitions::describe;

pub(crate) static DEFINITION: Rules = Rules {
    short_names: &["crd", "crds"],
    categories: &["api-extensions"],
    subresources: &[Subresource::Status],
    unconditional_update: false,
    qualified_finalizers: false,
    generation_of: Some(&[&["spec"]]),
    compiles: true,
    default: set_defaults,
    validate: validate::validate,
    reset_fields: status_apart,
    prepare: |crd, _, subresource| {
        if subresource.is_none() {
            record_storage_version(crd);
        }
    },
    ..Rules::new(
        "apiextensions.k8s.io",
        "CustomResourceDefinition",
        "customresourcedefinitions",
        describe::<CustomResourceDefinition>,
    )
};

fn set_defaults(crd: &mut Value) {
    let spec = &mut crd["spec"];
    let kind = spec["names"]["kind"].text().to_owned();
    if !kind.is_empty() {
        default(&mut spec["names"], "singular", kind.to_lowercase());
        default(&mut spec["names"], "listKind", kind + "List");
    }
    default(spec, "conversion", json!({"strategy": "None"}));
    if let Some(service) = spec.pointer_mut("/conversion/webhook/clientConfig/service") {
        default(service, "port", 443);
    }
    if crd["status"]["storedVersions"].is_null() {
        record_storage_version(crd);
    }
}

fn record_storage_version(crd: &mut Value) {
    let Some(stored) = crd["spec"]["versions"].items().iter().find(|version| version["storage"] == true) else {
        return;
    };
    let mut all = crd["status"]["storedVersions"].items().to_vec();
    if !all.contains(&stored["name"]) {
        all.push(stored["name"].clone());
        crd.set(&["status", "storedVersions"], all);
    }
}
