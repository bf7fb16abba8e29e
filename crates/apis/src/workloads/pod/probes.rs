//! The rules for a container's probes and life cycle hooks.

use serde_json::Value;

use super::PROBES;
use crate::check::At;
use crate::workloads::fields::{header_name, number};

const TIMES: &[&str] =
    &["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"];

pub(super) fn validate(container: &At<'_>, spec: &Value) {
    let grace_seconds = number(&spec["terminationGracePeriodSeconds"]);
    for name in PROBES {
        let Some(probe) = container.at(name).if_set() else { continue };
        handler(&probe, grace_seconds);
        probe.none_negative(TIMES);
        let own_grace = probe.at("terminationGracePeriodSeconds");
        if own_grace.is_set() {
            own_grace.positive();
        }
        if name == "readinessProbe" {
            if own_grace.is_set() {
                own_grace.invalid("must not be set for a readiness probe");
            }
        } else if probe["successThreshold"] != 1 {
            probe.at("successThreshold").invalid("must be 1");
        }
    }
    let lifecycle = container.at("lifecycle");
    for hook in ["postStart", "preStop"].into_iter().filter_map(|name| lifecycle.at(name).if_set()) {
        handler(&hook, grace_seconds);
    }
    if let Some(signal) = lifecycle.at("stopSignal").if_set() {
        if spec["os"].is_null() {
            signal.forbidden("may be set only with spec.os.name");
        } else if spec["os"]["name"] == "windows" {
            signal.one_of(&["SIGKILL", "SIGTERM"]);
        } else if !signal.str().starts_with("SIG") {
            signal.invalid("must be the name of a signal, such as SIGTERM");
        }
    }
}

fn handler(handler: &At<'_>, grace_seconds: i64) {
    let given = handler.set_among(&["exec", "httpGet", "tcpSocket", "grpc", "sleep"]);
    let Some((first, others)) = given.split_first() else { return handler.required("must specify a handler type") };
    for other in others {
        handler.at(other).forbidden("may not specify more than 1 handler type");
    }
    let action = handler.at(first);
    match *first {
        "exec" => action.require_each(&["command"]),
        "httpGet" => {
            action.at("port").port_or_name();
            action.at("scheme").one_of(&["HTTP", "HTTPS"]);
            let headers = action.at("httpHeaders");
            headers.each().for_each(|header| headers.holding(&header["name"]).satisfies(header_name));
        }
        "sleep" => action.holding(&action["seconds"]).within(0..=grace_seconds),
        _ => action.at("port").port_or_name(),
    }
}
