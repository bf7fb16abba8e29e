//! One served group, version and resource. Built-in and custom kinds answer the same questions.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use warren_meta::{FieldError, Object, Resource, SmolStr};
use warren_schema::{NeedsMore, Schema};

use crate::builtin::rules::Rules;
use crate::check::{At, Change, Findings};
use crate::custom::{Conversion, Custom, ScalePaths};
use crate::table::Column;
use crate::wire::layout::Message;
use crate::wire::{canonical, merge_schema, protobuf};
use crate::{Definitions, Subresource, metadata, strategy};

pub struct Kind {
    pub group: SmolStr,
    pub version: SmolStr,
    pub api_version: SmolStr,
    pub kind: SmolStr,
    pub list_kind: SmolStr,
    pub plural: SmolStr,
    pub singular: SmolStr,
    pub short_names: Arc<[SmolStr]>,
    pub categories: Arc<[SmolStr]>,
    pub namespaced: bool,
    pub verbs: &'static [&'static str],
    /// False for a CRD's version that is only stored.
    pub served: bool,
    pub resource: Resource,
    /// Differs from `resource` only for events.k8s.io.
    pub stored_as: Resource,
    pub storage_api_version: SmolStr,
    pub subresources: Vec<Subresource>,
    pub deprecation_warning: Option<String>,
    /// Whether a PUT may create the object.
    pub create_on_update: bool,
    /// Whether a PUT may leave out `resourceVersion`.
    pub unconditional_update: bool,
    /// Whether a DELETE that removes the object answers with it, and not with a `Status`.
    pub returns_deleted: bool,
    /// The CRD's `spec.conversion.webhook`, if that is its strategy.
    pub conversion_webhook: Option<Arc<Value>>,
    pub(crate) origin: Origin,
    /// Only a built-in kind keeps its schema.
    pub(crate) schema: OnceLock<Arc<Schema>>,
    pub(crate) blank: OnceLock<Value>,
}

pub(crate) enum Origin {
    Builtin(&'static Rules, &'static Message),
    Custom(Box<Custom>),
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, Kind={}", self.api_version, self.kind)
    }
}

impl Kind {
    /// Built-in kinds take protobuf; custom kinds, kcp's among them, do not.
    pub fn is_builtin(&self) -> bool {
        matches!(self.origin, Origin::Builtin(..))
    }

    pub fn takes_strategic_merge(&self) -> bool {
        self.is_builtin() || crate::crd::groups::is_kubernetes_group(&self.group)
    }

    /// A review is answered and never stored.
    pub fn is_review(&self) -> bool {
        self.verbs == ["create"]
    }

    pub fn has(&self, subresource: Subresource) -> bool {
        self.subresources.contains(&subresource)
    }

    pub fn subresource(&self, name: &str) -> Option<Subresource> {
        self.subresources.iter().copied().find(|subresource| subresource.as_str() == name)
    }

    pub fn scale_paths(&self) -> Option<&ScalePaths> {
        match &self.origin {
            Origin::Builtin(..) => self.has(Subresource::Scale).then(|| ScalePaths::of_builtin(&self.group)),
            Origin::Custom(custom) => custom.scale.as_ref(),
        }
    }

    /// Whether a delete that names no propagation policy leaves the dependents.
    pub fn orphans_by_default(&self) -> bool {
        matches!(self.origin, Origin::Builtin(rules, _) if rules.orphans_by_default)
    }

    /// For patches and field ownership, with all of ObjectMeta. Hold it no longer than a request.
    pub fn schema(&self) -> Arc<Schema> {
        match &self.origin {
            Origin::Builtin(_, message) => Arc::clone(self.schema.get_or_init(|| merge_schema::of(message))),
            Origin::Custom(custom) => Arc::clone(&custom.schemas.outline().with_metadata),
        }
    }

    /// What a built-in kind holds before anything is set. Whoever creates an object owns only what differs from it.
    pub fn blank(&self) -> Option<&Value> {
        let Origin::Builtin(_, message) = self.origin else { return None };
        Some(self.blank.get_or_init(|| {
            let mut blank = Value::Object(serde_json::Map::new());
            canonical::object(&mut blank, message).expect("nothing to mistype");
            blank
        }))
    }

    /// A custom kind's `openAPIV3Schema`, as compact JSON.
    pub fn source_schema(&self) -> Option<&str> {
        self.custom().map(|custom| &*custom.schemas.source)
    }

    /// Adds a built-in kind's published schema, and gives its name.
    pub fn describe(&self, definitions: &mut Definitions) -> Option<String> {
        let Origin::Builtin(rules, message) = self.origin else { return None };
        Some(definitions.add(rules.describe, message.name))
    }

