//! APIExports and APIBindings in v1alpha1. What one version cannot say rides in annotations, so nothing is lost.

use std::collections::HashMap;

use serde_json::{Value, json};
use warren_meta::{Object, SmolStr};

use crate::check::At;

const PREFIX: &str = "apis.v1alpha2.kcp.io/";
const RESOURCES: &str = "apis.v1alpha2.kcp.io/resource-schemas";
/// The annotation with those claims of a stored object's spec that have a `resourceSelector`.
pub const OLDER_CLAIMS_ANNOTATION: &str = "apis.v1alpha2.kcp.io/v1alpha1-permission-claims";

/// One of the lists of claims in an APIExport or an APIBinding.
struct ClaimList {
    kind: &'static str,
    path: [&'static str; 2],
    /// The annotation, in v1alpha1, with the claims that have verbs or selectors of their own.
    newer: &'static str,
    /// The annotation, in v1alpha2, with those that have a `resourceSelector`.
    older: &'static str,
    has_selector: bool,
}

const SPEC: [&str; 2] = ["spec", "permissionClaims"];
const OLDER_IN_SPEC: &str = "v1alpha1-permission-claims";
static LISTS: [ClaimList; 4] = [
    ClaimList { kind: "APIExport", path: SPEC, newer: "permission-claims", older: OLDER_IN_SPEC, has_selector: false },
    ClaimList {
        kind: "APIBinding",
        path: SPEC,
        newer: "acceptable-permission-claims",
        older: OLDER_IN_SPEC,
        has_selector: true,
    },
    ClaimList {
        kind: "APIBinding",
        path: ["status", "exportPermissionClaims"],
        newer: "status-export-permission-claims",
        older: "v1alpha1-status-export-permission-claims",
        has_selector: false,
    },
    ClaimList {
        kind: "APIBinding",
        path: ["status", "appliedPermissionClaims"],
        newer: "status-applied-permission-claims",
        older: "v1alpha1-status-applied-permission-claims",
        has_selector: true,
    },
];

/// What tells one claim from another.
pub fn claim_key(claim: &Value) -> [SmolStr; 3] {
    ["group", "resource", "identityHash"].map(|field| SmolStr::from(claim[field].text()))
}

/// Returns a binding's answer to an export's claim. It covers the objects that the claim proposes, or else all.
pub fn answer_claim(mut claim: Value, state: &str) -> Value {
    claim["selector"] = claim.unset(&["defaultSelector"]).unwrap_or_else(|| json!({"matchAll": true}));
    claim["state"] = state.into();
    claim
}

/// Of equal claims, the first counts.
pub fn claims_by_key(claims: &[Value]) -> HashMap<[SmolStr; 3], &Value> {
    claims.iter().rev().map(|claim| (claim_key(claim), claim)).collect()
}

/// The claims of a stored object's spec that have a `resourceSelector`.
pub fn older_claims(metadata: &Value) -> Value {
    read(metadata["annotations"][OLDER_CLAIMS_ANNOTATION].text()).unwrap_or_default()
}

fn take_annotation(object: &mut Value, key: &str) -> Vec<Value> {
    let items = object.annotation(key).and_then(read);
    object.remove_annotation(key);
    items.unwrap_or_default()
}

fn put_annotation(object: &mut Value, key: &str, items: Vec<Value>) {
    object.remove_annotation(key);
    if !items.is_empty() {
        object.set_annotation(key, &Value::from(items).to_string());
    }
}

impl ClaimList {
    /// `rewrite` gets each claim and what the annotation `from` has for it, and says whether to keep the claim in `to`.
    fn convert(&self, object: &mut Value, [from, to]: [&str; 2], rewrite: impl Fn(&mut Value, Option<&Value>) -> bool) {
        let (carried, mut kept) = (take_annotation(object, &format!("{PREFIX}{from}")), Vec::new());
        // Each is used once. A webhook can have an object converted before its repeated claims are refused.
        let mut unused = claims_by_key(&carried);
        let claims = object.get_mut(self.path[0]).and_then(|part| part.get_mut(self.path[1]));
        for claim in claims.and_then(Value::as_array_mut).into_iter().flatten().filter(|claim| claim.is_object()) {
            let before = claim.clone();
            kept.extend(rewrite(claim, unused.remove(&claim_key(&before))).then_some(before));
        }
        put_annotation(object, &format!("{PREFIX}{to}"), kept);
    }
}

fn lists(object: &Value) -> impl Iterator<Item = &'static ClaimList> + use<> {
    let kind = object["kind"].text().to_owned();
    LISTS.iter().filter(move |list| list.kind == kind)
}

