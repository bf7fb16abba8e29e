//! The Kubernetes kinds that every workspace serves.

mod admission;
mod certificates;
pub(crate) mod config;
pub(crate) mod events;
mod identity;
mod leases;
pub(crate) mod quota;
mod rbac;
mod reviews;
pub(crate) mod rules;

use std::sync::{Arc, LazyLock, OnceLock};

use k8s_openapi::api::autoscaling::v1::Scale;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use warren_meta::Resource;
use warren_meta::well_known::resources::EVENTS;

pub use self::admission::admission_env;
use self::rules::Rules;
use crate::check::Change;
use crate::kind::{Origin, api_version};
use crate::wire::definitions::describe;
use crate::wire::layout::Message;
use crate::{Kind, Subresource};

impl Subresource {
    /// The kind of its request and answer, where that is not the resource's own.
    pub fn body(self) -> Option<&'static Arc<Kind>> {
        match self {
            Self::Scale => Some(scale()),
            Self::Token => Some(token_request()),
            _ => crate::workloads::body_of(self),
        }
    }
}

impl Rules {
    pub(crate) fn kind(&'static self) -> Arc<Kind> {
        let message = Message::named(self.message);
        let (kind, resource) = (message.short_name(), Resource::new(self.group, self.plural));
        let stored_as = if self.plural == "events" { EVENTS.clone() } else { resource.clone() };
        let stored_version = self.converted.map_or(self.version, |converted| converted.stored_version);
        Arc::new(Kind {
            group: self.group.into(),
            version: self.version.into(),
            api_version: api_version(self.group, self.version),
            kind: kind.into(),
            list_kind: format!("{kind}List").into(),
            plural: self.plural.into(),
            singular: kind.to_lowercase().into(),
            short_names: self.short_names.iter().map(|name| (*name).into()).collect(),
            categories: self.categories.iter().map(|name| (*name).into()).collect(),
            namespaced: self.namespaced,
            verbs: self.verbs,
            served: true,
            storage_api_version: api_version(stored_as.group(), stored_version),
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
