//! The storage systems that both a Pod's volume and a PersistentVolume can name.

use serde_json::Value;
use warren_meta::names;

use crate::check::At;
use crate::strategy::{default, part_mut};

const DEFAULTS: &[(&str, &[(&str, &str)])] = &[
    ("hostPath", &[("type", "")]),
    ("iscsi", &[("iscsiInterface", "default")]),
    ("rbd", &[("pool", "rbd"), ("user", "admin"), ("keyring", "/etc/ceph/keyring")]),
    ("azureDisk", &[("cachingMode", "ReadWrite"), ("kind", "Shared"), ("fsType", "ext4")]),
    ("scaleIO", &[("storageMode", "ThinProvisioned"), ("fsType", "xfs")]),
];

const REQUIRED: &[(&str, &[&str])] = &[
    ("awsElasticBlockStore", &["volumeID"]),
    ("azureDisk", &["diskName", "diskURI"]),
    ("azureFile", &["secretName", "shareName"]),
    ("cephfs", &["monitors"]),
    ("cinder", &["volumeID"]),
    ("flexVolume", &["driver"]),
    ("gcePersistentDisk", &["pdName"]),
    ("glusterfs", &["endpoints", "path"]),
    ("hostPath", &["path"]),
    ("iscsi", &["targetPortal", "iqn"]),
    ("local", &["path"]),
    ("nfs", &["server", "path"]),
    ("photonPersistentDisk", &["pdID"]),
    ("portworxVolume", &["volumeID"]),
    ("quobyte", &["registry", "volume"]),
    ("rbd", &["monitors", "image"]),
    ("scaleIO", &["gateway", "system", "volumeName"]),
    ("storageos", &["volumeName"]),
    ("vsphereVolume", &["volumePath"]),
];

