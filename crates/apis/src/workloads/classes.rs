//! IngressClasses, StorageClasses and PriorityClasses.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use k8s_openapi::api::networking::v1::IngressClass;
use k8s_openapi::api::scheduling::v1::PriorityClass;
use k8s_openapi::api::storage::v1::StorageClass;
use serde_json::Value;
use warren_meta::{Object, names};

use super::columns::integer;
use super::fields::domain_prefixed_path;
use super::ingress::typed_reference;
use super::pod::PREEMPTION_POLICIES;
use crate::builtin::rules::Rules;
use crate::check::{At, Change};
use crate::strategy::{default, part_mut};
use crate::table::{AGE, NAME, column};
use crate::wire::definitions::describe;

const MAX_USER_PRIORITY: i64 = 1_000_000_000;
const SYSTEM_PRIORITIES: [(&str, i64); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

pub(super) static INGRESS_CLASS: Rules = Rules {
    generation_of: Some(&[&["spec"]]),
    default: |class| {
        if let Some(parameters) = part_mut(&mut class["spec"], "parameters") {
            default(parameters, "scope", "Cluster");
        }
    },
    validate: validate_ingress_class,
    columns: &[
        column("Name", "The object's name.", |class| name_of(class, &["ingressclass.kubernetes.io/is-default-class"])),
        column("Controller", "The controller of its Ingresses.", |class| class["spec"]["controller"].text().into()),
        column("Parameters", "The object that configures it.", parameters),
        AGE,
    ],
    ..Rules::new("networking.k8s.io", "IngressClass", "ingressclasses", describe::<IngressClass>)
};

pub(super) static STORAGE_CLASS: Rules = Rules {
    short_names: &["sc"],
    returns_deleted: true,
    default: |class| {
        default(class, "reclaimPolicy", "Delete");
        default(class, "volumeBindingMode", "Immediate");
    },
    validate: validate_storage_class,
    columns: &[
        column("Name", "The object's name.", |class| {
            name_of(
                class,
                &["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"],
            )
        }),
        column("Provisioner", "What makes its volumes.", |class| class["provisioner"].clone()),
        column("ReclaimPolicy", "What becomes of a volume after its claim.", |class| class["reclaimPolicy"].clone()),
        column("VolumeBindingMode", "When a volume is made.", |class| class["volumeBindingMode"].clone()),
        column("AllowVolumeExpansion", "Whether its volumes can grow.", |class| {
            (class["allowVolumeExpansion"] == true).into()
        }),
        AGE,
    ],
    ..Rules::new("storage.k8s.io", "StorageClass", "storageclasses", describe::<StorageClass>)
};

pub(super) static PRIORITY_CLASS: Rules = Rules {
    short_names: &["pc"],
    generation_of: Some(&[]),
    default: |class| default(class, "preemptionPolicy", "PreemptLowerPriority"),
    validate: validate_priority_class,
    columns: &[
        NAME,
        integer("Value", "The priority of its Pods.", |class| class["value"].clone()),
        column("Global-Default", "Whether it is that of Pods without a class.", |class| {
            (class["globalDefault"] == true).into()
        })
        .of_type("boolean"),
        AGE,
        column("PreemptionPolicy", "Whether its Pods displace others.", |class| class["preemptionPolicy"].clone()),
    ],
    ..Rules::new("scheduling.k8s.io", "PriorityClass", "priorityclasses", describe::<PriorityClass>)
};

/// `marks` are the annotations that make a class the default.
fn name_of(class: &Value, marks: &[&str]) -> Value {
    let is_default = marks.iter().any(|mark| class.annotation(mark) == Some("true"));
    format!("{}{}", class.name(), if is_default { " (default)" } else { "" }).into()
}

fn parameters(class: &Value) -> Value {
    let Some(reference) = class["spec"].get("parameters") else { return "<none>".into() };
    let group = reference["apiGroup"].as_str().map(|group| format!(".{group}")).unwrap_or_default();
    format!("{}{group}/{}", reference["kind"].text(), reference["name"].text()).into()
}

fn validate_ingress_class(Change { new, old, .. }: &Change<'_>) {
    let spec = new.at("spec");
    let controller = spec.at("controller");
    controller.no_longer_than(250);
    controller.require_valid(domain_prefixed_path);
    if let Some(old) = old {
        controller.unchanged(&old["spec"]["controller"]);
    }
    let Some(reference) = spec.at("parameters").if_set() else { return };
    let (scope, namespace) = (reference.at("scope"), reference.at("namespace"));
    typed_reference(&reference);
    scope.one_of(&["Cluster", "Namespace"]);
    match scope.str() {
        "Cluster" => namespace.forbid_if_set("may not be set for the scope Cluster"),
        "Namespace" if namespace.is_null() => namespace.required("the scope Namespace needs it"),
        "Namespace" => namespace.satisfies(names::dns_label),
        _ => {}
    }
}

fn validate_storage_class(Change { new, old, .. }: &Change<'_>) {
    new.at("provisioner").require_valid(|name| names::qualified_name(&name.to_lowercase()));
    let parameters = new.at("parameters");
    let bytes: usize = parameters.entries().map(|(key, value)| key.len() + value.text().len()).sum();
    if parameters.entries().count() > 512 {
        parameters.too_long(512);
    } else if bytes > 256 << 10 {
        parameters.too_long(256 << 10);
    }
    if parameters.get("").is_some() {
        parameters.invalid_as("", "a key must not be empty");
    }
    if let Some(policy) = new.at("reclaimPolicy").if_given() {
        policy.one_of(&["Delete", "Retain"]);
    }
    new.at("volumeBindingMode").one_of(&["Immediate", "WaitForFirstConsumer"]);
    topologies(&new.at("allowedTopologies"));
    if let Some(old) = old {
        for field in ["parameters", "provisioner", "reclaimPolicy"].into_iter().filter(|field| new[field] != old[field])
        {
            new.at(field).forbidden(format_args!("updates to {field} are forbidden."));
        }
        new.at("volumeBindingMode").unchanged(&old["volumeBindingMode"]);
    }
}

fn topologies(terms: &At<'_>) {
    // Kubernetes refuses an empty term as a duplicate.
    let mut seen_terms = HashSet::from([BTreeMap::new()]);
    for term in terms.each() {
        let (expressions, mut by_key) = (term.at("matchLabelExpressions"), BTreeMap::new());
        for expression in expressions.each() {
            let (key, values, mut seen) = (expression.at("key"), expression.at("values"), HashSet::new());
            key.satisfies(names::qualified_name);
            values.require();
            values.each().for_each(|value| value.unique(&mut seen, value.str()));
            if by_key.insert(key.str().to_owned(), BTreeSet::from_iter(values.texts().map(String::from))).is_some() {
                key.duplicate();
            }
        }
        expressions.unique(&mut seen_terms, by_key);
    }
}

fn validate_priority_class(Change { new, old, .. }: &Change<'_>) {
    let value = new.at("value");
    if let Some(old) = old {
        if *value != old["value"] {
            value.forbidden("may not be changed in an update.");
        }
        return new.at("preemptionPolicy").unchanged(&old["preemptionPolicy"]);
    }
    if new.name().starts_with("system-") {
        if !SYSTEM_PRIORITIES.contains(&(new.name(), value.int())) || new["globalDefault"] == true {
            new.at("metadata")
                .at("name")
                .forbidden("names that start with 'system-' are for Kubernetes' own two classes");
        }
    } else if value.int() > MAX_USER_PRIORITY {
        value.forbidden(format_args!("may be {MAX_USER_PRIORITY} at most"));
    }
    new.at("preemptionPolicy").choice(PREEMPTION_POLICIES);
}
