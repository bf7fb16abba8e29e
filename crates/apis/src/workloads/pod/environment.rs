//! The rules for a container's variables, and for the references to the Pod's own fields that volumes have too.

use warren_meta::{Object, names};

use super::spec::Surroundings;
use crate::builtin::config::key_problems;
use crate::check::At;
use crate::workloads::fields::variable_name;

const FIELDS_FOR_VARIABLES: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
pub(super) const FIELDS_FOR_FILES: &[&str] =
    &["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];
/// Kubernetes knows these fields of a Pod too, and gives them to no container.
const OTHER_FIELDS: &[&str] = &["spec.restartPolicy", "spec.schedulerName", "status.phase"];
const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.ephemeral-storage",
    "limits.memory",
    "requests.cpu",
    "requests.ephemeral-storage",
    "requests.memory",
];
const BYTE_UNITS: &[&str] = &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

pub(super) fn validate(container: &At<'_>, surroundings: &Surroundings<'_>) {
    for variable in container.at("env").each() {
        variable.at("name").require_valid(variable_name);
        if let Some(source) = variable.at("valueFrom").if_set() {
            value_source(&source, !variable["value"].is_null(), surroundings);
        }
    }
    let sources = container.at("envFrom");
    for source in sources.each() {
        source.at("prefix").valid_if_set(variable_name);
        let given = source.set_among(&["configMapRef", "secretRef"]);
        for reference in &given {
            source.at(reference).at("name").require_valid(|name| names::dns_subdomain(&names::completed(name)));
        }
        if given.len() != 1 {
            sources.invalid_as("", "each must have exactly one of configMapRef and secretRef");
        }
    }
}

fn value_source(source: &At<'_>, has_value: bool, surroundings: &Surroundings<'_>) {
    let given = source.set_among(&["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"]);
    for name in &given {
        let reference = source.at(name);
        match *name {
            "fieldRef" => field_reference(&reference, FIELDS_FOR_VARIABLES),
            "resourceFieldRef" => resource_reference(&reference, false),
            "fileKeyRef" => file_reference(&reference, surroundings),
            _ => {
                reference.at("name").satisfies(names::dns_subdomain);
                reference.at("key").require_valid(key_problems);
            }
        }
    }
    if given.len() != 1 {
        source.invalid_as("", "must have exactly one source");
    } else if has_value {
        source.invalid_as("", "may not be specified when `value` is not empty");
    }
}

fn file_reference(reference: &At<'_>, surroundings: &Surroundings<'_>) {
    let (volume, path) = (reference.at("volumeName"), reference.at("path"));
    reference.at("key").require_valid(variable_name);
    volume.require_valid(names::dns_label);
    path.require();
    path.no_backsteps();
    match surroundings.volumes.any_named(volume.str()) {
        None => volume.not_found(""),
        Some(found) if found["emptyDir"].is_null() => volume.invalid("must name a volume of the type emptyDir"),
        Some(_) => {}
    }
}

pub(super) fn field_reference(reference: &At<'_>, supported: &[&str]) {
    let path = reference.at("fieldPath");
    if !path.require() {
        return;
    }
    let subscripted = path.str().strip_suffix("']").and_then(|rest| rest.split_once("['"));
    let name = if path.str() == "spec.host" { "spec.nodeName" } else { path.str() };
    let is_known = [FIELDS_FOR_VARIABLES, FIELDS_FOR_FILES, OTHER_FIELDS].iter().any(|fields| fields.contains(&name));
    match subscripted {
        _ if reference["apiVersion"] != "v1" => path.invalid("only the fields of apiVersion v1 can be read"),
        Some(("metadata.labels", key)) => reference.text_satisfies(key, names::qualified_name),
        Some(("metadata.annotations", key)) => reference.text_satisfies(key, names::annotation_key),
        _ if !is_known => path.invalid("is not a field of a Pod that a container can read"),
        _ => _ = path.holding(&name.into()).one_of(supported),
    }
}

pub(super) fn resource_reference(reference: &At<'_>, needs_container: bool) {
    let (resource, divisor) = (reference.at("resource"), reference["divisor"].text());
    let has_pages =
        ["requests.hugepages-", "limits.hugepages-"].iter().any(|prefix| resource.str().starts_with(prefix));
    if (!needs_container || reference.at("containerName").require()) && resource.require() && !has_pages {
        resource.one_of(RESOURCES);
    }
    let units = if resource.str().ends_with(".cpu") { &["1m", "1"] } else { BYTE_UNITS };
    if (has_pages || RESOURCES.contains(&resource.str())) && divisor != "0" && !units.contains(&divisor) {
        reference.at("divisor").invalid(format_args!("must be one of {}", units.join(", ")));
    }
}
