//! The rules for a Pod's volumes. Those of storage systems are in `volume_drivers`.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use warren_meta::{Object, names};

use super::containers::PULL_POLICIES;
use super::environment::{FIELDS_FOR_FILES, field_reference, resource_reference};
use crate::check::At;
use crate::metadata;
use crate::selector::label_selector;
use crate::workloads::{claim, volume_drivers};

/// If a volume has several sources, the first in this order counts, and the others are refused.
const SOURCES: &[&str] = &[
    "emptyDir",
    "hostPath",
    "gitRepo",
    "gcePersistentDisk",
    "awsElasticBlockStore",
    "secret",
    "nfs",
    "iscsi",
    "glusterfs",
    "flocker",
    "persistentVolumeClaim",
    "rbd",
    "cinder",
    "cephfs",
    "quobyte",
    "downwardAPI",
    "fc",
    "flexVolume",
    "configMap",
    "azureFile",
    "vsphereVolume",
    "photonPersistentDisk",
    "portworxVolume",
    "azureDisk",
    "storageos",
    "projected",
    "scaleIO",
    "csi",
    "ephemeral",
    "image",
];

/// A Pod's volumes by name, each with whether it is valid.
pub(super) struct Declared<'a>(HashMap<&'a str, (&'a Value, bool)>);

impl<'a> Declared<'a> {
    pub fn any_named(&self, name: &str) -> Option<&'a Value> {
        self.0.get(name).map(|(volume, _)| *volume)
    }

    /// As in Kubernetes, a mount of a volume with a fault is refused too.
    pub fn valid_named(&self, name: &str) -> Option<&'a Value> {
        self.0.get(name).and_then(|(volume, is_valid)| is_valid.then_some(*volume))
    }
}

pub(super) fn validate<'a>(volumes: &'a At<'a>, pod_name: Option<&str>) -> Declared<'a> {
    // This much of it is too long already, and it is copied for each volume.
    let pod_name = pod_name.map(|name| &name[..name.floor_char_boundary(256)]);
    let made_claim = |volume: &Value| Some(format!("{}-{}", pod_name?, volume["name"].text()));
    let ephemeral = volumes.items().iter().filter(|volume| !volume["ephemeral"].is_null());
    let made_claims: HashSet<_> = ephemeral.filter_map(made_claim).collect();
    let mut declared = Declared(HashMap::new());
    for volume in volumes.each() {
        let (name, errors) = (volume.at("name"), volume.errors().len());
        name.require_valid(names::dns_label);
        let is_repeated = declared.valid_named(name.str()).is_some();
        if is_repeated {
            name.duplicate();
        }
        if let Some(source) = volume_drivers::only_source(&volume, SOURCES) {
            check_source(&volume, source);
            // A template may leave the image to a webhook.
            if source == "image" && pod_name.is_some() {
                volume.at(source).require_each(&["reference"]);
            }
        }
        if let Some(claim) = made_claim(&volume).filter(|_| !volume["ephemeral"].is_null() && !name.is_blank()) {
            name.satisfies(|_| names::dns_subdomain(&claim));
        }
        if !is_repeated {
            declared.0.insert(volume.value["name"].text(), (volume.value, volume.errors().len() == errors));
        }
        if made_claims.contains(volume["persistentVolumeClaim"]["claimName"].text()) {
            volume.at("persistentVolumeClaim").at("claimName").invalid("must not be the claim of an ephemeral volume");
        }
    }
    declared
}

fn check_source(volume: &At<'_>, name: &str) {
    let source = volume.at(name);
    match name {
        "emptyDir" if source.at("sizeLimit").amount().is_negative() => {
            source.at("sizeLimit").forbidden("must not be negative");
        }
        "gitRepo" => {
            source.at("repository").require();
            source.at("directory").descending_path();
        }
        "secret" | "configMap" => {
            source.at(if name == "secret" { "secretName" } else { "name" }).require();
            source.at("defaultMode").file_mode();
            source.at("items").each().for_each(|item| key_to_path(&item));
        }
        "persistentVolumeClaim" => source.require_each(&["claimName"]),
        "downwardAPI" => {
            source.at("defaultMode").file_mode();
            source["items"].items().iter().for_each(|file| downward_file(&source.holding(file)));
        }
        "projected" => projected(&source),
        "csi" => {
            volume_drivers::driver_name(&source.at("driver"));
            if let Some(secret) = source.at("nodePublishSecretRef").if_set() {
                secret.at("name").require();
                source.named("name", &secret["name"]).valid_if_set(names::dns_subdomain);
            }
        }
        "ephemeral" => claim_template(&source.at("volumeClaimTemplate")),
        "image" => source.at("pullPolicy").choice(PULL_POLICIES),
        _ => volume_drivers::validate(volume, name, false),
    }
}

