//! The keywords that a CRD may not use, and the rules for list and map types.

use std::collections::HashSet;

use serde_json::Value;
use warren_meta::{FieldError, Object};

use super::{Errors, each_branch, is_set, set_keywords};
use crate::compile::entries;
use crate::model::is_meta_field;
use crate::path::Path;

const LIST_TYPE: &str = "x-kubernetes-list-type";
const MAP_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";
const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];

pub(super) fn root(source: &Value, path: &Path, status_subresource: bool, errors: &mut Errors) {
    const ALLOWED: &str = "Description Type Format Title Maximum ExclusiveMaximum Minimum ExclusiveMinimum MaxLength \
        MinLength Pattern MaxItems MinItems UniqueItems MultipleOf Required Items Properties ExternalDocs Example \
        XPreserveUnknownFields XValidations";
    // The status is validated alone, which would lose these.
    let is_allowed = |keyword: &str| {
        let name = keyword.replace("-kubernetes-", "").replace('-', "");
        ALLOWED.split(' ').any(|allowed| allowed.eq_ignore_ascii_case(&name))
    };
    let condition = "at the root of the schema if the status subresource is enabled";
    if status_subresource && !matches!(source["type"].text(), "" | "object") {
        let detail = format!("only \"object\" is allowed as the type {condition}");
        errors.add(FieldError::invalid(path.field("type"), source["type"].text(), detail));
    } else if status_subresource && !set_keywords(source).all(is_allowed) {
        errors.add(FieldError::invalid(
            path,
            source.clone(),
            format!("only [{ALLOWED}] fields are allowed {condition}"),
        ));
    }
    if source["nullable"] == true {
        errors.forbid(path, "nullable", "nullable cannot be true at the root");
    }
}

pub(super) fn check(root: &Value, path: &Path, errors: &mut Errors) {
    node(root, path, KeywordContext { is_root: true, in_meta: false, no_defaults: None }, errors);
}

#[derive(Clone, Copy)]
struct KeywordContext<'a> {
    is_root: bool,
    /// Under a resource's `apiVersion`, `kind` or `metadata`.
    in_meta: bool,
    /// Where we are, if defaults are not allowed there.
    no_defaults: Option<&'a str>,
}

fn node(source: &Value, path: &Path, place: KeywordContext, errors: &mut Errors) {
    if errors.is_full() {
        return;
    }
    forbidden(source, path, place, errors);
    let below = KeywordContext { is_root: false, ..place };
    let additional = &source["additionalProperties"];
    if is_set(source, "properties") && (additional.is_object() || additional == false) {
        errors.forbid(path, "additionalProperties", "additionalProperties and properties are mutual exclusive");
    }
    if additional.is_object() {
        let in_meta = place.in_meta.then_some("inside additionalProperties applying to object metadata");
        let below = KeywordContext { no_defaults: in_meta.or(place.no_defaults), ..below };
        node(additional, &path.field("additionalProperties"), below, errors);
    }
    for (name, child) in entries(&source["properties"]) {
        let is_meta = (place.is_root || source["x-kubernetes-embedded-resource"] == true) && is_meta_field(name);
        let top = (is_meta && place.is_root).then(|| format!("in top-level {name}"));
        let below = KeywordContext {
            in_meta: place.in_meta || is_meta,
            no_defaults: top.as_deref().or(place.no_defaults),
            ..below
        };
        node(child, &path.field("properties").key(name), below, errors);
    }
    each_branch(source, path, |branch, path, _| node(branch, path, below, errors));
    if source["items"].is_object() {
        node(&source["items"], &path.field("items"), below, errors);
    }
    let preserve = "x-kubernetes-preserve-unknown-fields";
    if source[preserve] == false {
        errors.add(FieldError::invalid(path.field(preserve), false, "must be true or undefined"));
    }
    topology(source, path, errors);
}

fn forbidden(source: &Value, path: &Path, place: KeywordContext, errors: &mut Errors) {
    let ty = source["type"].text();
    if !ty.is_empty() && !TYPES.contains(&ty) {
        errors.add(FieldError::not_supported(path.field("type"), ty, &TYPES));
    }
    if let Some(place) = place.no_defaults.filter(|_| is_set(source, "default")) {
        errors.forbid(path, "default", &format!("must not be set {place}"));
    }
    for keyword in ["id", "additionalItems", "patternProperties", "definitions", "dependencies", "$ref"] {
        if is_set(source, keyword) {
            errors.forbid(path, keyword, &format!("{keyword} is not supported"));
        }
    }
    if ty == "null" {
        errors.forbid(path, "type", "type cannot be set to null, use nullable as an alternative");
    }
    if !source["items"].items().is_empty() {
        errors.forbid(path, "items", "items must be a schema object and not an array");
    }
    if place.in_meta && source["x-kubernetes-embedded-resource"] == true {
        errors.forbid(path, "x-kubernetes-embedded-resource", "must not be used inside of resource meta");
    }
    if source["uniqueItems"] == true {
        let detail = "uniqueItems cannot be set to true since the runtime complexity becomes quadratic";
        errors.forbid(path, "uniqueItems", detail);
    }
}

