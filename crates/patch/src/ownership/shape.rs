//! What a schema means for ownership: which values are owned whole, and how list items are told apart.

use std::collections::BTreeMap;

use serde_json::Value;
use warren_meta::SmolStr;
use warren_schema::{ListType, Schema, Type};

use crate::value::{clip, go_json};

/// Owners are recorded before validation, so an empty item must not cost as much as a schema's thousands of keys.
const MAX_OMITTED_KEYS: usize = 32;

#[derive(Clone, Copy)]
pub struct Shape<'a> {
    /// `None` where no schema reaches. There maps are granular and lists atomic.
    schema: Option<&'a Schema>,
    /// `x-kubernetes-preserve-unknown-fields` holds for everything below it, except an object's metadata.
    open: bool,
    root: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A scalar, or an atomic map or list.
    Whole,
    Map,
    List,
}

pub struct Field<'a> {
    pub shape: Shape<'a>,
    /// A property of the schema, as opposed to a key that the user chose.
    pub named: bool,
}

impl<'a> Shape<'a> {
    pub fn root(schema: &'a Schema) -> Self {
        Self { schema: Some(schema), open: schema.preserves_unknown_fields(), root: true }
    }

    fn below(schema: Option<&'a Schema>, open: bool) -> Self {
        Self { schema, open: open || schema.is_some_and(Schema::preserves_unknown_fields), root: false }
    }

    pub fn ty(self) -> Type {
        self.schema.filter(|schema| !schema.is_int_or_string()).map_or(Type::Any, Schema::ty)
    }

    pub fn format(self) -> Option<&'a str> {
        self.schema?.format()
    }

    /// How `value` is owned. A null has the form of what it stands for.
    pub fn form(self, value: &Value) -> Form {
        match (self.ty(), value) {
            (Type::Object | Type::Any, Value::Object(_) | Value::Null) if !self.is_atomic_map() => Form::Map,
            (Type::Array | Type::Any, Value::Array(_)) | (Type::Array, Value::Null) if self.is_keyed() => Form::List,
            _ => Form::Whole,
        }
    }

    fn is_atomic_map(self) -> bool {
        self.schema.is_some_and(Schema::is_atomic_map)
    }

    /// Whether owning a part of this, as an older schema allowed, now means owning all of it.
    pub fn absorbs_parts(self) -> bool {
        let Some(schema) = self.schema else { return false };
        let typed =
            schema.properties().len() > 0 || schema.additional_properties().is_some_and(|v| v.ty() != Type::Any);
        if self.ty() == Type::Array { !self.is_keyed() } else { schema.is_atomic_map() && typed }
    }

    pub fn is_keyed(self) -> bool {
        self.schema.is_some_and(|schema| match schema.declared_list_type() {
            Some(declared) => *declared != ListType::Atomic,
            None => schema.patch_strategy().merge,
        })
    }

    pub fn key_count(self) -> usize {
        if let Some(ListType::Map(keys)) = self.schema.map(Schema::list_type) { keys.len() } else { 1 }
    }

    pub fn field(self, name: &str) -> Field<'a> {
        let Some(schema) = self.schema else { return Field { shape: self, named: false } };
        let property = schema.property(name);
        let is_metadata = name == "metadata" && (self.root || schema.is_embedded_resource());
        let child = property.or(schema.additional_properties()).map(AsRef::as_ref);
        Field { shape: Self::below(child, self.open && !is_metadata), named: property.is_some() }
    }

    pub fn allows_field(self, name: &str) -> bool {
        self.open || self.schema.is_none_or(|schema| schema.properties().len() == 0 || schema.field(name).is_some())
    }

    pub fn item(self) -> Self {
        Self::below(self.schema.and_then(Schema::items).map(AsRef::as_ref), self.open)
    }

    /// The shape that one step of a field set leads to.
    pub fn step(self, step: &str) -> Field<'a> {
        match step.strip_prefix("f:") {
            Some(name) => self.field(name),
            None => Field { shape: self.item(), named: false },
        }
    }

    /// The fields that tell the items of this keyed list apart. `None` for a set.
    fn keys(self) -> Option<&'a [SmolStr]> {
        match (self.schema?.declared_list_type(), self.schema?.patch_merge_key()) {
            (Some(ListType::Map(keys)), _) => Some(keys),
            (None, Some(key)) => Some(std::slice::from_ref(key)),
            _ => None,
        }
    }

    /// The step that names an item of this keyed list, if it has one.
    pub fn item_step(self, item: &Value) -> Option<String> {
        let Some(keys) = self.keys() else {
            return matches!(item, Value::Bool(_) | Value::Number(_) | Value::String(_)).then(|| go_json("v:", item));
        };
        let fields = item.as_object().filter(|fields| keys.len() <= fields.len() + MAX_OMITTED_KEYS)?;
        let default = |key: &str| self.item().schema?.property(key)?.default_value();
        let present: BTreeMap<&str, &Value> = keys
            .iter()
            .filter_map(|key| Some((key.as_str(), fields.get(key.as_str()).or_else(|| default(key))?)))
            .collect();
        (!present.is_empty()).then(|| go_json("k:", &present))
    }

    /// For an item that has no step.
    pub fn why_no_step(self, item: &Value) -> String {
        match (self.keys(), item) {
            (None, Value::Object(_)) => "associative list without keys has an element that's a map type".into(),
            (None, Value::Array(_)) => "not supported: associative list with lists as elements".into(),
            (None, _) => "associative list without keys has an element that's an explicit null".into(),
            (Some(keys), Value::Object(fields)) if keys.len() > fields.len() + MAX_OMITTED_KEYS => {
                format!("an element may omit {MAX_OMITTED_KEYS} key fields at most")
            }
            (Some(keys), Value::Object(_)) => {
                let keys = clip(keys.iter().map(|key| format!("{key:?}")).collect::<Vec<_>>().join(" "));
                format!(
                    "associative list with keys has an element that omits all key fields [{keys}] \
                     (and doesn't have default values for any key fields)"
                )
            }
            (Some(_), Value::Null) => "associative list with keys may not have a null element".into(),
            (Some(_), _) => "associative list with keys may not have non-map elements".into(),
        }
    }
}