fn key_to_path(item: &At<'_>) {
    item.at("key").require();
    item.at("path").file_path();
    item.at("mode").file_mode();
}

fn downward_file(file: &At<'_>) {
    file.at("path").file_path();
    file.at("mode").file_mode();
    match file.set_among(&["fieldRef", "resourceFieldRef"])[..] {
        [] => file.required("one of fieldRef and resourceFieldRef is required"),
        ["resourceFieldRef"] => resource_reference(&file.at("resourceFieldRef"), true),
        ref given => {
            field_reference(&file.at("fieldRef"), FIELDS_FOR_FILES);
            if given.len() > 1 {
                file.invalid_as("resource", "must have only one of fieldRef and resourceFieldRef");
            }
        }
    }
}

fn claim_template(template: &At<'_>) {
    if template.is_null() {
        return template.required("");
    }
    let own = template.at("metadata");
    metadata::labels(&own.at("labels"));
    metadata::annotations(&own.at("annotations"));
    for (field, _) in own.entries().filter(|(field, _)| !matches!(*field, "labels" | "annotations")) {
        own.at(field).forbidden("a claim's template can have only labels and annotations");
    }
    claim::spec(&template.at("spec"));
}

fn projected(volume: &At<'_>) {
    volume.at("defaultMode").file_mode();
    let mut paths = HashSet::new();
    let mut take = |path: &Value| {
        if !path.text().is_empty() && !paths.insert(path.text().to_owned()) {
            volume.holding(path).invalid("conflicting duplicate paths");
        }
    };
    for source in volume.at("sources").each() {
        let given = Vec::from_iter(source.entries().map(|(name, _)| name));
        if given.len() > 1 {
            source.forbidden("may not specify more than 1 volume type per source");
        }
        for name in given {
            let part = source.at(name);
            match name {
                "secret" | "configMap" => {
                    part.at("name").require();
                    part.at("items").each().for_each(|item| key_to_path(&item));
                }
                "downwardAPI" => part["items"].items().iter().for_each(|file| downward_file(&part.holding(file))),
                "serviceAccountToken" => {
                    part.at("expirationSeconds").within(600..=1 << 32);
                    volume.named("path", &part["path"]).file_path();
                }
                "clusterTrustBundle" => {
                    trust_bundle(&part);
                    take(&part["path"]);
                }
                _ => pod_certificate(&part).into_iter().for_each(|field| take(&part[field])),
            }
            part["items"].items().iter().for_each(|item| take(&item["path"]));
        }
    }
}

fn trust_bundle(bundle: &At<'_>) {
    bundle.at("path").file_path();
    match bundle.set_among(&["name", "signerName"])[..] {
        [] => bundle.required("one of name and signerName is required"),
        ["name"] => {
            // The name of a signer's bundle has colons in place of the signer's slash, and after it.
            bundle.at("name").require_valid(|name| names::dns_subdomain(name.rsplit(':').next().unwrap_or(name)));
            if let Some(selector) = bundle.at("labelSelector").if_set() {
                selector.invalid("may be set only with signerName");
            }
        }
        ["signerName"] => {
            signer_name(&bundle.at("signerName"));
            label_selector(&bundle.at("labelSelector"));
        }
        _ => bundle.invalid("must have only one of name and signerName"),
    }
}

/// Returns the fields that name its files.
fn pod_certificate(certificate: &At<'_>) -> Vec<&'static str> {
    signer_name(&certificate.at("signerName"));
    certificate.at("keyType").one_of(&["RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519"]);
    certificate.at("maxExpirationSeconds").within_if_set(3600..=91 * 24 * 3600);
    let files = certificate.set_among(&["credentialBundlePath", "keyPath", "certificateChainPath"]);
    files.iter().for_each(|file| certificate.at(file).file_path());
    if files.is_empty() {
        certificate.required("one of credentialBundlePath, keyPath and certificateChainPath is required");
    }
    files
}

/// A name such as `example.com/signer`.
fn signer_name(name: &At<'_>) {
    const MAX_DOMAIN: usize = 253;
    /// After the domain there is room for a slash, a namespace, a dot and an object's name.
    const MAX_NAME: usize = MAX_DOMAIN + 1 + 63 + 1 + 253;
    if !name.require() {
        return;
    }
    let Some((domain, path)) = name.str().split_once('/').filter(|(_, path)| !path.contains('/')) else {
        return name.invalid("must be a domain and a name, such as example.com/signer");
    };
    if domain.len() > MAX_DOMAIN {
        name.too_long(MAX_DOMAIN);
    }
    if !domain.contains('.') || !domain.split('.').all(names::is_dns_label) {
        name.invalid("its domain must be two or more DNS labels, with dots between them");
    }
    if !path.split('.').all(|part| names::dns_subdomain(part).is_empty()) {
        name.invalid("after the slash, each part between dots must be a DNS subdomain");
    }
    name.no_longer_than(MAX_NAME);
}
