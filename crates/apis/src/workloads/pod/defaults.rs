//! The defaults of a Pod's spec, which its templates get too.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use warren_meta::Object;

use crate::strategy::{default, items_mut, part_mut};
use crate::workloads::fields::{amount, number};
use crate::workloads::resources::{is_huge_pages, is_of_whole_pod};
use crate::workloads::{usage, volume_drivers};

pub(in crate::workloads) fn template(template: &mut Value) {
    if let Some(own) = part_mut(template, "spec") {
        spec(own);
    }
}

/// A Pod gets more than a template, so that a controller's Pods follow a later release's defaults.
pub(super) fn pod(pod: &mut Value) {
    let own = &mut pod["spec"];
    spec(own);
    default(own, "enableServiceLinks", true);
    if number(&own["terminationGracePeriodSeconds"]) < 0 {
        own["terminationGracePeriodSeconds"] = 1.into();
    }
    let is_on_host = own["hostNetwork"] == true;
    for list in ["containers", "initContainers"] {
        for container in items_mut(own, list) {
            requests_from_limits(&mut container["resources"], |_| true);
            for port in items_mut(container, "ports").iter_mut().filter(|_| is_on_host) {
                if number(&port["containerPort"]) != 0 {
                    default(port, "hostPort", number(&port["containerPort"]));
                }
            }
        }
    }
    whole_pod_resources(own);
    first_address(&mut pod["status"]);
}

fn requests_from_limits(resources: &mut Value, is_wanted: fn(&str) -> bool) {
    let Some(limits) = resources["limits"].as_object().cloned() else { return };
    for (name, limit) in limits.into_iter().filter(|(name, _)| is_wanted(name)) {
        resources.map_at(&["requests"]).entry(name).or_insert(limit);
    }
}

fn whole_pod_resources(spec: &mut Value) {
    if spec["resources"]["limits"].is_null() && spec["resources"]["requests"].is_null() {
        return;
    }
    for (name, sum) in usage::of_containers(spec, "limits") {
        if is_huge_pages(&name) && spec["resources"]["requests"][&name].is_null() {
            spec.map_at(&["resources", "limits"]).entry(name).or_insert(sum.to_string().into());
        }
    }
    if spec["resources"]["limits"].is_null() {
        return;
    }
    for (name, sum) in usage::of_containers(spec, "requests") {
        if matches!(name.as_str(), "cpu" | "memory") {
            spec.map_at(&["resources", "requests"]).entry(name).or_insert(sum.to_string().into());
        }
    }
    requests_from_limits(&mut spec["resources"], is_of_whole_pod);
}

/// `podIP` is the first of `podIPs`, and wins if they differ.
fn first_address(status: &mut Value) {
    let first = status["podIPs"][0]["ip"].clone();
    match status["podIP"].as_str() {
        Some(only) if first != only => status["podIPs"] = json!([{"ip": only}]),
        None if !first.text().is_empty() => status["podIP"] = first,
        _ => {}
    }
}

fn spec(spec: &mut Value) {
    default(spec, "dnsPolicy", "ClusterFirst");
    default(spec, "restartPolicy", "Always");
    default(spec, "schedulerName", "default-scheduler");
    default(spec, "securityContext", json!({}));
    default(spec, "terminationGracePeriodSeconds", 30);
    if let Some(account) = spec.get("serviceAccountName").or(spec.get("serviceAccount")).cloned() {
        spec["serviceAccountName"] = account.clone();
        spec["serviceAccount"] = account;
    }
    items_mut(spec, "volumes").iter_mut().for_each(volume);
    for list in super::CONTAINER_LISTS {
        items_mut(spec, list).iter_mut().for_each(container);
    }
}