const HOST_PATH_TYPES: &[&str] =
    &["", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"];

/// `holder` is a Pod's volume or a PersistentVolume's spec.
pub(super) fn defaults(holder: &mut Value) {
    for (name, fields) in DEFAULTS {
        if let Some(source) = part_mut(holder, name) {
            fields.iter().for_each(|(field, value)| default(source, field, *value));
        }
    }
    if let Some(disk) = part_mut(holder, "azureDisk") {
        default(disk, "readOnly", false);
    }
}

/// Returns the first of the sources that `holder` has, and refuses the others.
pub(super) fn only_source<'s>(holder: &At<'_>, sources: &[&'s str]) -> Option<&'s str> {
    let given = holder.set_among(sources);
    if given.is_empty() {
        holder.required("must specify a volume type");
    }
    for other in given.iter().skip(1) {
        // Kubernetes spells two of these paths otherwise than their fields.
        let reported_as = match *other {
            "cephfs" => "cephFS",
            "downwardAPI" => "downwarAPI",
            other => other,
        };
        holder.at(reported_as).forbidden("may not specify more than 1 volume type");
    }
    given.first().copied()
}

pub(super) fn driver_name(name: &At<'_>) {
    name.require();
    name.no_longer_than(63);
    name.satisfies(|name| names::dns_subdomain(&name.to_lowercase()));
}

pub(super) fn validate(holder: &At<'_>, name: &str, is_persistent: bool) {
    // Kubernetes reports the faults of this one under another name.
    let source = holder.named(if name == "gcePersistentDisk" { "persistentDisk" } else { name }, &holder[name]);
    if let Some((_, fields)) = REQUIRED.iter().find(|(own, _)| *own == name) {
        source.require_each(fields);
    }
    let secret = source.at("secretRef");
    match name {
        "hostPath" | "local" if !source.at("path").is_blank() => {
            source.at("path").no_backsteps();
            source.at("type").optional_choice(HOST_PATH_TYPES);
        }
        "gcePersistentDisk" | "awsElasticBlockStore" => source.at("partition").within(0..=255),
        "nfs" if !source.at("path").str().starts_with('/') => source.at("path").invalid("must be an absolute path"),
        "iscsi" => iscsi(&source),
        "fc" => fibre_channel(&source),
        "azureDisk" => azure_disk(&source),
        "azureFile" if source["secretNamespace"] == "" => source.at("secretNamespace").required(""),
        "glusterfs" => source.at("endpointsNamespace").valid_if_set(names::dns_label),
        "flocker" => flocker(&source),
        "quobyte" => quobyte(&source),
        "flexVolume" => {
            let options = source.at("options");
            for (key, _) in options.entries() {
                let domain = format!(".{}", key.split('/').next().unwrap_or_default().to_lowercase());
                if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
                    options.key(key).invalid_as(key, "the domains kubernetes.io and k8s.io are reserved");
                }
            }
        }
        "storageos" => {
            for field in ["volumeName", "volumeNamespace"].into_iter().filter_map(|field| source.at(field).if_given()) {
                field.satisfies(names::dns_label);
            }
        }
        _ => {}
    }
    if secret.is_set() && matches!(name, "cinder" | "storageos") {
        secret.require_each(if is_persistent { &["name", "namespace"] } else { &["name"] });
    }
    if secret.is_set() && name == "iscsi" && is_persistent {
        secret.require_each(&["name"]);
    }
}

fn iscsi(source: &At<'_>) {
    let is_hex =
        |text: &str, length: usize| text.len() == length && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let initiator = source.named("initiatorname", &source["initiatorName"]);
    for name in [source.at("iqn").if_given(), initiator.if_set()].into_iter().flatten() {
        let is_valid = match name.str().split_once('.') {
            Some(("iqn", rest)) => rest.starts_with(|first: char| first.is_ascii_digit()) && rest.contains(':'),
            Some(("eui", rest)) => is_hex(rest, 16),
            Some(("naa", rest)) => is_hex(rest, 32),
            _ => false,
        };
        if !is_valid {
            name.invalid("must be an iSCSI name that starts with iqn, eui or naa");
        }
    }
    source.at("lun").within(0..=255);
    if (source["chapAuthDiscovery"] == true || source["chapAuthSession"] == true) && source["secretRef"].is_null() {
        source.at("secretRef").required("CHAP needs a secret");
    }
}

fn fibre_channel(source: &At<'_>) {
    let (targets, lun) = (source.at("targetWWNs"), source.at("lun"));
    match (targets.is_set(), source.at("wwids").is_set()) {
        (false, false) => targets.required("one of targetWWNs and wwids is required"),
        (true, true) => targets.invalid("must have only one of targetWWNs and wwids"),
        _ => {}
    }
    if targets.is_set() {
        if lun.is_null() { lun.required("targetWWNs need a lun") } else { lun.within(0..=255) }
    }
}

fn azure_disk(source: &At<'_>) {
    source.at("cachingMode").one_of(&["None", "ReadOnly", "ReadWrite"]);
    source.at("kind").one_of(&["Dedicated", "Managed", "Shared"]);
    let (start, example) = match source["kind"] == "Managed" {
        true => {
            ("/subscriptions/", "/subscriptions/{id}/resourcegroups/{group}/providers/microsoft.compute/disks/{disk}")
        }
        false => ("https://", "https://{account}.blob.core.windows.net/{container}/{disk}.vhd"),
    };
    if !source.at("diskURI").str().starts_with(start) {
        source.at("diskURI").one_of(&[example]);
    }
}

fn flocker(source: &At<'_>) {
    match source.set_among(&["datasetName", "datasetUUID"]).len() {
        0 => source.required("one of datasetName and datasetUUID is required"),
        1 => {}
        _ => source.invalid_as("resource", "must have only one of datasetName and datasetUUID"),
    }
    if source.at("datasetName").str().contains('/') {
        source.at("datasetName").invalid("must not contain '/'");
    }
}

fn quobyte(source: &At<'_>) {
    let registry = source.at("registry");
    if registry.is_blank() {
        return;
    }
    if source.at("tenant").str().len() > 64 {
        source.at("tenant").required("must have at most 64 characters");
    } else if !registry.str().split(',').all(|address| address.matches(':').count() == 1 || address.contains("]:")) {
        registry.invalid("must be pairs of host:port, separated by commas");
    }
}