    /// Reads a protobuf body of this kind. The result has the `apiVersion` and `kind` that the sender named, and
    /// nothing else if those are another kind's. It needs [`Kind::normalize`] like any other.
    pub fn decode_protobuf(&self, body: &[u8]) -> Result<Value, String> {
        let Origin::Builtin(_, message) = self.origin else {
            return Err(format!("{} has no protobuf form", self.kind));
        };
        protobuf::decode(body, |kind| if kind.is_empty() || kind == self.kind { message } else { Message::EMPTY })
    }

    /// Gives a decoded object its stored form, with defaults. Returns the paths of the unknown fields that it
    /// dropped, or what cannot be read. A second run changes nothing.
    pub fn normalize(&self, object: &mut Value) -> Result<Vec<String>, String> {
        match &self.origin {
            Origin::Builtin(rules, message) => {
                let unknown = canonical::object(object, message)?;
                (rules.default)(object);
                Ok(unknown)
            }
            Origin::Custom(custom) => custom.normalize(object, Schema::prune),
        }
    }

    /// Like [`Kind::normalize`], for the outcome of an apply. A custom object keeps its nulls, for validation to refuse.
    pub fn normalize_applied(&self, object: &mut Value) -> Result<Vec<String>, String> {
        match &self.origin {
            Origin::Builtin(..) => self.normalize(object),
            Origin::Custom(custom) => custom.normalize(object, Schema::prune_unknown),
        }
    }

    /// Undoes what a request to this endpoint may not change, and sets what follows from the rest. Both objects
    /// are normalized and in this kind's version.
    pub fn prepare(&self, object: &mut Value, old: Option<&Value>, subresource: Option<Subresource>) {
        match &self.origin {
            Origin::Builtin(rules, message) => strategy::builtin(rules, message, object, old, subresource),
            Origin::Custom(custom) => {
                let has_status = self.has(Subresource::Status);
                strategy::custom(has_status, object, old, subresource);
                // A create drops the status that was sent, and so has the schema's default for it.
                let has_default =
                    || custom.schemas.outline().plain.property("status").is_some_and(|it| it.default_value().is_some());
                if old.is_none() && has_status && has_default() {
                    // Defaults that add too much are left out, as they are when such an object is read.
                    let _ = self.normalize_applied(object);
                }
            }
        }
    }

    /// The fields that a request to this endpoint cannot change, and so cannot come to own.
    pub fn reset_fields(&self, subresource: Option<Subresource>) -> &'static [&'static [&'static str]] {
        match (&self.origin, subresource) {
            (Origin::Builtin(rules, _), _) => (rules.reset_fields)(subresource),
            (_, Some(Subresource::Status)) => &[&["spec"]],
            _ if self.has(Subresource::Status) => &[&["status"]],
            _ => &[],
        }
    }

    /// For a prepared object. Each fault is reported once, and only a valid object has warnings.
    /// Hostile input can make it take seconds.
    pub fn validate(
        &self,
        new: &Value,
        old: Option<&Value>,
        subresource: Option<Subresource>,
        warnings: &mut Vec<String>,
    ) -> Vec<FieldError> {
        self.validate_within(new, old, subresource, warnings, false).expect("only a quick validation gives up")
    }

    /// The answer of [`Kind::validate`] if that is quick enough for an I/O thread; else `None`, and no warning is added.
    pub fn try_validate(
        &self,
        new: &Value,
        old: Option<&Value>,
        subresource: Option<Subresource>,
        warnings: &mut Vec<String>,
    ) -> Option<Vec<FieldError>> {
        let compiles = match &self.origin {
            Origin::Builtin(rules, _) => rules.compiles,
            Origin::Custom(custom) => custom.compiles,
        };
        if compiles && subresource.is_none() {
            return None;
        }
        self.validate_within(new, old, subresource, warnings, true).ok()
    }

    fn validate_within(
        &self,
        new: &Value,
        old: Option<&Value>,
        subresource: Option<Subresource>,
        warnings: &mut Vec<String>,
        quick: bool,
    ) -> Result<Vec<FieldError>, NeedsMore> {
        let findings = Findings::default();
        let change = Change { new: findings.at(new), old, subresource };
        let meta = change.new.at("metadata");
        let (name_rule, stored) = match &self.origin {
            Origin::Builtin(rules, _) => (rules.name, rules.verbs.len() > 1),
            Origin::Custom(custom) => (custom.name, true),
        };
        if stored {
            if old.is_none() {
                metadata::identity(&meta, name_rule, self.namespaced);
            }
            metadata::content(&meta);
            if let Some(old) = old {
                metadata::update(&meta, &old["metadata"]);
            }
        }
        match &self.origin {
            Origin::Builtin(rules, _) => {
                if rules.qualified_finalizers {
                    meta.at("finalizers").each().for_each(|finalizer| metadata::qualified_finalizer(&finalizer));
                }
                (rules.validate)(&change);
            }
            Origin::Custom(custom) => {
                check_type_fields(self, &change.new);
                custom.validate(&change, quick)?;
            }
        }
        let errors = findings.errors.take();
        if errors.is_empty() {
            warnings.append(&mut findings.warnings.borrow_mut());
        }
        Ok(errors)
    }

