//! The published schemas of built-in types: k8s-openapi's descriptions with the table's merge rules.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ListMeta, Patch, Status};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value};
use warren_meta::Object;

use super::layout::{Message, Ty};
use super::merge_schema::{annotate_field, annotate_message};

/// Where the `$ref`s of [`Definitions`] point.
pub const REF_PREFIX: &str = "#/components/schemas/";

/// Adds a type to a generator, and gives its name there.
pub(crate) type Describe = fn(&mut SchemaGenerator) -> String;

pub(crate) fn describe<T: JsonSchema>(generator: &mut SchemaGenerator) -> String {
    generator.subschema_for::<T>();
    T::schema_name().into_owned()
}

/// Named schemas, collected for one OpenAPI document and dropped with it.
pub struct Definitions {
    generator: SchemaGenerator,
    roots: BTreeMap<String, &'static Message>,
}

impl Default for Definitions {
    /// Starts with the types of meta.k8s.io that every document refers to.
    fn default() -> Self {
        let settings = SchemaSettings::draft07().with(|settings| settings.definitions_path = REF_PREFIX[1..].into());
        let mut definitions = Self { generator: settings.into_generator(), roots: BTreeMap::new() };
        for describe in [describe::<ListMeta>, describe::<Status>, describe::<Patch>] {
            describe(&mut definitions.generator);
        }
        definitions.add(describe::<k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta>, "ObjectMeta");
        definitions
    }
}

impl Definitions {
    pub(crate) fn add(&mut self, describe: Describe, message: &str) -> String {
        let name = describe(&mut self.generator);
        self.roots.insert(name.clone(), Message::named(message));
        name
    }

    pub fn finish(mut self) -> Map<String, Value> {
        let mut all = self.generator.take_definitions(false);
        let mut pending: Vec<_> = self.roots.into_iter().collect();
        let mut done = BTreeSet::new();
        while let Some((name, message)) = pending.pop() {
            let Some(schema) = all.get_mut(&name).filter(|_| done.insert(name)) else { continue };
            annotate_message(schema, message);
            retain_required(schema, |name| message.field(name).is_some_and(|field| field.always));
            message.each_field(&mut |field| {
                let Some(property) = schema["properties"].get_mut(field.name) else { return };
                annotate_field(property, field);
                if let (Ty::Message(inner), Some(target)) = (field.ty, target(property)) {
                    pending.push((target.into(), inner.get()));
                }
            });
        }
        all.values_mut().for_each(|schema| retain_required(schema, |name| name != "metadata"));
        all
    }
}

/// k8s-openapi requires some fields for Rust's sake that the API does not.
fn retain_required(schema: &mut Value, keep: impl Fn(&str) -> bool) {
    if let Some(Value::Array(mut required)) = schema.unset(&["required"]) {
        required.retain(|name| keep(name.text()));
        if !required.is_empty() {
            schema["required"] = required.into();
        }
    }
}

/// The definition that a property, its items or its values refer to.
fn target(property: &Value) -> Option<&str> {
    let places = [property, &property["items"], &property["additionalProperties"]];
    places.into_iter().find_map(|place| place["$ref"].text().strip_prefix(REF_PREFIX))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::layout::Shape;

    fn compare(all: &Map<String, Value>, name: &str, message: &'static Message, seen: &mut BTreeSet<String>) {
        if !seen.insert(name.into()) {
            return;
        }
        let mut theirs = all[name]["properties"].as_object().cloned().unwrap_or_default();
        message.each_field(&mut |field| {
            let property = theirs.remove(field.name).unwrap_or_else(|| panic!("{name} lacks {}", field.name));
            let one = match field.shape {
                Shape::List => &property["items"],
                Shape::Map => &property["additionalProperties"],
                _ => &property,
            };
            let expected = match field.ty {
                Ty::String => ("string", ""),
                Ty::Bytes => ("string", "byte"),
                Ty::Bool => ("boolean", ""),
                Ty::Int32 => ("integer", "int32"),
                Ty::Int64 => ("integer", "int64"),
                Ty::Float => ("number", "double"),
                Ty::Strings => ("array", ""),
                Ty::Message(inner) => return compare(all, target(&property).unwrap(), inner.get(), seen),
                _ => return assert!(one["$ref"].is_string(), "{name}.{}", field.name),
            };
            assert_eq!((one["type"].text(), one["format"].text()), expected, "{name}.{}", field.name);
        });
        theirs.retain(|field, _| field != "apiVersion" && field != "kind");
        assert!(theirs.is_empty(), "the table lacks {:?} of {name}", theirs.keys().collect::<Vec<_>>());
    }

    #[test]
    fn the_table_agrees_with_k8s_openapi() {
        let mut definitions = Definitions::default();
        let workloads = crate::workloads::kinds().iter().flat_map(crate::workloads::versions_of);
        for kind in crate::builtins().iter().chain(workloads).chain([
            crate::token_request(),
            crate::scale(),
            crate::delete_options(),
        ]) {
            kind.describe(&mut definitions);
        }
        let roots = definitions.roots.clone();
        let (all, mut seen) = (definitions.finish(), BTreeSet::new());
        for (name, message) in roots {
            compare(&all, &name, message, &mut seen);
        }
        assert!(seen.len() > 100, "{}", seen.len());
    }
}
