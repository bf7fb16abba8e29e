//! The kinds that requests to a Pod's subresources have.

use std::sync::{Arc, LazyLock};

use k8s_openapi::api::core::v1::Binding;
use serde_json::{Value, json};

use crate::builtin::rules::Rules;
use crate::check::Change;
use crate::wire::definitions::describe;
use crate::{Kind, Subresource};

static BINDING: Rules = Rules {
    namespaced: true,
    verbs: &["create"],
    validate: validate_binding,
    ..Rules::new("", "Binding", "bindings", describe::<Binding>)
};
static EXEC: Rules = options("PodExecOptions");
static ATTACH: Rules = options("PodAttachOptions");
static PORT_FORWARD: Rules = options("PodPortForwardOptions");

/// Only admission sees these kinds, so no document describes them.
const fn options(message: &'static str) -> Rules {
    Rules { verbs: &[], ..Rules::new("", message, "", |_| String::new()) }
}

pub(crate) fn body_of(subresource: Subresource) -> Option<&'static Arc<Kind>> {
    static KINDS: LazyLock<[(Subresource, Arc<Kind>); 4]> = LazyLock::new(|| {
        [
            (Subresource::Binding, BINDING.kind()),
            (Subresource::Exec, EXEC.kind()),
            (Subresource::Attach, ATTACH.kind()),
            (Subresource::PortForward, PORT_FORWARD.kind()),
        ]
    });
    KINDS.iter().find(|(own, _)| *own == subresource).map(|(_, kind)| kind)
}

fn validate_binding(Change { new, .. }: &Change<'_>) {
    let (metadata, target) = (new.at("metadata"), new.at("target"));
    if !target["kind"].is_null() {
        target.at("kind").one_of(&["Node"]);
    }
    let name = target.at("name");
    if name.require() {
        name.satisfies_all(warren_meta::names::dns_subdomain);
    }
    for field in ["labels", "annotations"] {
        metadata.at(field).forbid_if_set("is not supported in a Binding: set it on the Pod");
    }
}

/// The options of a request to `exec`, `attach` or `portforward`, which are given in its query.
#[derive(Debug, Default, PartialEq)]
pub struct ConnectOptions {
    /// Those of `stdin`, `stdout`, `stderr` and `tty` that are asked for.
    streams: Vec<&'static str>,
    container: String,
    command: Vec<String>,
    ports: Vec<u16>,
}

impl ConnectOptions {
    /// Returns why the query cannot be read, if it cannot.
    pub fn from_query(subresource: Subresource, query: &[(String, String)]) -> Result<Self, String> {
        let all = |name: &'static str| query.iter().filter(move |(key, _)| key == name).map(|(_, value)| value);
        if subresource == Subresource::PortForward {
            let listed = all("ports").flat_map(|ports| ports.split(','));
            let ports = listed.map(|port| port.parse().map_err(|_| format!("ports: {port:?} is not a port")));
            return Ok(Self { ports: ports.collect::<Result<_, _>>()?, ..Self::default() });
        }
        let is_set = |name: &&'static str| {
            all(name).next().is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
        };
        Ok(Self {
            streams: ["stdin", "stdout", "stderr", "tty"].into_iter().filter(is_set).collect(),
            container: all("container").next().cloned().unwrap_or_default(),
            command: all("command").filter(|_| subresource == Subresource::Exec).cloned().collect(),
            ports: Vec::new(),
        })
    }

    /// Returns them as the object of this kind that admission judges.
    pub fn to_object(&self, kind: &Kind) -> Value {
        let mut object = json!({"apiVersion": kind.api_version, "kind": kind.kind});
        for stream in &self.streams {
            object[stream] = true.into();
        }
        if !self.container.is_empty() {
            object["container"] = json!(self.container);
        }
        if !self.command.is_empty() {
            object["command"] = json!(self.command);
        }
        if !self.ports.is_empty() {
            object["ports"] = json!(self.ports);
        }
        object
    }

    /// Returns the parameters that ask for what an admitted object says, and for nothing else.
    pub fn query_of(object: &Value) -> Vec<(String, String)> {
        let mut query = Vec::new();
        for name in ["stdin", "stdout", "stderr", "tty", "container", "command", "ports"] {
            let values = object[name].as_array().map_or(std::slice::from_ref(&object[name]), Vec::as_slice);
            for value in values.iter().filter(|value| !value.is_null()) {
                query.push((name.to_owned(), value.as_str().map_or_else(|| value.to_string(), String::from)));
            }
        }
        query
    }
}
