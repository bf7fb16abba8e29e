//! Roles and their bindings.

use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding};
use serde_json::Value;
use warren_meta::{LabelSelector, Object, names};

use super::rules::Rules;
use crate::check::{At, Change};
use crate::metadata::NameRule;
use crate::selector::label_selector;
use crate::strategy::{default, items_mut};
use crate::table::{AGE, NAME, column};
use crate::wire::definitions::{Describe, describe};

const GROUP: &str = "rbac.authorization.k8s.io";

pub(super) static ROLE: Rules = Rules {
    namespaced: true,
    validate: |change| validate_rules(&change.new, true),
    ..base("Role", "roles", describe::<Role>)
};

pub(super) static CLUSTER_ROLE: Rules =
    Rules { validate: validate_cluster_role, ..base("ClusterRole", "clusterroles", describe::<ClusterRole>) };

pub(super) static ROLE_BINDING: Rules = Rules {
    namespaced: true,
    validate: |change| validate_binding(change, true),
    ..binding("RoleBinding", "rolebindings", describe::<RoleBinding>)
};

pub(super) static CLUSTER_ROLE_BINDING: Rules = Rules {
    validate: |change| validate_binding(change, false),
    ..binding("ClusterRoleBinding", "clusterrolebindings", describe::<ClusterRoleBinding>)
};

const fn base(message: &'static str, plural: &'static str, describe: Describe) -> Rules {
    Rules { create_on_update: true, name: NameRule::PathSegment, ..Rules::new(GROUP, message, plural, describe) }
}

const fn binding(message: &'static str, plural: &'static str, describe: Describe) -> Rules {
    Rules {
        default: default_binding,
        columns: const {
            &[
                NAME,
                column("Role", "The role that is granted.", |binding| {
                    format!("{}/{}", binding["roleRef"]["kind"].text(), binding["roleRef"]["name"].text()).into()
                }),
                AGE,
                column("Users", "The users that hold the role.", |binding| subjects(binding, "User")).wide(),
                column("Groups", "The groups that hold the role.", |binding| subjects(binding, "Group")).wide(),
                column("ServiceAccounts", "The service accounts that hold the role.", |binding| {
                    subjects(binding, "ServiceAccount")
                })
                .wide(),
            ]
        },
        ..base(message, plural, describe)
    }
}

fn subjects(binding: &Value, kind: &str) -> Value {
    let name = |subject: &Value| match kind {
        "ServiceAccount" => format!("{}/{}", subject["namespace"].text(), subject["name"].text()),
        _ => subject["name"].text().to_owned(),
    };
    let of_kind = binding["subjects"].items().iter().filter(|subject| subject["kind"] == kind);
    of_kind.map(name).collect::<Vec<_>>().join(", ").into()
}

fn default_binding(binding: &mut Value) {
    if binding["roleRef"]["apiGroup"] == "" {
        binding["roleRef"]["apiGroup"] = GROUP.into();
    }
    for subject in items_mut(binding, "subjects") {
        if matches!(subject["kind"].text(), "User" | "Group") {
            default(subject, "apiGroup", GROUP);
        }
    }
}

fn validate_rules(role: &At<'_>, namespaced: bool) {
    for rule in role.at("rules").each() {
        let (verbs, groups, resources) = (rule.at("verbs"), rule.at("apiGroups"), rule.at("resources"));
        let urls = rule.at("nonResourceURLs");
        if verbs.is_blank() {
            verbs.required("verbs must contain at least one value");
        }
        if urls.is_blank() {
            if groups.is_blank() {
                groups.required("resource rules must supply at least one api group");
            }
            if resources.is_blank() {
                resources.required("resource rules must supply at least one resource");
            }
            continue;
        }
        if namespaced {
            urls.invalid("namespaced rules cannot apply to non-resource URLs");
        }
        if !groups.is_blank() || !resources.is_blank() || !rule.at("resourceNames").is_blank() {
            urls.invalid("rules cannot apply to both regular resources and non-resource URLs");
        }
    }
}

/// The controllers match each against all roles of the workspace.
const MAX_SELECTORS: usize = 100;

fn validate_cluster_role(Change { new, .. }: &Change<'_>) {
    validate_rules(new, false);
    let aggregation = new.at("aggregationRule");
    let selectors = aggregation.at("clusterRoleSelectors");
    if !aggregation.is_null() && selectors.is_blank() {
        selectors.required("at least one clusterRoleSelector required if aggregationRule is non-nil");
    }
    selectors.at_most(MAX_SELECTORS);
    for selector in selectors.each() {
        label_selector(&selector);
        if LabelSelector::from_json(&selector).is_err() {
            selector.invalid_as(Value::Null, "invalid label selector.");
        }
    }
}

fn validate_binding(Change { new, old, .. }: &Change<'_>, namespaced: bool) {
    let role = new.at("roleRef");
    role.at("apiGroup").one_of(&[GROUP]);
    role.at("kind").one_of(if namespaced { &["Role", "ClusterRole"] } else { &["ClusterRole"] });
    if role.at("name").require() {
        role.at("name").satisfies(names::path_segment);
    }
    for subject in new.at("subjects").each() {
        let named = subject.at("name").require();
        match subject["kind"].text() {
            "ServiceAccount" => {
                if named {
                    subject.at("name").satisfies(names::dns_subdomain);
                }
                subject.at("apiGroup").one_of(&[""]);
                if !namespaced {
                    subject.at("namespace").require();
                }
            }
            "User" | "Group" => drop(subject.at("apiGroup").one_of(&[GROUP])),
            _ => drop(subject.at("kind").one_of(&["ServiceAccount", "User", "Group"])),
        }
    }
    if old.is_some_and(|old| old["roleRef"] != *role) {
        role.invalid_struct(&["APIGroup", "Kind", "Name"], "cannot change roleRef");
    }
}
