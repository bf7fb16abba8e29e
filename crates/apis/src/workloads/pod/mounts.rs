//! The rules for how a container uses the Pod's volumes.

use std::collections::HashSet;

use serde_json::Value;
use warren_meta::Object;

use super::volumes::Declared;
use crate::check::At;
use crate::workloads::fields::has_backstep;

/// The volumes and paths of a container's mounts, or of its devices.
struct Taken<'a> {
    volumes: HashSet<&'a str>,
    paths: HashSet<&'a str>,
}

impl<'a> Taken<'a> {
    fn by(list: &'a Value, path: &str) -> Self {
        let each = |field: &str| list.items().iter().map(|item| item[field].text()).collect();
        Self { volumes: each("name"), paths: each(path) }
    }
}

pub(super) fn validate(container: &At<'_>, volumes: &Declared<'_>) {
    let (mounts, devices) = (container.at("volumeMounts"), container.at("volumeDevices"));
    let by_devices = Taken::by(&devices, "devicePath");
    let mut paths = HashSet::new();
    for mount in mounts.each() {
        let (name, path) = (mount.at("name"), mount.at("mountPath"));
        name.require();
        path.require();
        let volume = volumes.valid_named(name.str());
        if volume.is_none() {
            name.not_found("");
        }
        if !paths.insert(mount.value["mountPath"].text()) {
            path.invalid("must be unique");
        }
        by_devices.refuse(&name, &path);
        // Kubernetes reports a mount's options without its index.
        options(&mounts.holding(&mount), container["securityContext"]["privileged"] == true);
        if !mount["subPath"].is_null() && !mount["subPathExpr"].is_null() {
            mount.at("subPathExpr").invalid("subPathExpr and subPath are mutually exclusive");
        }
    }
    if devices.is_null() {
        return;
    }
    let by_mounts = Taken::by(&mounts, "mountPath");
    let (mut names, mut paths) = (HashSet::new(), HashSet::new());
    for device in devices.each() {
        let (name, path) = (device.at("name"), device.at("devicePath"));
        name.require();
        path.require();
        if !names.insert(device.value["name"].text()) {
            name.invalid("must be unique");
        }
        match volumes.valid_named(name.str()) {
            None => name.not_found(""),
            Some(volume) if volume["persistentVolumeClaim"].is_null() && volume["ephemeral"].is_null() => {
                name.invalid("a block device must come from a persistentVolumeClaim or an ephemeral volume");
            }
            Some(_) => {}
        }
        if !paths.insert(device.value["devicePath"].text()) || has_backstep(path.str()) {
            path.invalid("must be unique, and must not contain '..'");
        }
        by_mounts.refuse(&name, &path);
    }
}

impl Taken<'_> {
    fn refuse(&self, name: &At<'_>, path: &At<'_>) {
        for (field, taken) in [(name, &self.volumes), (path, &self.paths)] {
            if taken.contains(field.str()) {
                field.invalid("must not be in both volumeMounts and volumeDevices");
            }
        }
    }
}

fn options(mount: &At<'_>, is_privileged: bool) {
    mount.at("subPath").descending_path();
    mount.at("subPathExpr").descending_path();
    let (propagation, recursive) = (mount.at("mountPropagation"), mount.at("recursiveReadOnly"));
    propagation.optional_choice(&["Bidirectional", "HostToContainer", "None"]);
    if propagation.str() == "Bidirectional" && !is_privileged {
        propagation.forbidden("only a privileged container can have Bidirectional propagation");
    }
    recursive.optional_choice(&["Disabled", "Enabled", "IfPossible"]);
    let is_propagated = propagation.is_set() && propagation.str() != "None";
    if matches!(recursive.str(), "Enabled" | "IfPossible") && (mount["readOnly"] != true || is_propagated) {
        recursive.forbidden("needs readOnly, and no mountPropagation but None");
    }
}
