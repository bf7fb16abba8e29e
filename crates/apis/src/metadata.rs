//! The rules for ObjectMeta, which all kinds share.

use std::collections::HashSet;

use serde_json::Value;
use warren_meta::well_known::finalizers::{FOREGROUND, NAMESPACE, ORPHAN};
use warren_meta::{FieldError, MAX_ANNOTATION_BYTES, Object, annotations_fit, names};

use crate::check::{At, Findings};

const OWNER_FIELDS: &[&str] = &["apiVersion", "kind", "name", "uid", "controller", "blockOwnerDeletion"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NameRule {
    Subdomain,
    Label,
    /// A label that starts with a letter.
    Dns1035Label,
    PathSegment,
}

impl NameRule {
    fn name(self, name: &str) -> Vec<String> {
        match self {
            Self::Subdomain => names::dns_subdomain(name),
            Self::Label => names::dns_label(name),
            Self::Dns1035Label => names::dns1035_label(name),
            Self::PathSegment => names::path_segment(name),
        }
    }

    fn prefix(self, prefix: &str) -> Vec<String> {
        match self {
            Self::PathSegment => self.name(&format!("{prefix}a")),
            Self::Subdomain | Self::Label | Self::Dns1035Label => self.name(&names::completed(prefix)),
        }
    }
}

/// The name and the namespace. Once an object exists, they only have to stay the same.
pub(crate) fn identity(metadata: &At<'_>, rule: NameRule, namespaced: bool) {
    let (prefix, name, namespace) = (metadata.at("generateName"), metadata.at("name"), metadata.at("namespace"));
    if !prefix.is_blank() {
        prefix.satisfies(|prefix| rule.prefix(prefix));
    }
    if name.is_blank() {
        name.required("name or generateName is required");
    } else {
        name.satisfies(|name| rule.name(name));
    }
    if namespaced && namespace.require() {
        namespace.satisfies(names::dns_label);
    } else if !namespaced && !namespace.is_blank() {
        namespace.forbidden("not allowed on this type");
    }
}

/// All of ObjectMeta that an update may change.
pub(crate) fn content(metadata: &At<'_>) {
    metadata.at("generation").not_negative();
    labels(&metadata.at("labels"));
    annotations(&metadata.at("annotations"));
    owners(&metadata.at("ownerReferences"));
    finalizers(&metadata.at("finalizers"));
    metadata.at("managedFields").each().for_each(|entry| managed_fields(&entry));
}

/// For the metadata of an embedded resource, which may lack a name and a namespace.
pub(crate) fn embedded(path: &str, metadata: &Value) -> Vec<FieldError> {
    let findings = Findings::default();
    let root = findings.at(metadata);
    let metadata = root.named(path, metadata);
    metadata.at("generateName").satisfies(|prefix| NameRule::PathSegment.prefix(prefix));
    metadata.at("name").satisfies(names::path_segment);
    if !metadata.at("namespace").is_blank() {
        metadata.at("namespace").satisfies(names::dns_label);
    }
    content(&metadata);
    findings.errors.take()
}

pub(crate) fn update(metadata: &At<'_>, old: &Value) {
    if !old["deletionTimestamp"].is_null() {
        let before: HashSet<_> = old["finalizers"].texts().collect();
        let mut added: Vec<_> = metadata["finalizers"].texts().filter(|name| !before.contains(name)).collect();
        added.sort_unstable();
        added.dedup();
        if !added.is_empty() {
            let added: Vec<_> = added.iter().map(|name| format!("{name:?}")).collect();
            metadata.at("finalizers").forbidden(format_args!(
                "no new finalizers can be added if the object is being deleted, found new finalizers []string{{{}}}",
                added.join(", ")
            ));
        }
    }
    for field in ["name", "namespace", "uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        metadata.at(field).unchanged(&old[field]);
    }
}

pub(crate) fn labels(labels: &At<'_>) {
    for (key, value) in labels.entries() {
        labels.text_satisfies(key, names::qualified_name);
        labels.text_satisfies(value.text(), names::label_value);
    }
}

pub(crate) fn annotations(annotations: &At<'_>) {
    annotations.entries().for_each(|(key, _)| annotations.text_satisfies(key, names::annotation_key));
    if !annotations_fit(annotations) {
        annotations.too_long(MAX_ANNOTATION_BYTES);
    }
}

fn owners(owners: &At<'_>) {
    let mut controller = None;
    for owner in owners.items() {
        let at = owners.holding(owner);
        let api_version = at.at("apiVersion");
        let version = api_version.str().split_once('/').map_or(api_version.str(), |(_, version)| version);
        if version.is_empty() || version.contains('/') {
            api_version.invalid("version must not be empty");
        }
        for field in ["kind", "name", "uid"].map(|field| at.at(field)).iter().filter(|field| field.is_blank()) {
            field.invalid("must not be empty");
        }
        if owner["apiVersion"] == "v1" && owner["kind"] == "Event" {
            at.invalid_struct(OWNER_FIELDS, "/v1, Kind=Event is disallowed from being an owner");
        }
        if owner["controller"] == true {
            let this = (owner["kind"].text(), owner["name"].text());
            match controller {
                None => controller = Some(this),
                Some((kind, name)) => owners.invalid_struct(
                    OWNER_FIELDS,
                    format_args!(
                        "Only one reference can have Controller set to true. \
                         Found \"true\" in references for {kind}/{name} and {}/{}",
                        this.0, this.1
                    ),
                ),
            }
        }
    }
}

/// Drops repeated owner references, and words the warning about them.
pub fn drop_duplicate_owners(object: &mut Value) -> Option<String> {
    let owners = object.get_mut("metadata")?.get_mut("ownerReferences")?.as_array_mut().filter(|all| all.len() > 1)?;
    let (mut seen, mut dropped) = (HashSet::new(), Vec::new());
    owners.retain(|owner| {
        let first = seen.insert(owner.to_string());
        dropped.extend((!first).then(|| owner["uid"].text().to_owned()));
        first
    });
    (!dropped.is_empty()).then(|| {
        format!(
            ".metadata.ownerReferences contains duplicate entries; API server dedups owner references in 1.20+, \
             and may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: {}",
            dropped.join(", ")
        )
    })
}

fn finalizers(finalizers: &At<'_>) {
    finalizers.texts().for_each(|name| finalizers.text_satisfies(name, names::qualified_name));
    if [ORPHAN, FOREGROUND].iter().all(|both| finalizers.texts().any(|name| name == *both)) {
        finalizers.invalid(format_args!("finalizer {ORPHAN} and {FOREGROUND} cannot be both set"));
    }
}

pub(crate) fn is_unqualified_finalizer(name: &str) -> bool {
    !name.contains('/') && ![NAMESPACE, ORPHAN, FOREGROUND].contains(&name)
}

/// Most built-in kinds refuse what custom kinds only warn of.
pub(crate) fn qualified_finalizer(finalizer: &At<'_>) {
    if is_unqualified_finalizer(finalizer.str()) {
        finalizer.invalid("name is neither a standard finalizer name nor is it fully qualified");
    }
}

fn managed_fields(entry: &At<'_>) {
    let (operation, fields_type, manager) = (entry.at("operation"), entry.at("fieldsType"), entry.at("manager"));
    if !matches!(operation.str(), "Apply" | "Update") {
        operation.invalid("must be `Apply` or `Update`");
    }
    if !matches!(fields_type.str(), "" | "FieldsV1") {
        fields_type.invalid("must be `FieldsV1`");
    }
    if manager.str().len() > 128 {
        manager.too_long(128);
    }
    for (position, character) in manager.str().char_indices().filter(|(_, character)| character.is_control()) {
        manager.invalid(format_args!("invalid character U+{:04X} (at position {position})", u32::from(character)));
    }
    if entry["subresource"].text().len() > 256 {
        entry.at("subresource").too_long(256);
    }
}