pub(super) fn downgrade(object: &mut Value) {
    for list in lists(object) {
        list.convert(object, [list.older, list.newer], |claim, older| {
            let [verbs, selector, default] =
                ["verbs", "selector", "defaultSelector"].map(|field| claim.unset(&[field]));
            let is_all = selector.is_none_or(|selector| selector == json!({"matchAll": true}));
            match older.and_then(|older| older.get("resourceSelector")) {
                Some(places) => claim["resourceSelector"] = places.clone(),
                None if is_all => claim["all"] = true.into(),
                None => {}
            }
            !is_all || default.is_some() || verbs != Some(json!(["*"]))
        });
    }
    if let Some(Value::Array(resources)) = object.unset(&["spec", "resources"]) {
        let (stored, others): (Vec<_>, Vec<_>) =
            resources.into_iter().partition(|one| one["storage"]["virtual"].is_null());
        object
            .set(&["spec", "latestResourceSchemas"], Value::from_iter(stored.iter().map(|one| one["schema"].clone())));
        put_annotation(object, RESOURCES, others);
    }
}

pub(super) fn upgrade(object: &mut Value) {
    for list in lists(object) {
        list.convert(object, [list.newer, list.older], |claim, newer| {
            let [all, places] = ["all", "resourceSelector"].map(|field| claim.unset(&[field]));
            let has_places = places.is_some_and(|places| !places.items().is_empty());
            let newer = |field: &str| newer.and_then(|newer| newer.get(field)).cloned();
            claim["verbs"] = newer("verbs").unwrap_or(json!(["*"]));
            claim.map_at(&[]).extend(newer("defaultSelector").map(|default| ("defaultSelector".into(), default)));
            // A claim that names no objects must not come to mean all. Validation refuses its empty selector.
            if list.has_selector {
                let is_all = all == Some(true.into()) || has_places;
                claim["selector"] =
                    if is_all { json!({"matchAll": true}) } else { newer("selector").unwrap_or(json!({})) };
            }
            has_places
        });
    }
    let others = take_annotation(object, RESOURCES);
    let schemas = object.unset(&["spec", "latestResourceSchemas"]);
    if schemas.is_some() || !others.is_empty() {
        let resource = |schema: &str| {
            let mut parts = schema.splitn(3, '.').skip(1);
            let (name, group) = (parts.next().unwrap_or_default(), parts.next().filter(|group| *group != "core"));
            json!({"name": name, "group": group.unwrap_or_default(), "schema": schema, "storage": {"crd": {}}})
        };
        let stored = schemas.iter().flat_map(Object::texts).map(resource);
        object.set(&["spec", "resources"], Value::from_iter(stored.chain(others)));
    }
}

pub(super) fn check_annotations(new: &At<'_>) {
    for key in lists(new).map(|list| format!("{PREFIX}{}", list.newer)).chain([RESOURCES.into()]) {
        if new.annotation(&key).is_some_and(|text| read::<Vec<Value>>(text).is_none()) {
            new.at("metadata").at("annotations").forbidden(format_args!("{key} must be a list in JSON"));
        }
    }
}

fn rewrite_claims(schema: &mut Value, kind: &str) {
    let text = |description: &str| json!({"type": "string", "description": description});
    for list in LISTS.iter().filter(|list| list.kind == kind) {
        let claim = &mut schema["properties"][list.path[0]]["properties"][list.path[1]]["items"];
        let is_newer = |field: &str| ["verbs", "selector", "defaultSelector"].contains(&field);
        claim["required"] = claim["required"].texts().filter(|field| !is_newer(field)).collect();
        claim.map_at(&["properties"]).retain(|field, _| !is_newer(field));
        claim["properties"]["all"] = json!({"type": "boolean", "description": "Every object of the resource."});
        claim["properties"]["resourceSelector"] = json!({
            "type": "array", "description": "Only these objects.",
            "items": {"type": "object", "properties": {"name": text("Any, if empty."), "namespace": text("Any, if empty.")}},
        });
    }
}

pub(super) fn binding_schema(schema: &mut Value) {
    rewrite_claims(schema, "APIBinding");
}

pub(super) fn export_schema(schema: &mut Value) {
    rewrite_claims(schema, "APIExport");
    let spec = schema.map_at(&["properties", "spec", "properties"]);
    spec.remove("resources");
    let names = json!({
        "type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": "set",
        "description": "The names of the APIResourceSchemas on offer.",
    });
    spec.insert("latestResourceSchemas".into(), names);
}

/// Reads the JSON in an annotation.
fn read<T: serde::de::DeserializeOwned>(text: &str) -> Option<T> {
    warren_budget::tree::json_fits(text.as_bytes()).then(|| serde_json::from_str(text).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_annotation_is_not_multiplied_by_repeated_claims() {
        let claims = json!([{"resource": "secrets"}, {"resource": "secrets"}]);
        let carried = json!([{"resource": "secrets", "verbs": ["get"]}, {"resource": "secrets", "verbs": ["list"]}]);
        let mut export = json!({"kind": "APIExport", "spec": {"permissionClaims": claims}});
        export.set_annotation(&format!("{PREFIX}permission-claims"), &carried.to_string());
        upgrade(&mut export);
        let expected = json!([{"resource": "secrets", "verbs": ["get"]}, {"resource": "secrets", "verbs": ["*"]}]);
        assert_eq!(export["spec"]["permissionClaims"], expected);
    }
}
