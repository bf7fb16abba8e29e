//! PersistentVolumes.

use k8s_openapi::api::core::v1::PersistentVolume;
use serde_json::{Value, json};
use warren_meta::{Object, names, now};

use super::claim::{ATTRIBUTES_CLASS, CLASS, MODE, PHASE, check_access_modes};
use super::columns::access_modes;
use super::fields::amount;
use super::pod::node_selector;
use super::{resources, volume_drivers};
use crate::Subresource;
use crate::builtin::rules::{Rules, status_beside_spec};
use crate::check::{At, Change};
use crate::strategy::{default, items_mut, keep, part_mut};
use crate::table::{AGE, NAME, column};
use crate::wire::definitions::describe;

/// If a volume has several sources, the first in this order counts, and the others are refused.
const SOURCES: &[&str] = &[
    "hostPath",
    "gcePersistentDisk",
    "awsElasticBlockStore",
    "glusterfs",
    "flocker",
    "nfs",
    "rbd",
    "quobyte",
    "cephfs",
    "iscsi",
    "cinder",
    "fc",
    "flexVolume",
    "azureFile",
    "vsphereVolume",
    "photonPersistentDisk",
    "portworxVolume",
    "azureDisk",
    "scaleIO",
    "local",
    "storageos",
    "csi",
];
const CSI_SECRETS: [&str; 4] =
    ["controllerPublishSecretRef", "controllerExpandSecretRef", "nodePublishSecretRef", "nodeExpandSecretRef"];
const NEWER_LABELS: [(&str, &str); 5] = [
    ("beta.kubernetes.io/arch", "kubernetes.io/arch"),
    ("beta.kubernetes.io/instance-type", "node.kubernetes.io/instance-type"),
    ("beta.kubernetes.io/os", "kubernetes.io/os"),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
];

pub(super) static PERSISTENT_VOLUME: Rules = Rules {
    short_names: &["pv"],
    subresources: &[Subresource::Status],
    returns_deleted: true,
    default: |volume| {
        let spec = &mut volume["spec"];
        default(spec, "persistentVolumeReclaimPolicy", "Retain");
        default(spec, "volumeMode", "Filesystem");
        volume_drivers::defaults(spec);
        default(&mut volume["status"], "phase", "Pending");
    },
    reset_fields: status_beside_spec,
    prepare,
    validate,
    columns: &[
        NAME,
        column("Capacity", "Its size.", |volume| amount(&volume["spec"]["capacity"]["storage"]).to_string().into()),
        column("Access Modes", "How it can be mounted.", |volume| access_modes(&volume["spec"]["accessModes"])),
        column("Reclaim Policy", "What becomes of it after its claim.", |volume| {
            volume["spec"]["persistentVolumeReclaimPolicy"].clone()
        }),
        PHASE,
        column("Claim", "The claim that it is bound to.", |volume| match volume["spec"].get("claimRef") {
            Some(claim) => format!("{}/{}", claim["namespace"].text(), claim["name"].text()).into(),
            None => "".into(),
        }),
        CLASS,
        ATTRIBUTES_CLASS,
        column("Reason", "Why it has failed.", |volume| volume["status"]["reason"].text().into()),
        AGE,
        MODE,
    ],
    ..Rules::new("", "PersistentVolume", "persistentvolumes", describe::<PersistentVolume>)
};

fn prepare(volume: &mut Value, old: Option<&Value>, _: Option<Subresource>) {
    const TIME: &str = "lastPhaseTransitionTime";
    let Some(old) = old else { return volume["status"] = json!({"phase": "Pending", TIME: now()}) };
    let (status, before) = (&mut volume["status"], &old["status"]);
    if status["phase"] == before["phase"] {
        if status[TIME].is_null() {
            keep(status, before, &[TIME]);
        }
    } else if status[TIME].is_null() || status[TIME] == before[TIME] {
        status[TIME] = now().into();
    }
}

