//! PersistentVolumeClaims.

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::{Value, json};
use warren_meta::{Object, names};

use super::columns::{access_modes, or};
use super::fields::amount;
use super::resources;
use crate::Subresource;
use crate::builtin::rules::{Rules, status_beside_spec};
use crate::check::{At, Change};
use crate::selector::label_selector;
use crate::strategy::{default, keep};
use crate::table::{AGE, BuiltinColumn, NAME, column};
use crate::wire::definitions::describe;

/// This is the older way to choose a class, and goes before the field.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
const RESIZE_STATES: &[&str] = &[
    "ControllerResizeInProgress",
    "ControllerResizeInfeasible",
    "NodeResizePending",
    "NodeResizeInProgress",
    "NodeResizeInfeasible",
];

pub(super) const PHASE: BuiltinColumn = column("Status", "Its phase.", |object| {
    if object.is_deleting() { "Terminating".into() } else { object["status"]["phase"].text().into() }
});
pub(super) const CLASS: BuiltinColumn =
    column("StorageClass", "The name of its StorageClass.", |object| class_of(object).into());
pub(super) const ATTRIBUTES_CLASS: BuiltinColumn =
    column("VolumeAttributesClass", "The name of its VolumeAttributesClass.", |object| {
        object["spec"]["volumeAttributesClassName"].as_str().unwrap_or("<unset>").into()
    });
pub(super) const MODE: BuiltinColumn = column("VolumeMode", "Whether it is a file system or a device.", |object| {
    or(object["spec"]["volumeMode"].text(), "<unset>")
})
.wide();

pub(super) static CLAIM: Rules = Rules {
    short_names: &["pvc"],
    namespaced: true,
    subresources: &[Subresource::Status],
    returns_deleted: true,
    default: defaults,
    reset_fields: status_beside_spec,
    prepare,
    validate,
    columns: &[
        NAME,
        PHASE,
        column("Volume", "The volume that it is bound to.", |claim| claim["spec"]["volumeName"].text().into()),
        column("Capacity", "The size of that volume.", |claim| {
            if_bound(claim, amount(&claim["status"]["capacity"]["storage"]).to_string().into())
        }),
        column("Access Modes", "How that volume can be mounted.", |claim| {
            if_bound(claim, access_modes(&claim["status"]["accessModes"]))
        }),
        CLASS,
        ATTRIBUTES_CLASS,
        AGE,
        MODE,
    ],
    ..Rules::new("", "PersistentVolumeClaim", "persistentvolumeclaims", describe::<PersistentVolumeClaim>)
};

fn if_bound(claim: &Value, cell: Value) -> Value {
    if claim["spec"]["volumeName"].is_null() { "".into() } else { cell }
}

pub(super) fn class_of(object: &Value) -> &str {
    object.annotation(CLASS_ANNOTATION).unwrap_or(object["spec"]["storageClassName"].text())
}

pub(super) fn defaults(claim: &mut Value) {
    default(&mut claim["spec"], "volumeMode", "Filesystem");
    default(&mut claim["status"], "phase", "Pending");
}

