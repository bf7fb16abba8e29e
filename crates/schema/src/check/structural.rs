//! The rules that make a schema structural: every field has one type, stated outside the logical keywords.

use serde_json::Value;
use warren_meta::{FieldError, Object};

use super::{Errors, each_branch, is_set, set_keywords};
use crate::compile::entries;
use crate::path::Path;

const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

/// Why the schema cannot be read as a structural one at all.
pub(super) fn unsupported(node: &Value) -> Option<String> {
    let keywords = ["id", "$schema", "$ref", "patternProperties", "dependencies", "additionalItems", "definitions"];
    if let Some(keyword) = keywords.into_iter().find(|keyword| is_set(node, keyword)) {
        return Some(format!("OpenAPIV3Schema '{}' is not supported", keyword.replace("$schema", "schema")));
    }
    if node["items"].is_array() {
        return Some("OpenAPIV3Schema 'items' must be a schema, but is an array".into());
    }
    if node[PRESERVE] == false {
        return Some(format!("internal error: '{PRESERVE}' must be true or undefined"));
    }
    let single = ["items", "additionalProperties", "not"].into_iter().filter_map(|keyword| node.get(keyword));
    let branches = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|keyword| node[keyword].items());
    single.chain(branches).chain(entries(&node["properties"]).map(|(_, child)| child)).find_map(unsupported)
}

pub(super) fn check(root: &Value, path: &Path, errors: &mut Errors) {
    node(root, path, Level::Root, errors);
    each_branch(root, path, |branch, at, _| complete(branch, at, Some(root), path, errors));
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Root,
    Item,
    Field,
}

fn node(source: &Value, path: &Path, level: Level, errors: &mut Errors) {
    if errors.is_full() {
        return;
    }
    let (ty, embedded, preserves) = (source["type"].text(), source[EMBEDDED] == true, source[PRESERVE] == true);
    if source["items"].is_object() {
        node(&source["items"], &path.field("items"), Level::Item, errors);
    } else if ty == "array" {
        errors.add(FieldError::required(path.field("items"), "must be specified"));
    }
    for (name, child) in entries(&source["properties"]) {
        node(child, &path.field("properties").key(name), Level::Field, errors);
    }
    if source["additionalProperties"].is_object() {
        node(&source["additionalProperties"], &path.field("additionalProperties"), Level::Field, errors);
    }
    if is_set(source, "additionalProperties") && level == Level::Root {
        errors.forbid(path, "additionalProperties", "must not be used at the root");
    }
    for keyword in [PRESERVE, EMBEDDED] {
        if source[INT_OR_STRING] == true && source[keyword] == true {
            errors.add(FieldError::invalid(
                path.field(keyword),
                true,
                format!("must be false if {INT_OR_STRING} is true"),
            ));
        }
    }
    each_branch(source, path, |branch, path, place| match place {
        ("anyOf", _) if spells_int_or_string(source) => {}
        _ => nested(branch, path, place == ("allOf", 0) && spells_int_or_string(branch), errors),
    });
    if embedded {
        errors.expect(source, path, "type", "object", &format!("must be object if {EMBEDDED} is true"));
        if is_set(source, "additionalProperties") {
            errors.forbid(path, "additionalProperties", &format!("must not be used if {EMBEDDED} is set"));
        }
        if !preserves && !is_set(source, "properties") {
            let detail = format!("must not be empty if {EMBEDDED} is true without {PRESERVE}");
            errors.add(FieldError::required(path.field("properties"), detail));
        }
    } else if ty.is_empty() && source[INT_OR_STRING] != true && !preserves {
        let place = match level {
            Level::Root => "at the root",
            Level::Item => "for specified array items",
            Level::Field => "for specified object fields",
        };
        errors.add(FieldError::required(path.field("type"), format_args!("must not be empty {place}")));
    }
    if level == Level::Root && !matches!(ty, "" | "object") {
        errors.add(FieldError::invalid(path.field("type"), ty, "must be object at the root"));
    }
    if level == Level::Root || embedded {
        resource_fields(&source["properties"], &path.field("properties"), level, errors);
    }
}

fn resource_fields(properties: &Value, path: &Path, level: Level, errors: &mut Errors) {
    for (name, wanted) in [("kind", "string"), ("apiVersion", "string"), ("metadata", "object")] {
        if let Some(found) = properties.get(name).map(|field| field["type"].text()).filter(|found| *found != wanted) {
            errors.add(FieldError::invalid(path.key(name).field("type"), found, format_args!("must be {wanted}")));
        }
    }
    let metadata = &properties["metadata"];
    let says_more = set_keywords(metadata).any(|keyword| match keyword {
        "properties" => entries(&metadata[keyword]).any(|(name, _)| name != "name" && name != "generateName"),
        _ => !matches!(keyword, "type" | "default" | "example" | "externalDocs"),
    });
    if level == Level::Root && says_more {
        let detail = "must not specify anything other than name and generateName, but metadata is implicitly specified";
        errors.add(FieldError::forbidden(path.key("metadata"), detail));
    }
}

/// The one use of `type` that `anyOf` may make.
fn spells_int_or_string(node: &Value) -> bool {
    let only = |branch: &Value, ty: &str| branch["type"] == ty && set_keywords(branch).count() == 1;
    matches!(node["anyOf"].items(), [first, second] if only(first, "integer") && only(second, "string"))
}

/// A schema under a logical keyword may only validate values.
fn nested(source: &Value, path: &Path, skip_any_of: bool, errors: &mut Errors) {
    const FORBIDDEN: [(&str, &str); 13] = [
        ("type", "empty"),
        ("additionalProperties", "undefined"),
        ("default", "undefined"),
        ("title", "empty"),
        ("description", "empty"),
        ("nullable", "false"),
        (PRESERVE, "false"),
        (EMBEDDED, "false"),
        (INT_OR_STRING, "false"),
        ("x-kubernetes-list-map-keys", "empty"),
        ("x-kubernetes-list-type", "undefined"),
        ("x-kubernetes-map-type", "undefined"),
        ("x-kubernetes-validations", "empty"),
    ];
    if errors.is_full() {
        return;
    }
    each_branch(source, path, |branch, path, (keyword, _)| {
        if !(skip_any_of && keyword == "anyOf") {
            nested(branch, path, false, errors);
        }
    });
    if source["items"].is_object() {
        nested(&source["items"], &path.field("items"), false, errors);
    }
    for (name, child) in entries(&source["properties"]) {
        let properties = path.field("properties");
        nested(child, &properties.key(name), false, errors);
        if name == "metadata" {
            errors.add(FieldError::forbidden(properties.key(name), "must not be specified in a nested context"));
        }
    }
    for (keyword, state) in FORBIDDEN.into_iter().filter(|(keyword, _)| is_set(source, keyword)) {
        errors.forbid(path, keyword, &format!("must be {state} to be structural"));
    }
}

/// Each field that a branch mentions must also be declared outside it.
fn complete(branch: &Value, at: &Path, declared: Option<&Value>, path: &Path, errors: &mut Errors) {
    if errors.is_full() {
        return;
    }
    let Some(declared) = declared else {
        return errors.add(FieldError::required(path, format_args!("because it is defined in {at}")));
    };
    each_branch(branch, at, |branch, at, _| complete(branch, at, Some(declared), path, errors));
    if let Some(items) = branch.get("items") {
        complete(items, &at.field("items"), declared.get("items"), &path.field("items"), errors);
    }
    let (at, path) = (at.field("properties"), path.field("properties"));
    for (name, child) in entries(&branch["properties"]) {
        complete(child, &at.key(name), declared["properties"].get(name), &path.key(name), errors);
    }
}
