//! apis.kcp.io: what an exported API looks like.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::common::{Empty, rules};
use crate::typed::{ObjectMeta, string_enum, typed_object, whole_number};

const VERSION: &str = "^v[1-9][0-9]*([a-z]+[1-9][0-9]*)?$";
const CONVERTIBLE: &[(&str, &str)] = &[(
    "size(self.versions) == 1 || has(self.conversion)",
    "Conversion must be specified when multiple versions exist",
)];
const HAS_WEBHOOK: &[(&str, &str)] =
    &[("(self.strategy == 'Webhook') == has(self.webhook)", "Webhook must be specified if strategy=Webhook")];

/// A resource's definition, for an APIExport to offer. Its name is `<prefix>.<plural>.<group>`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct ApiResourceSchema {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Much like a CRD's. It cannot change.
    #[schemars(with = "Option<ApiResourceSchemaSpec>", extend("x-kubernetes-validations" = rules(CONVERTIBLE)))]
    pub spec: ApiResourceSchemaSpec,
}

typed_object!(ApiResourceSchema, "apis.kcp.io/v1alpha1", "APIResourceSchema");

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ApiResourceSchemaSpec {
    /// The API group; empty for the core group.
    pub group: String,
    /// What the resource is called.
    pub names: Names,
    /// Whether objects live in namespaces.
    pub scope: Scope,
    /// Exactly one of them is stored.
    #[schemars(length(min = 1), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub versions: Vec<Version>,
    /// The rule for the names of objects.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = "DNS1123Subdomain"))]
    pub name_validation: Option<NameValidation>,
    /// How objects pass between versions. Needed if there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-validations" = rules(HAS_WEBHOOK)))]
    pub conversion: Option<Conversion>,
}

string_enum! {
    Scope {
        Cluster,
        Namespaced,
    }
}

string_enum! {
    NameValidation {
        Subdomain = "DNS1123Subdomain",
        PathSegmentName,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Names {
    /// The name in URLs.
    pub plural: String,
    /// The name of one object, in lower case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub singular: Option<String>,
    /// The objects' kind.
    pub kind: String,
    /// The kind of their lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list_kind: Option<String>,
    /// Abbreviations for the command line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub short_names: Vec<String>,
    /// Sets of resources that include this one, such as `all`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub categories: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Version {
    /// Such as v1 or v2beta1.
    #[schemars(length(min = 1), regex(pattern = VERSION))]
    pub name: String,
    /// Whether clients may use it.
    #[schemars(extend("default" = true))]
    pub served: bool,
    /// Whether objects are stored in it.
    pub storage: bool,
    /// Whether clients that use it are warned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deprecated: Option<bool>,
    /// The text of that warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deprecation_warning: Option<String>,
    /// A structural OpenAPI v3 schema.
    #[schemars(extend("x-kubernetes-map-type" = "atomic"), extend("x-kubernetes-preserve-unknown-fields" = true))]
    pub schema: Map<String, Value>,
    /// The endpoints below an object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subresources: Option<Subresources>,
    /// The columns of `kubectl get`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub additional_printer_columns: Vec<PrinterColumn>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct Subresources {
    /// If present, the status is written through /status alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Empty>,
    /// If present, /scale is served.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale: Option<Scale>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Scale {
    /// The path to the replicas asked for, under .spec.
    pub spec_replicas_path: String,
    /// The path to the replicas observed, under .status.
    pub status_replicas_path: String,
    /// The path to a label selector in text form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector_path: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct PrinterColumn {
    /// The heading.
    pub name: String,
    /// One of boolean, date, integer, number and string.
    pub r#type: String,
    /// An OpenAPI format.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// What the column shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Above 0, shown only in wide output.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "whole_number")]
    #[schemars(with = "Option<i32>")]
    pub priority: Option<i64>,
    /// Where the value is.
    pub json_path: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct Conversion {
    /// None changes only the apiVersion.
    pub strategy: ConversionStrategy,
    /// For the strategy Webhook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook: Option<ConversionWebhook>,
}

string_enum! {
    ConversionStrategy {
        None,
        Webhook,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ConversionWebhook {
    /// Where the webhook is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_config: Option<ClientConfig>,
    /// The versions of ConversionReview that it takes, the preferred one first.
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub conversion_review_versions: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ClientConfig {
    /// An https URL without user, query or fragment.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("format" = "uri"))]
    pub url: Option<String>,
    /// The PEM certificates that its certificate must chain to.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("format" = "byte"))]
    pub ca_bundle: Option<String>,
}

/// Rules for converting between the versions of a schema. They are stored and never run.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ApiConversion {
    /// The rules.
    pub spec: ApiConversionSpec,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ApiConversionSpec {
    /// One for each direction between two versions.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["from", "to"]))]
    pub conversions: Vec<VersionConversion>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct VersionConversion {
    /// The source version.
    #[schemars(length(min = 1), regex(pattern = VERSION))]
    pub from: String,
    /// The target version.
    #[schemars(length(min = 1), regex(pattern = VERSION))]
    pub to: String,
    /// One for each field to set.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["destination"]))]
    pub rules: Vec<ConversionRule>,
    /// The paths of fields that the target version lacks.
    pub preserve: Option<Vec<String>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ConversionRule {
    /// The path in the source.
    #[schemars(length(min = 1))]
    pub field: String,
    /// The path in the target.
    #[schemars(length(min = 1))]
    pub destination: String,
    /// A CEL expression over the source field, `self`.
    pub transformation: Option<String>,
}
