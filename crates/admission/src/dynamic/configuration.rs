//! Webhook configurations, policies and their bindings, as they are stored.
//!
//! The validating and the mutating kind of each share one type, in which the other kind's fields stay empty.

use serde::{Deserialize, Serialize};
use warren_apis::kcp::common::LabelSelector;
use warren_meta::SmolStr;

use crate::endpoint::WebhookClientConfig;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct WebhookConfiguration {
    pub webhooks: Vec<WebhookSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct WebhookSpec {
    pub name: SmolStr,
    pub client_config: WebhookClientConfig,
    pub admission_review_versions: Option<Vec<String>>,
    pub rules: Vec<ResourceRule>,
    pub match_policy: MatchPolicy,
    pub namespace_selector: LabelSelector,
    pub object_selector: LabelSelector,
    pub match_conditions: Vec<NamedExpression>,
    pub timeout_seconds: Option<u64>,
    pub failure_policy: FailurePolicy,
    pub reinvocation_policy: ReinvocationPolicy,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PolicySpec {
    pub param_kind: Option<ParamKind>,
    pub match_constraints: MatchResources,
    pub match_conditions: Vec<NamedExpression>,
    pub variables: Vec<NamedExpression>,
    pub failure_policy: FailurePolicy,
    pub validations: Vec<ValidationSpec>,
    pub audit_annotations: Vec<AuditAnnotationSpec>,
    pub mutations: Vec<MutationSpec>,
    pub reinvocation_policy: ReinvocationPolicy,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PolicyBindingSpec {
    pub policy_name: SmolStr,
    pub param_ref: Option<ParamRef>,
    pub match_resources: MatchResources,
    pub validation_actions: Vec<ValidationAction>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct MatchResources {
    pub resource_rules: Vec<ResourceRule>,
    pub exclude_resource_rules: Vec<ResourceRule>,
    pub match_policy: MatchPolicy,
    pub namespace_selector: LabelSelector,
    pub object_selector: LabelSelector,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ResourceRule {
    pub operations: Vec<SmolStr>,
    pub api_groups: Vec<SmolStr>,
    pub api_versions: Vec<SmolStr>,
    pub resources: Vec<SmolStr>,
    pub resource_names: Vec<SmolStr>,
    pub scope: RuleScope,
}

/// A match condition or a variable.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct NamedExpression {
    pub name: String,
    pub expression: String,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ParamKind {
    pub api_version: SmolStr,
    pub kind: SmolStr,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ParamRef {
    pub name: SmolStr,
    pub namespace: SmolStr,
    pub selector: LabelSelector,
    pub parameter_not_found_action: ParameterNotFoundAction,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ValidationSpec {
    pub expression: String,
    pub message: String,
    pub message_expression: Option<String>,
    pub reason: DenialReason,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct AuditAnnotationSpec {
    pub key: SmolStr,
    pub value_expression: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct MutationSpec {
    pub patch_type: PatchType,
    pub apply_configuration: PatchExpression,
    pub json_patch: PatchExpression,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PatchExpression {
    pub expression: String,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub(super) enum FailurePolicy {
    #[default]
    Fail,
    Ignore,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub(super) enum MatchPolicy {
    #[default]
    Equivalent,
    Exact,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub(super) enum ReinvocationPolicy {
    #[default]
    Never,
    IfNeeded,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub(super) enum RuleScope {
    #[default]
    #[serde(rename = "*")]
    Any,
    Cluster,
    Namespaced,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub(super) enum ParameterNotFoundAction {
    #[default]
    Allow,
    Deny,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub(super) enum PatchType {
    #[default]
    ApplyConfiguration,
    #[serde(rename = "JSONPatch")]
    JsonPatch,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum ValidationAction {
    Deny,
    Warn,
    Audit,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub(super) enum DenialReason {
    Unauthorized,
    Forbidden,
    RequestEntityTooLarge,
    #[default]
    #[serde(other)]
    Invalid,
}
