//! Tables of cases. Objects are written in YAML.

mod aggregation;
mod builtin;
mod customizations;
mod dialect;
mod hostile;
mod overrides;
mod policies;

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use warren_meta::Object;

use crate::lua::{Call, Meter};
use crate::{Interpreter, ScriptFailure};

/// No test may depend on how fast the machine is.
const NO_HURRY: Duration = Duration::from_secs(3_600);

fn yaml(text: &str) -> Value {
    warren_meta::yaml::parse(text.as_bytes()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn typed<T: DeserializeOwned>(text: &str) -> T {
    serde_json::from_value(yaml(text)).unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// Returns the object `shop/web`. `kind` is such as `apps/v1 Deployment`, and `fields` are those of a map.
fn object(kind: &str, fields: &str) -> Value {
    let (api_version, kind) = kind.split_once(' ').unwrap();
    let mut object = yaml(&format!("{{apiVersion: {api_version}, kind: {kind}, {fields}}}"));
    object.set(&["metadata", "name"], "web");
    object.set(&["metadata", "namespace"], "shop");
    object
}

/// Stands in for the caller's function, and knows three places.
fn references(object: &mut Value) -> Vec<(&'static str, String)> {
    let spec = &object["spec"];
    let mut all = Vec::from_iter(spec["tls"].items().iter().map(|tls| ("Secret", tls["secretName"].text().into())));
    let config_maps = spec["volumes"].items().iter().filter_map(|volume| volume["configMap"]["name"].as_str());
    all.extend(config_maps.map(|name| ("ConfigMap", name.into())));
    if object.kind() == "Pod" {
        all.push(("ServiceAccount", spec["serviceAccountName"].as_str().unwrap_or("default").into()));
    }
    all
}

fn built_in() -> Interpreter<'static> {
    Interpreter::new([], references)
}

/// Runs the body of a function whose argument is `input`, and returns its first result.
fn run_with(body: &str, input: &Value, instructions: u64, time: Duration) -> Result<Value, ScriptFailure> {
    let source = format!("function Test(input) {body}\nend");
    let call = Call { source: &source, function: "Test", arguments: &[input], models: &[input], references };
    call.run(&Meter::with_limits(instructions, time)).map(|[first, _]| first)
}

fn run(body: &str) -> Result<Value, ScriptFailure> {
    run_with(body, &Value::Null, 500_000, NO_HURRY)
}