fn topology(source: &Value, path: &Path, errors: &mut Errors) {
    let (items, items_path) = (&source["items"], path.field("items"));
    let list_type = source[LIST_TYPE].text();
    for (keyword, ty, values) in
        [(MAP_TYPE, "object", &["atomic", "granular"][..]), (LIST_TYPE, "array", &["atomic", "set", "map"])]
    {
        let Some(value) = source[keyword].as_str() else { continue };
        errors.expect(source, path, "type", ty, &format!("must be {ty} if {keyword} is specified"));
        if !values.contains(&value) {
            errors.add(FieldError::not_supported(path.field(keyword), value, values));
        }
    }
    if list_type == "set" && source["type"] == "array" {
        let loose = match items["type"].text() {
            "array" if is_set(items, LIST_TYPE) && items[LIST_TYPE] != "atomic" => Some(LIST_TYPE),
            "object" if items[MAP_TYPE] != "atomic" => Some(MAP_TYPE),
            _ => None,
        };
        if let Some(keyword) = loose {
            let detail = format!("must be atomic as item of a list with {LIST_TYPE}=set");
            errors.add(FieldError::invalid(items_path.field(keyword), items[LIST_TYPE].clone(), detail));
        }
    }
    if is_set(source, MAP_KEYS) {
        errors.expect(source, path, LIST_TYPE, "map", &format!("must be map if {MAP_KEYS} is non-empty"));
    }
    if list_type == "map" {
        map_list(source, path, errors);
    }
    if matches!(list_type, "set" | "map") && items["nullable"] == true {
        errors.forbid(&items_path, "nullable", &format!("cannot be nullable when {LIST_TYPE} is {list_type}"));
    }
    if list_type == "map" {
        keys_are_present(source, &items_path.field("properties"), errors);
    }
}

fn map_list(source: &Value, path: &Path, errors: &mut Errors) {
    let (items, items_path) = (&source["items"], path.field("items"));
    if !is_set(source, MAP_KEYS) {
        errors.add(FieldError::required(path.field(MAP_KEYS), format!("must not be empty if {LIST_TYPE} is map")));
    }
    if items.is_null() {
        return errors.add(FieldError::required(items_path, format!("must have a schema if {LIST_TYPE} is map")));
    }
    if !items.is_object() {
        let detail = format!("must only have a single schema if {LIST_TYPE} is map");
        return errors.add(FieldError::invalid(items_path, items.clone(), detail));
    }
    if items["type"] != "object" {
        let detail = format!("must be object if parent array's {LIST_TYPE} is map");
        return errors.add(FieldError::invalid(items_path.field("type"), items["type"].text(), detail));
    }
    let bad_keys = |detail: &str| FieldError::invalid(path.field(MAP_KEYS), source[MAP_KEYS].clone(), detail);
    let mut seen = HashSet::new();
    for key in source[MAP_KEYS].texts() {
        match items["properties"].get(key).map(|property| property["type"].text()) {
            _ if errors.is_full() => return,
            Some("array" | "object") => {
                let detail = format!("must be a scalar type if parent array's {LIST_TYPE} is map");
                errors.add(FieldError::invalid(
                    items_path.field("properties").key(key).field("type"),
                    "object",
                    detail,
                ));
            }
            Some(_) => {}
            None => errors.add(bad_keys("entries must all be names of item properties")),
        }
        if !seen.insert(key) {
            errors.add(bad_keys("must not contain duplicate entries"));
        }
    }
}

fn keys_are_present(source: &Value, properties: &Path, errors: &mut Errors) {
    let required: HashSet<&str> = source["items"]["required"].texts().collect();
    for key in source[MAP_KEYS].texts() {
        let Some(property) = source["items"]["properties"].get(key).filter(|_| !errors.is_full()) else { continue };
        if !required.contains(key) && !is_set(property, "default") {
            let detail = format!("this property is in {MAP_KEYS}, so it must have a default or be a required property");
            errors.add(FieldError::required(properties.key(key).field("default"), detail));
        }
        if property["nullable"] == true {
            let detail = format!("this property is in {MAP_KEYS}, so it cannot be nullable");
            errors.forbid(&properties.key(key), "nullable", &detail);
        }
    }
}
