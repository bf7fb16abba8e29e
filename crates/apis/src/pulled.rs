//! A CRD for a resource of another cluster, from what that cluster says about it.

mod columns;
mod discovered;
mod snapshot;

use serde_json::{Value, json};
use warren_meta::Object;

pub use self::discovered::{Discovered, root_of};
pub use self::snapshot::resource_schema;
use crate::REF_PREFIX;
use crate::crd::{APPROVAL, is_protected, name_of};

const LIST_TYPE: &str = "x-kubernetes-list-type";
const MAP_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
/// Those that mean the same in a CRD and hold no schema.
const KEPT: &str = "description type format enum required default nullable pattern minimum maximum exclusiveMinimum \
    exclusiveMaximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties x-kubernetes-map-type \
    x-kubernetes-embedded-resource x-kubernetes-preserve-unknown-fields x-kubernetes-validations";

/// One version of a resource that a CRD defines there.
pub fn from_crd(crd: &Value, version: &str) -> Result<Value, String> {
    let spec = &crd["spec"];
    let found = spec["versions"].items().iter().find(|own| own["name"] == version);
    let mut only = found.ok_or_else(|| format!("its CRD has no version {version}"))?.clone();
    only["storage"] = true.into();
    Ok(assemble(spec["group"].text(), spec["names"].clone(), spec["scope"].text(), only, crd.annotation(APPROVAL)))
}

/// `document` is the OpenAPI v3 document of the resource's group and version.
pub fn from_openapi(resource: &Discovered, document: &Value) -> Result<Value, String> {
    let Discovered { group, version, entry, subresources } = resource;
    let (kind, definitions) = (entry["kind"].text(), &document["components"]["schemas"]);
    let is_it = |of: &Value| of["group"].text() == group && of["version"] == *version && of["kind"] == kind;
    let mut all = definitions.as_object().into_iter().flatten();
    let found = all.find(|(_, schema)| schema["x-kubernetes-group-version-kind"].items().iter().any(is_it));
    let (name, source) = found.ok_or_else(|| format!("the OpenAPI document has no schema for {kind}"))?;

    let mut inliner = Inliner { definitions, within: vec![name], nodes: 0 };
    let mut schema = inliner.node(source, 0)?;
    schema.set(&["properties", "metadata"], json!({"type": "object"}));
    schema.unset(&[MAP_TYPE]);

    let mut offered = json!({});
    // Without it, a controller's write to the status gets a 404 that looks like a missing object.
    if schema["properties"]["status"]["type"] == "object" {
        offered["status"] = json!({});
    }
    if subresources.iter().any(|name| name == "scale") {
        offered["scale"] = json!({"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"});
    }
    let singular = Some(entry["singularName"].text()).filter(|name| !name.is_empty());
    let singular = singular.map_or_else(|| kind.to_lowercase(), String::from);
    let mut names =
        json!({"plural": entry["name"], "singular": singular, "kind": kind, "listKind": format!("{kind}List")});
    for field in ["shortNames", "categories"].into_iter().filter(|field| !entry[field].items().is_empty()) {
        names[field] = entry[field].clone();
    }
    let mut only = json!({
        "name": version, "served": true, "storage": true, "subresources": offered, "schema": {"openAPIV3Schema": schema},
    });
    if let Some(columns) = columns::of(&resource.name()) {
        only["additionalPrinterColumns"] = columns;
    }
    Ok(assemble(group, names, if entry["namespaced"] == true { "Namespaced" } else { "Cluster" }, only, None))
}

fn assemble(group: &str, names: Value, scope: &str, version: Value, approval: Option<&str>) -> Value {
    let spec = json!({"group": group, "names": names, "scope": scope, "versions": [version]});
    let mut crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": name_of(&spec)}, "spec": spec,
    });
    approve(&mut crd, approval);
    crd
}

/// A definition in one of Kubernetes' own groups is refused without this annotation.
pub fn approve(crd: &mut Value, approval: Option<&str>) {
    if is_protected(crd) {
        crd.set_annotation(APPROVAL, approval.unwrap_or("unapproved, a copy of a cluster's own API"));
    }
}

/// Makes a structural schema of one with references.
struct Inliner<'a> {
    definitions: &'a Value,
    /// The definitions that are being inlined.
    within: Vec<&'a str>,
    nodes: usize,
}

