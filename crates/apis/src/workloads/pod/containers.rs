//! The rules for containers of all three sorts.

use std::collections::HashSet;

use serde_json::Value;
use warren_meta::{Object, names};

use super::spec::Surroundings;
use super::{PROBES, environment, mounts, probes, security};
use crate::check::At;
use crate::workloads::fields::{PROTOCOLS, number, port_name};
use crate::workloads::resources;

pub(super) const PULL_POLICIES: &[&str] = &["Always", "IfNotPresent", "Never"];
const RESTART_ALL: &str = "RestartAllContainers";

pub(super) fn validate(spec: &At<'_>, surroundings: &Surroundings<'_>) {
    let (regular, first) = (spec.at("containers"), spec.at("initContainers"));
    let mut names = HashSet::new();
    regular.require();
    let mut host_ports = HashSet::new();
    for container in regular.each() {
        common(&container, surroundings);
        container.at("name").unique(&mut names, container.value["name"].text());
        unique_host_ports(&container, &mut host_ports);
        restart_rules(&container);
        probes::validate(&container, surroundings.spec);
    }
    for container in first.each() {
        common(&container, surroundings);
        if !container.at("name").is_blank() || names.contains("") {
            container.at("name").unique(&mut names, container.value["name"].text());
        }
        let rules = container.at("restartPolicyRules");
        if container["restartPolicy"] == "Always" && rules.each().any(|rule| rule["action"] != RESTART_ALL) {
            rules.forbidden("a sidecar is always restarted, so its rules can only restart all containers");
        } else if !container["restartPolicy"].is_null() {
            restart_rules(&container);
        }
        // They run one after another, so each may have the same ports.
        unique_host_ports(&container, &mut HashSet::new());
        if container["restartPolicy"] == "Always" {
            probes::validate(&container, surroundings.spec);
        } else {
            for field in PROBES.into_iter().chain(["lifecycle"]) {
                container.at(field).forbid_if_set("an init container can have this only with restartPolicy Always");
            }
        }
    }
    let targets = names.clone();
    for container in spec.at("ephemeralContainers").each() {
        common(&container, surroundings);
        container.at("name").unique(&mut names, container.value["name"].text());
        ephemeral(&container, &targets);
    }
}

fn common(container: &At<'_>, surroundings: &Surroundings<'_>) {
    container.at("name").require_valid(names::dns_label);
    container.at("image").require();
    container.at("imagePullPolicy").choice(PULL_POLICIES);
    container.at("terminationMessagePolicy").choice(&["File", "FallbackToLogsOnError"]);
    ports(&container.at("ports"));
    environment::validate(container, surroundings);
    mounts::validate(container, &surroundings.volumes);
    resources::requirements(&container.at("resources"), resources::container_name, &surroundings.resource_claims);
    resize_policies(&container.at("resizePolicy"), surroundings.spec);
    security::container(&container.at("securityContext"), surroundings.spec);
}

fn ephemeral(container: &At<'_>, targets: &HashSet<&str>) {
    let target = container.at("targetContainerName");
    if target.is_set() && !targets.contains(target.str()) {
        target.not_found("");
    }
    let unwanted = ["ports", "resizePolicy", "restartPolicy", "restartPolicyRules", "lifecycle"];
    for field in
        unwanted.into_iter().chain(PROBES).chain((!container.at("resources").is_blank()).then_some("resources"))
    {
        container.at(field).forbid_if_set("an ephemeral container cannot have this");
    }
    for mount in container.at("volumeMounts").each() {
        for field in ["subPath", "subPathExpr"] {
            mount.at(field).forbid_if_set("an ephemeral container cannot have this");
        }
    }
}

fn ports(ports: &At<'_>) {
    let mut names = HashSet::new();
    for port in ports.each() {
        let (name, number) = (port.at("name"), port.at("containerPort"));
        name.valid_if_set(port_name);
        if name.is_set() && port_name(name.str()).is_empty() {
            name.unique(&mut names, port.value["name"].text());
        }
        if number.int() == 0 {
            number.required("")
        } else {
            number.port()
        }
        port.at("hostPort").within_if_set(1..=65535);
        port.at("protocol").choice(PROTOCOLS);
    }
}

fn unique_host_ports(container: &At<'_>, taken: &mut HashSet<String>) {
    for port in container.at("ports").each().filter(|port| !port["hostPort"].is_null()) {
        let place = format!("{}/{}/{}", port["hostIP"].text(), port["protocol"].text(), number(&port["hostPort"]));
        port.at("hostPort").unique(taken, place);
    }
}

fn resize_policies(policies: &At<'_>, spec: &Value) {
    let mut seen = HashSet::new();
    for policy in policies.each() {
        policy.holding(&policy["resourceName"]).unique(&mut seen, policy.value["resourceName"].text());
        // Kubernetes reports the rest at the list itself.
        policies.holding(&policy["resourceName"]).choice(&["cpu", "memory"]);
        let restart = policies.holding(&policy["restartPolicy"]);
        restart.choice(&["NotRequired", "RestartContainer"]);
        if spec["restartPolicy"] == "Never" && restart.str() != "NotRequired" {
            restart.invalid("must be NotRequired when the Pod's restartPolicy is Never");
        }
    }
}

fn restart_rules(container: &At<'_>) {
    let (policy, rules) = (container.at("restartPolicy"), container.at("restartPolicyRules"));
    if policy.is_null() && rules.is_set() {
        policy.required("restartPolicyRules need a restartPolicy");
    }
    policy.optional_choice(&["Always", "Never", "OnFailure"]);
    if rules.items().len() > 20 {
        rules.too_long(20);
    }
    for rule in rules.each() {
        rule.at("action").one_of(&["Restart", RESTART_ALL]);
        let codes = rule.at("exitCodes");
        if codes.is_null() {
            codes.required("");
        } else {
            codes.at("operator").one_of(&["In", "NotIn"]);
        }
        if codes["values"].items().len() > 255 {
            codes.at("values").too_long(255);
        }
    }
}
