//! The Kubernetes kinds that every workspace serves. Each is a row of facts and a few functions.

mod admission;
mod certificates;
mod config;
pub(crate) mod events;
mod identity;
mod leases;
mod quota;
mod rbac;
mod reviews;

use std::sync::{Arc, LazyLock, OnceLock};

use k8s_openapi::api::autoscaling::v1::Scale;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use serde_json::Value;
use warren_meta::Resource;
use warren_meta::well_known::resources::EVENTS;

pub use self::admission::admission_env;
use crate::check::Change;
use crate::kind::{ALL_VERBS, Origin, api_version};
use crate::metadata::NameRule;
use crate::table::{BuiltinColumn, CREATED_AT, NAME};
use crate::wire::definitions::{Describe, describe};
use crate::wire::layout::Message;
use crate::{Kind, Subresource};

pub(crate) type Paths = &'static [&'static [&'static str]];

pub(crate) struct Rules {
    pub group: &'static str,
    /// Also its name in the table of messages.
    pub message: &'static str,
    pub plural: &'static str,
    pub describe: Describe,
    pub short_names: &'static [&'static str],
    pub categories: &'static [&'static str],
    pub namespaced: bool,
    pub verbs: &'static [&'static str],
    pub subresources: &'static [Subresource],
    pub create_on_update: bool,
    pub unconditional_update: bool,
    pub returns_deleted: bool,
    pub name: NameRule,
    pub qualified_finalizers: bool,
    /// The field whose changes the generation counts.
    pub generation_of: Option<&'static str>,
    /// Whether validation compiles schemas or expressions, which can take long.
    pub compiles: bool,
    pub default: fn(&mut Value),

    /// An update takes these from the old object, before `prepare` runs.
    pub reset_fields: fn(Option<Subresource>) -> Paths,
    pub prepare: fn(&mut Value, Option<&Value>, Option<Subresource>),
    pub validate: fn(&Change<'_>),
    pub columns: &'static [BuiltinColumn],
    /// Each field with the paths that hold its value, where that is not its own name. The first one set counts.
    pub selectable: &'static [(&'static str, &'static [&'static str])],
}

impl Rules {
    /// What most kinds have.
    pub const fn new(group: &'static str, message: &'static str, plural: &'static str, describe: Describe) -> Self {
        Self {
            group,
            message,
            plural,
            describe,
            short_names: &[],
            categories: &[],
            namespaced: false,
            verbs: ALL_VERBS,
            subresources: &[],
            create_on_update: false,
            unconditional_update: true,
            returns_deleted: false,
            name: NameRule::Subdomain,
            qualified_finalizers: true,
            generation_of: None,
            compiles: false,
            default: |_| {},
            reset_fields: |_| &[],
            prepare: |_, _, _| {},
            validate: |_| {},
            columns: &[NAME, CREATED_AT],
            selectable: &[],
        }
    }

    fn kind(&'static self) -> Arc<Kind> {
        let message = Message::named(self.message);
        let (kind, resource) = (message.short_name(), Resource::new(self.group, self.plural));
        let stored_as = if self.plural == "events" { EVENTS.clone() } else { resource.clone() };
        Arc::new(Kind {
            group: self.group.into(),
            version: "v1".into(),
            api_version: api_version(self.group, "v1"),
            kind: kind.into(),
            list_kind: format!("{kind}List").into(),
            plural: self.plural.into(),
            singular: kind.to_lowercase().into(),
            short_names: self.short_names.iter().map(|name| (*name).into()).collect(),
            categories: self.categories.iter().map(|name| (*name).into()).collect(),
            namespaced: self.namespaced,
            verbs: self.verbs,
            served: true,
            storage_api_version: api_version(stored_as.group(), "v1"),
            resource,
            stored_as,
            subresources: self.subresources.to_vec(),
            deprecation_warning: None,
            create_on_update: self.create_on_update,
            unconditional_update: self.unconditional_update,
            returns_deleted: self.returns_deleted,
            conversion_webhook: None,
            origin: Origin::Builtin(self, message),
            schema: OnceLock::new(),
            blank: OnceLock::new(),
        })
    }
}

