//! What `require("kube")` offers.

use serde_json::Value;
use warren_apis::typed::encode;

use crate::builtin::{References, pod_dependencies, pod_requirements};
use crate::workload::{quantity, requested};

/// The namespace is repeated in each dependency.
const MAX_NAMESPACE_BYTES: usize = 253;

pub(super) fn add(one: &Value, other: &Value) -> Result<Value, String> {
    Ok(quantity(one)?.plus(quantity(other)?).to_string().into())
}

pub(super) fn amount(quantity: &Value) -> Result<Value, String> {
    let thousandths = requested(quantity)?.thousandths();
    Ok(((thousandths / 1000) as f64 + (thousandths % 1000) as f64 / 1000.0).into())
}

pub(super) fn requirements(template: &Value) -> Result<Value, String> {
    Ok(encode(&pod_requirements(pod_spec(template)?)?))
}

pub(super) fn dependencies(template: &Value, namespace: &Value, references: References) -> Result<Value, String> {
    let namespace = match namespace {
        Value::Null => "default",
        Value::String(namespace) if namespace.len() <= MAX_NAMESPACE_BYTES => namespace,
        _ => return Err("the second argument is not a namespace's name".into()),
    };
    Ok(encode(&pod_dependencies(pod_spec(template)?, namespace, references)))
}

fn pod_spec(template: &Value) -> Result<&Value, String> {
    if template.is_object() { Ok(&template["spec"]) } else { Err("the first argument is not a Pod template".into()) }
}
