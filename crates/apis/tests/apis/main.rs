//! The crate as its callers use it.

mod kcp;
mod protobuf;
mod views;
mod writes;

use serde_json::Value;
use warren_apis::{Kind, Subresource};
use warren_meta::yaml;

fn parse(text: &str) -> Value {
    yaml::parse(text.as_bytes()).unwrap()
}

fn gadgets() -> Kind {
    Kind::from_crd(&parse(include_str!("../cases/gadgets.crd.yaml"))).unwrap().remove(0)
}

#[derive(Debug, Default)]
struct Outcome {
    errors: Vec<String>,
    warnings: Vec<String>,
}

/// The steps of a write.
fn write(
    kind: &Kind,
    object: &mut Value,
    old: Option<&Value>,
    subresource: Option<Subresource>,
) -> Result<Outcome, String> {
    let mut warnings: Vec<_> = kind.normalize(object)?.iter().map(|path| format!("unknown field {path:?}")).collect();
    let mut again = object.clone();
    assert_eq!((kind.normalize(&mut again), &again), (Ok(Vec::new()), &*object), "normalizing twice");
    kind.prepare(object, old, subresource);
    let mut errors: Vec<_> =
        kind.validate(object, old, subresource, &mut warnings).iter().map(ToString::to_string).collect();
    errors.sort();
    errors.dedup();
    warnings.sort();
    Ok(Outcome { errors, warnings })
}