    pub fn columns(&self) -> Vec<Column> {
        match &self.origin {
            Origin::Builtin(rules, _) => rules.columns.iter().map(Column::from).collect(),
            Origin::Custom(custom) => custom.columns(),
        }
    }

    /// One for each column, from an object in this kind's version.
    pub fn cells(&self, object: &Value) -> Vec<Value> {
        match &self.origin {
            Origin::Builtin(rules, _) => rules.columns.iter().map(|column| (column.cell)(object)).collect(),
            Origin::Custom(custom) => custom.cells(object),
        }
    }

    /// Whether a field selector may name `field`. The error is the message of the 400.
    pub fn check_field(&self, field: &str) -> Result<(), String> {
        let (own, has_namespace) = match &self.origin {
            Origin::Builtin(rules, _) if rules.selectable.is_empty() => {
                return match field {
                    "metadata.name" | "metadata.namespace" => Ok(()),
                    _ => Err(format!(
                        "{field:?} is not a known field selector: only \"metadata.name\", \"metadata.namespace\""
                    )),
                };
            }
            Origin::Builtin(rules, _) => (rules.selectable.iter().any(|(name, _)| *name == field), self.namespaced),
            Origin::Custom(custom) => (custom.selectable.iter().any(|name| name == field), self.namespaced),
        };
        if own || field == "metadata.name" || (has_namespace && field == "metadata.namespace") {
            Ok(())
        } else {
            Err(format!("field label not supported: {field}"))
        }
    }

    /// What a custom kind's CRD makes selectable, such as `spec.color`.
    pub fn selectable_fields(&self) -> &[SmolStr] {
        self.custom().map_or(&[], |custom| &custom.selectable)
    }

    /// The value of a selectable field, on an object in this kind's version.
    pub fn field_value(&self, object: &Value, field: &str) -> String {
        let at = |path: &str| match path.split('.').fold(object, |value, step| &value[step]) {
            value @ (Value::Number(_) | Value::Bool(_)) => value.to_string(),
            value => value.text().to_owned(),
        };
        let sources = match &self.origin {
            Origin::Builtin(rules, _) => rules.selectable.iter().find(|(name, _)| *name == field),
            Origin::Custom(_) => None,
        };
        match sources {
            Some((_, paths)) if !paths.is_empty() => {
                // A word after `=` stands for itself. It is the value of a number or a flag that is left out.
                paths
                    .iter()
                    .map(|path| path.strip_prefix('=').map_or_else(|| at(path), String::from))
                    .find(|value| !value.is_empty())
                    .unwrap_or_default()
            }
            _ => at(field),
        }
    }

    /// Rewrites an object of this version as the stored version. A conversion webhook is the caller's to call.
    pub fn to_storage(&self, object: &mut Value) {
        if self.stored_as != self.resource {
            crate::builtin::events::to_core(object);
        }
        if let Some((upgrade, _)) = self.conversion() {
            upgrade(object);
        }
        if self.storage_api_version != self.api_version {
            object.set(&["apiVersion"], self.storage_api_version.as_str());
        }
    }

    /// The inverse of [`Kind::to_storage`].
    pub fn from_storage(&self, object: &mut Value) {
        if self.stored_as != self.resource {
            crate::builtin::events::from_core(object);
        }
        if let Some((_, downgrade)) = self.conversion() {
            downgrade(object);
        }
        if object["apiVersion"] != self.api_version.as_str() {
            object.set(&["apiVersion"], self.api_version.as_str());
        }
    }

    /// The way to the stored version and the way back, where Warren itself moves the fields.
    fn conversion(&self) -> Option<(Conversion, Conversion)> {
        match &self.origin {
            Origin::Builtin(rules, _) => rules.converted.map(|converted| (converted.upgrade, converted.downgrade)),
            Origin::Custom(custom) => custom.conversion,
        }
    }

    pub(crate) fn custom(&self) -> Option<&Custom> {
        if let Origin::Custom(custom) = &self.origin { Some(custom) } else { None }
    }
}

fn check_type_fields(kind: &Kind, object: &At<'_>) {
    for (field, expected) in [("kind", &kind.kind), ("apiVersion", &kind.api_version)] {
        let found = object.at(field);
        if found.str() != *expected {
            found.invalid(format_args!("must be {expected}"));
        }
    }
}

pub(crate) fn api_version(group: &str, version: &str) -> SmolStr {
    if group.is_empty() { version.into() } else { format!("{group}/{version}").into() }
}