impl<'a> Inliner<'a> {
    fn node(&mut self, source: &'a Value, depth: usize) -> Result<Value, String> {
        self.nodes += 1;
        if self.nodes > warren_schema::limits::SCHEMA_NODES || depth > warren_schema::limits::SCHEMA_DEPTH {
            return Err("its schema is too large".into());
        }
        let reference = source["$ref"].as_str().or_else(|| source["allOf"][0]["$ref"].as_str());
        let mut schema = match reference {
            Some(reference) => self.definition(reference.trim_start_matches(REF_PREFIX), depth)?,
            None => json!({}),
        };
        for keyword in KEPT.split(' ').filter(|keyword| !source[keyword].is_null()) {
            schema[keyword] = source[keyword].clone();
        }
        // Go's zero values are published as defaults, but nothing applies them.
        if [json!(""), json!(0), json!(false), json!({}), json!([])].contains(&schema["default"]) {
            schema.unset(&["default"]);
        }
        for (name, child) in source["properties"].as_object().into_iter().flatten() {
            schema.set(&["properties", name], self.node(child, depth + 1)?);
        }
        for keyword in ["items", "additionalProperties"].into_iter().filter(|keyword| source[keyword].is_object()) {
            schema[keyword] = self.node(&source[keyword], depth + 1)?;
        }
        let is_number = |branch: &Value| branch["type"] == "integer" || branch["type"] == "number";
        if source[INT_OR_STRING] == true
            || source["format"] == "int-or-string"
            || source["oneOf"].items().iter().any(is_number)
        {
            schema.map_at(&[]).retain(|keyword, _| keyword != "type" && keyword != "format");
            schema[INT_OR_STRING] = true.into();
        }
        let has_fields = schema["properties"].is_object() || schema["additionalProperties"].is_object();
        match schema["type"].text() {
            "array" if reference.is_none() => list(source, &mut schema),
            "" | "object" if !has_fields && schema[INT_OR_STRING] != true => schema[PRESERVE] = true.into(),
            _ => {}
        }
        if schema["type"] != "object" {
            schema.unset(&[MAP_TYPE]);
        }
        Ok(schema)
    }

    fn definition(&mut self, name: &'a str, depth: usize) -> Result<Value, String> {
        // A CRD cannot refer to itself, so from here on anything goes. So it does in the metadata of a template.
        if self.within.contains(&name) || name.ends_with(".meta.v1.ObjectMeta") {
            return Ok(json!({"type": "object", PRESERVE: true}));
        }
        let source = self.definitions.get(name).ok_or_else(|| format!("the OpenAPI document lacks {name}"))?;
        self.within.push(name);
        let schema = self.node(source, depth + 1);
        self.within.pop();
        schema
    }
}

/// Says how a list merges, as far as a CRD can. The list type overrules the older patch strategy: a Pod's
/// `status.hostIPs` has a merge key and yet is atomic.
fn list(source: &Value, schema: &mut Value) {
    let mut keys: Vec<&str> = source[MAP_KEYS].texts().collect();
    if keys.is_empty() {
        keys.extend(source["x-kubernetes-patch-merge-key"].as_str());
    }
    let merges = source["x-kubernetes-patch-strategy"].text().contains("merge");
    let wanted = source[LIST_TYPE].as_str().unwrap_or(match (merges, keys.is_empty()) {
        (false, _) => "atomic",
        (true, true) => "set",
        (true, false) => "map",
    });
    let is_scalar = |node: &Value| !matches!(node["type"].text(), "" | "array" | "object");
    let items = &mut schema["items"];
    let is_map = wanted == "map" && !keys.is_empty() && keys.iter().all(|key| is_scalar(&items["properties"][key]));
    let is_set = wanted == "set" && (is_scalar(items) || items[MAP_TYPE] == "atomic");
    if is_map {
        // A key must always be there. Where Go may leave it out, it means the zero value.
        for key in &keys {
            let is_required = items["required"].texts().any(|name| name == *key);
            let field = &mut items["properties"][key];
            if !is_required && field["default"].is_null() {
                field["default"] = match field["type"].text() {
                    "string" => "".into(),
                    "boolean" => false.into(),
                    _ => 0.into(),
                };
                field.unset(&["enum"]);
            }
        }
        schema[MAP_KEYS] = keys.into();
    }
    schema[LIST_TYPE] = if is_map || is_set { wanted } else { "atomic" }.into();
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert(spec: Value) -> Result<Value, String> {
        let of = json!([{"group": "ex.io", "version": "v1", "kind": "Gear"}]);
        let gear = json!({"type": "object", "x-kubernetes-group-version-kind": of, "properties": {"spec": spec}});
        let document = json!({"components": {"schemas": {"Gear": gear}}});
        let list = json!({"resources": [{"name": "gears", "kind": "Gear"}]});
        let crd = from_openapi(&Discovered::listed("ex.io", "v1", &list)[0], &document)?;
        crate::Kind::from_crd(&crd).unwrap();
        Ok(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"].clone())
    }

    #[test]
    fn only_a_map_list_has_keys_and_they_are_always_present() {
        let mut list = json!({
            "type": "array", "x-kubernetes-patch-strategy": "merge", "x-kubernetes-patch-merge-key": "ip",
            "items": {"type": "object", "properties": {"ip": {"type": "string"}}},
        });
        let merged = convert(list.clone()).unwrap();
        assert_eq!((&merged[MAP_KEYS], &merged["items"]["properties"]["ip"]["default"]), (&json!(["ip"]), &json!("")));
        list[LIST_TYPE] = "atomic".into();
        assert_eq!(
            convert(list.clone()).unwrap(),
            json!({"type": "array", LIST_TYPE: "atomic", "items": list["items"]})
        );
    }

    #[test]
    fn recursion_is_cut_and_a_dangling_reference_is_named() {
        let open = json!({"type": "object", PRESERVE: true});
        assert_eq!(convert(json!({"allOf": [{"$ref": "#/components/schemas/Gear"}], "default": {}})), Ok(open));
        assert_eq!(convert(json!({"$ref": "#/components/schemas/Cog"})), Err("the OpenAPI document lacks Cog".into()));
    }
}