/// For kinds whose `/status` takes nothing but the status.
pub(crate) fn status_apart(subresource: Option<Subresource>) -> Paths {
    if subresource.is_some() { &[&["metadata"], &["spec"]] } else { &[&["status"]] }
}

/// Grouped as discovery lists them.
pub fn builtins() -> &'static [Arc<Kind>] {
    static RULES: &[&Rules] = &[
        &config::CONFIG_MAP,
        &events::CORE_EVENT,
        &identity::NAMESPACE,
        &quota::RESOURCE_QUOTA,
        &config::SECRET,
        &identity::SERVICE_ACCOUNT,
        &events::EVENT,
        &reviews::SELF_SUBJECT_REVIEW,
        &reviews::TOKEN_REVIEW,
        &reviews::LOCAL_ACCESS_REVIEW,
        &reviews::SELF_ACCESS_REVIEW,
        &reviews::SELF_RULES_REVIEW,
        &reviews::ACCESS_REVIEW,
        &certificates::SIGNING_REQUEST,
        &rbac::CLUSTER_ROLE_BINDING,
        &rbac::CLUSTER_ROLE,
        &rbac::ROLE_BINDING,
        &rbac::ROLE,
        &admission::MUTATING_POLICY,
        &admission::MUTATING_BINDING,
        &admission::MUTATING_WEBHOOKS,
        &admission::VALIDATING_POLICY,
        &admission::VALIDATING_BINDING,
        &admission::VALIDATING_WEBHOOKS,
        &crate::crd::DEFINITION,
        &leases::LEASE,
    ];
    static KINDS: LazyLock<Vec<Arc<Kind>>> = LazyLock::new(|| RULES.iter().map(|rules| rules.kind()).collect());
    &KINDS
}

pub fn builtin(resource: &Resource) -> Option<&'static Arc<Kind>> {
    builtins().iter().find(|kind| kind.resource == *resource)
}

/// The body of `serviceaccounts/token`.
pub fn token_request() -> &'static Arc<Kind> {
    static KIND: LazyLock<Arc<Kind>> = LazyLock::new(|| reviews::TOKEN_REQUEST.kind());
    &KIND
}

/// The body of `/scale`.
pub fn scale() -> &'static Arc<Kind> {
    static RULES: Rules = Rules {
        verbs: &[],
        columns: crate::custom::SCALE_COLUMNS,
        ..Rules::new("autoscaling", "Scale", "scales", describe::<Scale>)
    };
    static KIND: LazyLock<Arc<Kind>> = LazyLock::new(|| RULES.kind());
    &KIND
}

/// The body of a DELETE. Clients send it under any `apiVersion`.
pub fn delete_options() -> &'static Arc<Kind> {
    static RULES: Rules = Rules {
        verbs: &[],
        validate: validate_delete_options,
        ..Rules::new("meta.k8s.io", "DeleteOptions", "deleteoptions", describe::<DeleteOptions>)
    };
    static KIND: LazyLock<Arc<Kind>> = LazyLock::new(|| RULES.kind());
    &KIND
}

fn validate_delete_options(Change { new: options, .. }: &Change<'_>) {
    let (policy, dry_run) = (options.at("propagationPolicy"), options.at("dryRun"));
    if !policy.is_null() {
        if !options["orphanDependents"].is_null() {
            policy.invalid("orphanDependents and deletionPropagation cannot be both set");
        }
        if !matches!(policy.str(), "Foreground" | "Background" | "Orphan") {
            let supported = ["Foreground", "Background", "Orphan", "nil"];
            policy.report([warren_meta::FieldError::not_supported(policy.path, policy.str(), &supported)]);
        }
    }
    if dry_run.each().any(|mode| mode.str() != "All") {
        dry_run.one_of(&["All"]);
    }
}
