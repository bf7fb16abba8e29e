//! What a LimitRange means for a Pod or a claim.

use serde_json::Value;
use warren_meta::Object;

use super::usage::{Amounts, Measured, entries, of_containers};
use crate::Quantity;
use crate::strategy::items_mut;
use crate::table::count;

/// It says which amounts a Pod did not ask for itself.
const DEFAULTED: &str = "kubernetes.io/limit-ranger";
/// A range and a Pod can each name thousands of resources or containers.
const MAX_VIOLATIONS: usize = 20;
const MAX_DEFAULTED: usize = 4096;

fn of_type<'a>(range: &'a Value, name: &str) -> Option<&'a Value> {
    range["spec"]["limits"].items().iter().find(|limit| limit["type"] == name)
}

/// Gives each container the range's defaults for what it leaves out.
pub fn apply_defaults(range: &Value, pod: &mut Value) -> Result<(), String> {
    let Some(limit) = of_type(range, "Container") else { return Ok(()) };
    let containers = count(&pod["spec"]["containers"]) + count(&pod["spec"]["initContainers"]);
    if containers * (count(&limit["default"]) + count(&limit["defaultRequest"])) > MAX_DEFAULTED {
        return Err(format!("the LimitRange {} has over {MAX_DEFAULTED} defaults for its containers", range.name()));
    }
    let mut notes = Vec::new();
    for (list, sort) in [("containers", "container"), ("initContainers", "init container")] {
        for container in items_mut(&mut pod["spec"], list) {
            for (defaults, field, word) in [("defaultRequest", "requests", "request"), ("default", "limits", "limit")] {
                let mut added = Vec::new();
                for (name, value) in limit[defaults].as_object().into_iter().flatten() {
                    if container["resources"][field][name].is_null() {
                        container.set(&["resources", field, name], value.clone());
                        added.push(name.as_str());
                    }
                }
                if !added.is_empty() {
                    notes.push(format!("{} {word} for {sort} {}", added.join(", "), container["name"].text()));
                }
            }
        }
    }
    if !notes.is_empty() {
        pod.set_annotation(DEFAULTED, &format!("LimitRanger plugin set: {}", notes.join("; ")));
    }
    Ok(())
}

fn amounts(list: &Value) -> Amounts {
    entries(list).map(|(name, amount)| (name.clone(), amount)).collect()
}

/// Returns each way in which the object is outside the range, up to a limit.
pub fn violations(range: &Value, kind: Measured, object: &Value) -> Vec<String> {
    let spec = &object["spec"];
    let mut found = Vec::new();
    let mut check = |name: &str, requests: Amounts, limits: Amounts| {
        if let Some(limit) = of_type(range, name).filter(|_| found.len() < MAX_VIOLATIONS) {
            Stated { name, requests, limits }.check(limit, &mut found);
        }
    };
    if kind == Measured::Claim {
        // A claim's request is its size, and so stands for its limit too.
        let size = amounts(&spec["resources"]["requests"]);
        check("PersistentVolumeClaim", size.clone(), size);
    } else {
        for container in spec["containers"].items().iter().chain(spec["initContainers"].items()) {
            check(
                "Container",
                amounts(&container["resources"]["requests"]),
                amounts(&container["resources"]["limits"]),
            );
        }
        let [requests, limits] = ["requests", "limits"]
            .map(|list| of_containers(spec, list).into_iter().chain(amounts(&spec["resources"][list])).collect());
        check("Pod", requests, limits);
    }
    found.truncate(MAX_VIOLATIONS);
    found
}

/// The amounts of a container, a Pod or a claim.
struct Stated<'a> {
    name: &'a str,
    requests: Amounts,
    limits: Amounts,
}

impl Stated<'_> {
    fn check(&self, limit: &Value, found: &mut Vec<String>) {
        let limit_word = if self.name == "PersistentVolumeClaim" { "request" } else { "limit" };
        for (bound, field) in [("minimum", "min"), ("maximum", "max")] {
            for (resource, allowed) in amounts(&limit[field]) {
                let (request, own_limit) =
                    (("request", self.requests.get(&resource)), (limit_word, self.limits.get(&resource)));
                let [needed, other] = if field == "min" { [request, own_limit] } else { [own_limit, request] };
                let is_outside =
                    |own: Quantity| if field == "min" { allowed.exceeds(own) } else { own.exceeds(allowed) };
                let outside = [needed, other]
                    .into_iter()
                    .find_map(|(word, own)| Some((word, *own.filter(|own| is_outside(**own))?)));
                let rule = format!("{bound} {resource} usage per {} is {allowed}", self.name);
                match outside {
                    _ if needed.1.is_none() => found.push(format!("{rule}.  No {} is specified", needed.0)),
                    Some((word, own)) => found.push(format!("{rule}, but {word} is {own}")),
                    None => {}
                }
            }
        }
        for (resource, ratio) in amounts(&limit["maxLimitRequestRatio"]) {
            let of = |list: &Amounts| list.get(&resource).map_or(0.0, |own| own.thousandths() as f64);
            let (request, own_limit) = (of(&self.requests), of(&self.limits));
            if request == 0.0 || own_limit == 0.0 || own_limit * 1000.0 > request * ratio.thousandths() as f64 {
                let name = self.name;
                found.push(format!("{resource} needs a request per {name}, and a limit of at most {ratio} times that"));
            }
        }
    }
}