fn prepare(claim: &mut Value, old: Option<&Value>, _: Option<Subresource>) {
    defaults(claim);
    let spec = &mut claim["spec"];
    let source = &spec["dataSource"];
    let is_known = matches!(
        (source["apiGroup"].text(), source["kind"].text()),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    // Kubernetes has always dropped other kinds from this field, unless `dataSourceRef` names them too.
    if !is_known && spec["dataSourceRef"].is_null() && old.is_none_or(|old| old["spec"]["dataSource"].is_null()) {
        spec.unset(&["dataSource"]);
    }
    match (spec.get("dataSource").cloned(), spec.get("dataSourceRef").cloned()) {
        (Some(source), None) => spec["dataSourceRef"] = source,
        (None, Some(source)) if source["namespace"].text().is_empty() => {
            spec["dataSource"] =
                json!({"apiGroup": source["apiGroup"], "kind": source["kind"], "name": source["name"]});
        }
        _ => {}
    }
}

fn validate(Change { new, old, subresource }: &Change<'_>) {
    if subresource.is_some() {
        return status(&new.at("status"));
    }
    // A source that is there already cannot change, so its group is not judged again.
    check_spec(&new.at("spec"), old.is_none_or(|old| old["spec"]["dataSourceRef"].is_null()));
    if let Some(old) = old {
        update(new, old);
    }
}

pub(super) fn check_access_modes(modes: &At<'_>) {
    const KNOWN: &[&str] = &["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"];
    modes.require();
    modes.items().iter().for_each(|mode| _ = modes.holding(mode).one_of(KNOWN));
    if modes.texts().any(|mode| mode == "ReadWriteOncePod") && modes.texts().any(|mode| KNOWN[..3].contains(&mode)) {
        modes.forbidden("may not use ReadWriteOncePod with other access modes");
    }
}

pub(super) fn spec(spec: &At<'_>) {
    check_spec(spec, true);
}

fn check_spec(spec: &At<'_>, has_new_source: bool) {
    check_access_modes(&spec.at("accessModes"));
    label_selector(&spec.at("selector"));
    let requests = spec.named("resources", &spec["resources"]["requests"]);
    let storage = requests.key("storage");
    if storage.require() {
        resources::positive_quantity(&storage);
    }
    for class in
        ["storageClassName", "volumeAttributesClassName"].into_iter().filter_map(|field| spec.at(field).if_given())
    {
        class.satisfies(names::dns_subdomain);
    }
    spec.at("volumeMode").optional_choice(&["Block", "Filesystem"]);
    let (local, any) = (spec.at("dataSource"), spec.at("dataSourceRef"));
    for source in [local, any].iter().filter(|source| source.is_set()) {
        source.require_each(&["name", "kind"]);
        match source.at("apiGroup").if_given() {
            Some(group) if has_new_source => group.satisfies(names::dns_subdomain),
            None if source["kind"] != "PersistentVolumeClaim" => {
                source.invalid("needs an apiGroup, unless it is a claim")
            }
            _ => {}
        }
    }
    if let Some(namespace) = any.at("namespace").if_given() {
        namespace.satisfies(names::dns_label);
        if local.is_set() {
            spec.invalid_as("dataSource", "may not be set when dataSourceRef has a namespace");
        }
    } else if local.is_set()
        && any.is_set()
        && ["apiGroup", "kind", "name"].iter().any(|field| local[field] != any[field])
    {
        spec.invalid_as("dataSource", "must match dataSourceRef");
    }
}

fn update(claim: &At<'_>, old: &Value) {
    let (spec, before) = (claim.at("spec"), &old["spec"]);
    let mut fixed = spec.value.clone();
    if before["volumeName"].is_null() {
        keep(&mut fixed, before, &["volumeName"]);
    }
    // A claim without a class may get one, which must be that of its annotation if it has one.
    let annotated = old.annotation(CLASS_ANNOTATION);
    let gets_class =
        before["storageClassName"].is_null() && annotated.is_none_or(|class| spec["storageClassName"] == class);
    if gets_class {
        keep(&mut fixed, before, &["storageClassName"]);
    }
    let now_annotated = claim.annotation(CLASS_ANNOTATION);
    if now_annotated.unwrap_or_default() != annotated.unwrap_or_default() && !(gets_class && now_annotated.is_none()) {
        claim.at("metadata").at("annotations").at(CLASS_ANNOTATION).invalid("field is immutable");
    }
    if claim["status"]["phase"] == "Bound" {
        if !fixed["resources"]["requests"].is_null() {
            keep(&mut fixed, before, &["resources", "requests", "storage"]);
        }
        keep(&mut fixed, before, &["volumeAttributesClassName"]);
    }
    if fixed != *before {
        spec.forbidden(
            "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims",
        );
    }
    let size = amount(&spec["resources"]["requests"]["storage"]);
    let is_smaller = amount(&before["resources"]["requests"]["storage"]).exceeds(size);
    if is_smaller && !size.exceeds(amount(&old["status"]["capacity"]["storage"])) {
        spec.at("resources").at("requests").at("storage").forbidden("field can not be less than status.capacity");
    }
    claim.named("volumeMode", &spec["volumeMode"]).unchanged(&before["volumeMode"]);
    let attributes = spec.at("volumeAttributesClassName");
    let is_applied = !old["status"]["currentVolumeAttributesClassName"].is_null();
    if is_applied && attributes.is_blank() && *attributes != before["volumeAttributesClassName"] {
        attributes.forbidden("cannot be removed once it is applied");
    }
}

fn status(status: &At<'_>) {
    let (capacity, allocated, states) =
        (status.at("capacity"), status.at("allocatedResources"), status.at("allocatedResourceStatuses"));
    capacity.entries().for_each(|(name, _)| resources::quantity(&capacity.key(name), "storage"));
    for (name, _) in allocated.entries().filter(|(name, _)| is_resizable(&allocated, name)) {
        resources::quantity(&allocated.key(name), "storage");
    }
    for (name, state) in states.entries() {
        is_resizable(&states, name);
        states.holding(state).one_of(RESIZE_STATES);
    }
}

/// Complains unless a claim can have a resource of this name.
fn is_resizable(list: &At<'_>, name: &str) -> bool {
    list.text_satisfies(name, names::qualified_name);
    names::qualified_name(name).is_empty()
        && (resources::is_extended(name) || list.holding(&name.into()).one_of(&["storage"]))
}
