//! Making objects, and reading their parts.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use rand::prelude::{RngCore, SeedableRng, StdRng};
use serde_json::{Value, json};
use warren_meta::Object;

/// One YAML document.
pub fn yaml(text: &str) -> Value {
    warren_meta::yaml::parse(text.as_bytes()).unwrap()
}

pub fn example_crd() -> Value {
    yaml(include_str!("../../../config/examples/widgets-crd.yaml"))
}

pub fn example_widget() -> Value {
    yaml(include_str!("../../../config/examples/widget.yaml"))
}

pub fn widget(name: &str, size: u32) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}, "spec": {"size": size}})
}

/// An object of the group tenancy.kcp.io.
pub fn tenancy(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "tenancy.kcp.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A ConfigMap with this much text.
pub fn sized(name: &str, bytes: usize) -> Value {
    json!({"metadata": {"name": name}, "data": {"text": noise(bytes)}})
}

pub fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"name": name}})
}

/// The name of the cluster that an object is in.
pub fn cluster_of(object: &Value) -> &str {
    object.annotation("kcp.io/cluster").unwrap()
}

pub fn version_of(object: &Value) -> u64 {
    object["metadata"]["resourceVersion"].text().parse().unwrap()
}

/// Null if the object lacks it.
pub fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut all = object["status"]["conditions"].as_array().into_iter().flatten();
    all.find(|condition| condition["type"] == name).unwrap_or(&Value::Null)
}

/// The names in a list, in its order.
pub fn names(list: &Value) -> Vec<&str> {
    list["items"].as_array().unwrap().iter().map(|item| item["metadata"]["name"].as_str().unwrap()).collect()
}

/// Returns text that the store can compress by no more than a quarter.
pub fn noise(bytes: usize) -> &'static str {
    static TEXT: LazyLock<String> = LazyLock::new(|| {
        let mut random = vec![0; 3 << 20];
        StdRng::seed_from_u64(0).fill_bytes(&mut random);
        BASE64_STANDARD.encode(random)
    });
    &TEXT[..bytes]
}
