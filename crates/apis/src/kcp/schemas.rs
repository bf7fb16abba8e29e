//! apis.kcp.io: what an exported API looks like.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::common::{Empty, rules};

const VERSION: &str = "^v[1-9][0-9]*([a-z]+[1-9][0-9]*)?$";
const CONVERTIBLE: &[(&str, &str)] = &[(
    "size(self.versions) == 1 || has(self.conversion)",
    "Conversion must be specified when multiple versions exist",
)];
const HAS_WEBHOOK: &[(&str, &str)] =
    &[("(self.strategy == 'Webhook') == has(self.webhook)", "Webhook must be specified if strategy=Webhook")];

/// A resource's definition, for an APIExport to offer. Its name is `<prefix>.<plural>.<group>`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ApiResourceSchema {
    /// Much like a CRD's. It cannot change.
    #[schemars(extend("x-kubernetes-validations" = rules(CONVERTIBLE)))]
    pub spec: Option<ApiResourceSchemaSpec>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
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
    #[schemars(extend("default" = "DNS1123Subdomain"))]
    pub name_validation: Option<NameValidation>,
    /// How objects pass between versions. Needed if there are several.
    #[schemars(extend("x-kubernetes-validations" = rules(HAS_WEBHOOK)))]
    pub conversion: Option<Conversion>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Scope {
    Cluster,
    Namespaced,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum NameValidation {
    #[serde(rename = "DNS1123Subdomain")]
    Subdomain,
    PathSegmentName,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Names {
    /// The name in URLs.
    pub plural: String,
    /// The name of one object, in lower case.
    pub singular: Option<String>,
    /// The objects' kind.
    pub kind: String,
    /// The kind of their lists.
    pub list_kind: Option<String>,
    /// Abbreviations for the command line.
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub short_names: Option<Vec<String>>,
    /// Sets of resources that include this one, such as `all`.
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub categories: Option<Vec<String>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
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
    pub deprecated: Option<bool>,
    /// The text of that warning.
    pub deprecation_warning: Option<String>,
    /// A structural OpenAPI v3 schema.
    #[schemars(extend("x-kubernetes-map-type" = "atomic"), extend("x-kubernetes-preserve-unknown-fields" = true))]
    pub schema: Map<String, Value>,
    /// The endpoints below an object.
    pub subresources: Option<Subresources>,
    /// The columns of `kubectl get`.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub additional_printer_columns: Option<Vec<PrinterColumn>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Subresources {
    /// If present, the status is written through /status alone.
    pub status: Option<Empty>,
    /// If present, /scale is served.
    pub scale: Option<Scale>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scale {
    /// The path to the replicas asked for, under .spec.
    pub spec_replicas_path: String,
    /// The path to the replicas observed, under .status.
    pub status_replicas_path: String,
    /// The path to a label selector in text form.
    pub label_selector_path: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PrinterColumn {
    /// The heading.
    pub name: String,
    /// One of boolean, date, integer, number and string.
    pub r#type: String,
    /// An OpenAPI format.
    pub format: Option<String>,
    /// What the column shows.
    pub description: Option<String>,
    /// Above 0, shown only in wide output.
    pub priority: Option<i32>,
    /// Where the value is.
    pub json_path: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Conversion {
    /// None changes only the apiVersion.
    pub strategy: ConversionStrategy,
    /// For the strategy Webhook.
    pub webhook: Option<ConversionWebhook>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum ConversionStrategy {
    None,
    Webhook,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConversionWebhook {
    /// Where the webhook is.
    pub client_config: Option<ClientConfig>,
    /// The versions of ConversionReview that it takes, the preferred one first.
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub conversion_review_versions: Vec<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClientConfig {
    /// An https URL without user, query or fragment.
    #[schemars(extend("format" = "uri"))]
    pub url: Option<String>,
    /// The PEM certificates that its certificate must chain to.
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