fn container(container: &mut Value) {
    if container["imagePullPolicy"].is_null() {
        container["imagePullPolicy"] = pull_policy(container["image"].text()).into();
    }
    default(container, "terminationMessagePath", "/dev/termination-log");
    default(container, "terminationMessagePolicy", "File");
    for port in items_mut(container, "ports") {
        default(port, "protocol", "TCP");
    }
    for source in items_mut(container, "env").iter_mut().filter_map(|variable| part_mut(variable, "valueFrom")) {
        field_reference(source);
        if let Some(file) = part_mut(source, "fileKeyRef") {
            default(file, "optional", false);
        }
    }
    for name in super::PROBES {
        let Some(probe) = part_mut(container, name) else { continue };
        for (field, value) in
            [("timeoutSeconds", 1), ("periodSeconds", 10), ("successThreshold", 1), ("failureThreshold", 3)]
        {
            default(probe, field, value);
        }
        handler(probe);
    }
    if let Some(lifecycle) = part_mut(container, "lifecycle") {
        for hook in ["postStart", "preStop"] {
            if let Some(hook) = part_mut(lifecycle, hook) {
                handler(hook);
            }
        }
    }
}

fn handler(handler: &mut Value) {
    if let Some(request) = part_mut(handler, "httpGet") {
        default(request, "path", "/");
        default(request, "scheme", "HTTP");
    }
    if let Some(call) = part_mut(handler, "grpc") {
        default(call, "service", "");
    }
}

/// An image is pulled every time if its reference is valid, and has the tag `latest` or neither a tag nor a digest.
fn pull_policy(image: &str) -> &'static str {
    static FLOATING: LazyLock<Regex> = LazyLock::new(|| {
        let label = "[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?";
        let registry = format!(r"(?:{label}(?:\.{label})*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?");
        let part = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
        let pattern = format!("^(?:{registry}/)?{part}(?:/{part})*(?::latest(?:@sha[0-9]+:[a-f0-9]{{64,}})?)?$");
        Regex::new(&pattern).expect("it is a valid pattern")
    });
    let has_other_tag = image.rsplit('/').next().is_some_and(|last| last.contains(':') && !last.contains(":latest"));
    if !has_other_tag && FLOATING.is_match(image) { "Always" } else { "IfNotPresent" }
}

fn field_reference(source: &mut Value) {
    if let Some(reference) = part_mut(source, "fieldRef") {
        default(reference, "apiVersion", "v1");
    }
}

fn volume(volume: &mut Value) {
    if volume.as_object().is_some_and(|fields| fields.len() == 1) {
        volume["emptyDir"] = json!({});
    }
    for name in ["secret", "configMap", "downwardAPI", "projected"] {
        if let Some(files) = part_mut(volume, name) {
            default(files, "defaultMode", 0o644);
        }
    }
    downward_files(volume);
    for source in part_mut(volume, "projected").map_or(&mut [][..], |projected| items_mut(projected, "sources")) {
        downward_files(source);
        if let Some(token) = part_mut(source, "serviceAccountToken") {
            default(token, "expirationSeconds", 3600);
        }
    }
    if let Some(image) = part_mut(volume, "image") {
        default(image, "pullPolicy", pull_policy(image["reference"].text()));
    }
    if let Some(claim) = part_mut(volume, "ephemeral").and_then(|source| part_mut(source, "volumeClaimTemplate")) {
        default(&mut claim["spec"], "volumeMode", "Filesystem");
    }
    volume_drivers::defaults(volume);
}

fn downward_files(source: &mut Value) {
    if let Some(downward) = part_mut(source, "downwardAPI") {
        items_mut(downward, "items").iter_mut().for_each(field_reference);
    }
}

/// Returns the class that follows from the CPU and memory of the whole Pod, or else of its containers.
pub(in crate::workloads) fn qos_class(spec: &Value) -> &'static str {
    let whole = &spec["resources"];
    let has_whole = ["limits", "requests"].iter().any(|list| !whole[list].is_null());
    let containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
    let all = if has_whole { vec![whole] } else { containers.map(|container| &container["resources"]).collect() };
    let of = |resources: &Value, list: &str, name: &str| amount(&resources[list][name]).thousandths().max(0);
    let sum = |list: &str, name: &str| all.iter().map(|own| of(own, list, name)).fold(0, i128::saturating_add);
    let names = ["cpu", "memory"];
    let is_guaranteed =
        |name: &&str| all.iter().all(|own| of(own, "limits", name) > 0) && sum("limits", name) == sum("requests", name);
    if names.iter().all(|name| sum("limits", name) == 0 && sum("requests", name) == 0) {
        "BestEffort"
    } else if names.iter().all(is_guaranteed) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}
