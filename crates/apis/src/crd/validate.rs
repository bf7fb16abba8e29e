//! The rules for a CRD as a whole.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;
use warren_meta::{FieldError, Object, names};

use super::groups::{APPROVAL, PLAIN_GROUPS, is_protected, name_of};
use super::names::{self as crd_names, is_established};
use super::version;
use crate::check::{At, Change};
use crate::webhook;
use crate::wire::canonical::decode_bytes;

/// On the CRDs that stand for bound schemas, which are named by UID.
const BOUND: &str = "apis.kcp.io/bound-crd";
const MAX_VERSIONS: usize = 64;

pub(super) fn validate(Change { new, old, subresource }: &Change<'_>) {
    let (metadata, spec, status) = (new.at("metadata"), new.at("spec"), new.at("status"));
    if subresource.is_some() {
        return crd_names::validate(&status.at("acceptedNames"));
    }
    if old.is_none() && !new.name().is_empty() && new.name() != name_of(&spec) && new.annotation(BOUND).is_none() {
        metadata.at("name").invalid(r#"must be spec.names.plural+"."+spec.group"#);
    }
    // Checking schemas is costly, and most updates are to finalizers and labels.
    if old.is_none_or(|old| old["spec"] != *spec) {
        validate_spec(&spec);
        let before = old.map(unknown_formats).unwrap_or_default();
        unknown_formats(new)
            .difference(&before)
            .for_each(|format| new.warn(format_args!("unrecognized format {format:?}")));
    }
    if let Some(old) = old {
        if is_established(old) {
            conversion_authorities(&spec.at("conversion"), &old["spec"]["conversion"]);
            spec.at("scope").unchanged(&old["spec"]["scope"]);
            spec.at("names").at("kind").unchanged(&old["spec"]["names"]["kind"]);
        }
        spec.at("group").unchanged(&old["spec"]["group"]);
        spec.at("names").at("plural").unchanged(&old["spec"]["names"]["plural"]);
    }
    stored_versions(&status.at("storedVersions"), spec["versions"].items());
    approval(new, *old);
    if spec["preserveUnknownFields"] == true {
        spec.at("preserveUnknownFields").invalid(
            "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead",
        );
    }
}

pub(crate) fn group(group: &At<'_>) {
    if !PLAIN_GROUPS.contains(&group.str()) && group.satisfies_all(names::dns_subdomain) && !group.str().contains('.') {
        group.invalid("should be a domain with at least one dot");
    }
}

/// Says whether there are few enough versions to look into each.
pub(crate) fn within_limit(versions: &At<'_>) -> bool {
    versions.at_most(MAX_VERSIONS)
}

pub(crate) fn version_list(versions: &At<'_>) {
    let complain = |detail: &str| {
        let shown = |version: &Value| {
            format!(
                r#"{{"Name":{},"Served":{},"Storage":{},"Deprecated":{},"DeprecationWarning":{},{}}}"#,
                version["name"],
                version["served"],
                version["storage"],
                version["deprecated"] == true,
                version["deprecationWarning"],
                r#""Schema":null,"Subresources":null,"AdditionalPrinterColumns":null,"SelectableFields":null"#,
            )
        };
        let mut error = FieldError::invalid(versions.path, Value::Null, detail);
        if !versions.is_null() {
            error.value = Some(format!("[{}]", versions.items().iter().map(shown).collect::<Vec<_>>().join(",")));
        }
        versions.report([error]);
    };
    let all = versions.items();
    if all.iter().map(|version| version["name"].text()).collect::<HashSet<_>>().len() < all.len() {
        complain("must contain unique version names");
    }
    if all.iter().filter(|version| version["storage"] == true).count() != 1 {
        complain("must have exactly one version marked as storage version");
    }
}

pub(crate) fn required_names(all: &At<'_>) {
    for field in ["plural", "singular", "kind", "listKind"] {
        all.at(field).require();
    }
    crd_names::validate(all);
}

/// Kubernetes reports a part that all versions share once, under `spec`, by the name it had in v1beta1.
const PARTS: [(&str, &str); 4] = [
    ("schema", "validation"),
    ("subresources", "subresources"),
    ("additionalPrinterColumns", "additionalPrinterColumns"),
    ("selectableFields", "selectableFields"),
];

fn validate_spec(spec: &At<'_>) {
    let versions = spec.at("versions");
    let all = versions.items();
    group(&spec.at("group"));
    if spec.at("scope").require() {
        spec.at("scope").one_of(&["Cluster", "Namespaced"]);
    }
    if !within_limit(&versions) {
        return;
    }
    for one in versions.each().filter(|one| one["schema"]["openAPIV3Schema"].is_null()) {
        one.at("schema").at("openAPIV3Schema").required("");
    }
    let (shared, own): (Vec<_>, Vec<_>) =
        PARTS.into_iter().partition(|(field, _)| all.iter().all(|one| one[field] == all[0][field]));
    let has_status = |one: &Value| one["subresources"]["status"].is_object();
    let mut compiled_bytes = 0;
    for one in versions.each() {
        one.at("name").satisfies_all(names::dns1035_label);
        version::deprecation(&one);
        own.iter().for_each(|(field, _)| part(field, &one.at(field), &one, has_status(&one), &mut compiled_bytes));
    }
    version_list(&versions);
    if let Some(first) = all.first().filter(|first| first["name"] != "") {
        spec.named("version", &first["name"]).satisfies_all(names::dns1035_label);
    }
    required_names(&spec.at("names"));
    if let Some(first) = all.first() {
        for (field, name) in shared {
            part(field, &spec.named(name, &first[field]), first, all.iter().any(has_status), &mut compiled_bytes);
        }
    }
    conversion(&spec.at("conversion"));
}

fn part(field: &str, part: &At<'_>, version: &Value, has_status: bool, compiled_bytes: &mut u64) {
    match field {
        "schema" => version::schema(&part.at("openAPIV3Schema"), has_status, compiled_bytes),
        "subresources" => version::subresources(part),
        "additionalPrinterColumns" => version::columns(part),
        _ => version::selectable_fields(part, &version["schema"]["openAPIV3Schema"]),
    }
}

fn conversion(conversion: &At<'_>) {
    let (strategy, hook) = (conversion.at("strategy"), &conversion["webhook"]);
    let config = conversion.named("webhookClientConfig", &hook["clientConfig"]);
    let versions = conversion.named("conversionReviewVersions", &hook["conversionReviewVersions"]);
    if strategy.require() {
        strategy.one_of(&["None", "Webhook"]);
    }
    if strategy.str() != "Webhook" {
        for part in [config, versions].iter().filter(|part| !part.is_null()) {
            part.forbidden("should not be set when strategy is not set to Webhook");
        }
        return;
    }
    if config.is_null() {
        config.required("required when strategy is set to Webhook");
    } else {
        webhook::client_config(&config);
    }
    if versions.require() {
        webhook::review_versions(&versions);
    }
}

/// A served kind may not lose the means to reach its webhook.
fn conversion_authorities(conversion: &At<'_>, old: &Value) {
    let is_usable = |bundle: &Value| {
        let bytes = decode_bytes(bundle);
        let mut blocks = x509_parser::pem::Pem::iter_from_buffer(&bytes).map_while(Result::ok);
        bytes.is_empty() || blocks.any(|block| block.parse_x509().is_ok())
    };
    let config = conversion.named("webhookClientConfig", &conversion["webhook"]["clientConfig"]);
    if !is_usable(&config["caBundle"]) && is_usable(&old["webhook"]["clientConfig"]["caBundle"]) {
        config.at("caBundle").invalid("unable to load root certificates: unable to parse bytes as PEM block");
    }
}

fn unknown_formats(crd: &Value) -> BTreeSet<&str> {
    let versions = crd["spec"]["versions"].items().iter();
    let mut rest: Vec<&Value> = versions.map(|version| &version["schema"]["openAPIV3Schema"]).collect();
    let mut unknown = BTreeSet::new();
    while let Some(schema) = rest.pop() {
        let is_known =
            |format: &&str| format.is_empty() || warren_schema::is_known_format(schema["type"].text(), format);
        unknown.extend(schema["format"].as_str().filter(|format| !is_known(format)));
        rest.extend(["items", "additionalProperties", "not"].iter().filter_map(|keyword| schema.get(keyword)));
        rest.extend(["allOf", "anyOf", "oneOf"].iter().flat_map(|keyword| schema[keyword].items()));
        rest.extend(schema["properties"].as_object().into_iter().flat_map(|properties| properties.values()));
    }
    unknown
}

fn stored_versions(stored: &At<'_>, versions: &[Value]) {
    if stored.is_blank() {
        return stored.invalid_as(Value::Null, "must have at least one stored version");
    }
    let (mut names, known): (HashSet<_>, HashSet<_>) =
        (stored.texts().collect(), versions.iter().map(|version| version["name"].text()).collect());
    for version in versions.iter().filter(|version| version["storage"] == true && !names.remove(version["name"].text()))
    {
        stored.invalid(format_args!("must have the storage version {}", version["name"].text()));
    }
    for gone in stored.each().filter(|name| !known.contains(name.str())) {
        gone.invalid(format_args!(
            "missing from spec.versions; {0} was previously a storage version, and must remain in spec.versions until \
             a storage migration ensures no data remains persisted in {0} and removes {0} from status.storedVersions",
            gone.str()
        ));
    }
}

/// An API in one of Kubernetes' own groups has to say who approved it, or that nobody did.
pub(crate) fn approval(new: &At<'_>, old: Option<&Value>) {
    const SEE: &str = "see https://github.com/kubernetes/enhancements/pull/1111";
    let state = |object: &Value| {
        let text = object.annotation(APPROVAL).filter(|text| !text.is_empty())?;
        Some(text.starts_with("unapproved") || url::Url::parse(text).is_ok_and(|url| url.has_host()))
    };
    if !is_protected(new) || old.is_some_and(|old| state(old) == state(new)) {
        return;
    }
    let metadata = new.at("metadata");
    let annotations = metadata.at("annotations");
    let (annotation, rule) =
        (annotations.key(APPROVAL), format!("protected groups must have approval annotation {APPROVAL:?}"));
    match state(new) {
        None => annotation.required(format_args!("{rule}, {SEE}")),
        Some(false) => {
            annotation.invalid(format_args!("{rule} with either a URL or a reason starting with \"unapproved\", {SEE}"))
        }
        Some(true) => {}
    }
}