fn validate(Change { new, old, subresource }: &Change<'_>) {
    if subresource.is_some() {
        return;
    }
    let spec = new.at("spec");
    let (capacity, policy) = (spec.at("capacity"), spec.at("persistentVolumeReclaimPolicy"));
    check_access_modes(&spec.at("accessModes"));
    capacity.require();
    if capacity.entries().map(|(name, _)| name).ne(["storage"]) {
        capacity.one_of(&["storage"]);
    }
    capacity.entries().for_each(|(name, _)| resources::positive_quantity(&capacity.key(name)));
    policy.one_of(&["Delete", "Recycle", "Retain"]);
    if policy.str() == "Recycle" && spec["hostPath"]["path"].as_str().is_some_and(is_root) {
        policy.forbidden("may not be Recycle for the host's root directory");
    }
    spec.at("storageClassName").valid_if_set(names::dns_subdomain);
    spec.at("volumeMode").one_of(&["Block", "Filesystem"]);
    if let Some(class) = spec.at("volumeAttributesClassName").if_set() {
        class.require_valid(names::dns_subdomain);
        if spec["csi"].is_null() {
            spec.at("csi").required("volumeAttributesClassName needs it");
        }
    }
    if let Some(affinity) = spec.at("nodeAffinity").if_set() {
        let required = affinity.at("required");
        if required.is_null() { required.required("") } else { node_selector(&required) }
    }
    source(&spec);
    if let Some(old) = old {
        update(new, &old["spec"]);
    }
}

fn is_root(path: &str) -> bool {
    path.starts_with('/') && path.split('/').all(|part| matches!(part, "" | "." | ".."))
}

fn source(spec: &At<'_>) {
    let mut sources = SOURCES.to_vec();
    // Kubernetes takes this one even after another.
    if spec.set_among(SOURCES).iter().skip(1).any(|name| *name == "flexVolume") {
        sources.retain(|name| *name != "flexVolume");
        volume_drivers::validate(spec, "flexVolume", true);
    }
    let Some(name) = volume_drivers::only_source(spec, &sources) else { return };
    volume_drivers::validate(spec, name, true);
    if name == "local" && spec["nodeAffinity"].is_null() {
        spec.at("nodeAffinity").required("a local volume needs it");
    }
    if name == "csi" {
        let csi = spec.at("csi");
        volume_drivers::driver_name(&csi.at("driver"));
        csi.at("volumeHandle").require();
        for secret in CSI_SECRETS.into_iter().filter_map(|field| csi.at(field).if_set()) {
            secret.at("name").require_valid(names::dns_subdomain);
            secret.at("namespace").require_valid(names::dns_label);
        }
    }
}

fn update(volume: &At<'_>, before: &Value) {
    let spec = volume.at("spec");
    let mut fixed = spec.value.clone();
    if before["csi"]["controllerExpandSecretRef"].is_null() {
        fixed.unset(&["csi", "controllerExpandSecretRef"]);
    }
    if SOURCES.iter().any(|source| fixed[source] != before[source]) {
        spec.at("persistentvolumesource").forbidden("spec.persistentvolumesource is immutable after creation");
    }
    volume.named("volumeMode", &spec["volumeMode"]).unchanged(&before["volumeMode"]);
    if !before["nodeAffinity"].is_null() {
        let affinity = volume.named("nodeAffinity", &spec["nodeAffinity"]);
        affinity.unchanged(&with_newer_labels(&before["nodeAffinity"], &affinity));
    }
    let class = spec.at("volumeAttributesClassName");
    if class.is_null() && !before["volumeAttributesClassName"].text().is_empty() {
        class.forbidden("cannot be removed");
    }
}

/// Returns the old affinity, in which each beta label that `new` has replaced by its successor is replaced too.
fn with_newer_labels(old: &Value, new: &Value) -> Value {
    let mut affinity = old.clone();
    let Some(required) = part_mut(&mut affinity, "required") else { return affinity };
    for (term, new) in
        items_mut(required, "nodeSelectorTerms").iter_mut().zip(new["required"]["nodeSelectorTerms"].items())
    {
        for (expression, new) in items_mut(term, "matchExpressions").iter_mut().zip(new["matchExpressions"].items()) {
            let successor =
                NEWER_LABELS.iter().find(|(beta, _)| expression["key"] == *beta).map_or("", |(_, newer)| newer);
            if new["key"] == successor {
                expression["key"] = successor.into();
            }
        }
    }
    affinity
}
