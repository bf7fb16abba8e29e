//! From an `openAPIV3Schema` to a [`Schema`].

use std::sync::Arc;

use serde_json::{Map, Value};
use warren_budget::{Weighed, tree};
use warren_meta::{FieldError, Object, SmolStr};

use crate::cel::Programs;
use crate::cel::rule::Rule;
use crate::model::{Bounds, Checks, Limit};
use crate::path::Path;
use crate::text::format;
use crate::validate::record;
use crate::{ListType, PatchStrategy, Schema, Type, limits};

const CHECKED_KEYWORDS: [&str; 16] = [
    "x-kubernetes-validations",
    "enum",
    "pattern",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
    "minimum",
    "maximum",
    "multipleOf",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
];

impl Schema {
    /// Fails only on a limit, or on a pattern or rule that does not parse. A tenant's schema must pass
    /// [`Schema::check`] before it is stored.
    pub fn compile(source: &Value) -> Result<Schema, Vec<FieldError>> {
        Self::compile_weighed(source).map(|compiled| compiled.value)
    }

    pub fn compile_weighed(source: &Value) -> Result<Weighed<Schema>, Vec<FieldError>> {
        Compiler::default().run(source)
    }

    /// Returns a schema that prunes, defaults and merges like the whole one, but must not validate. It has no pattern
    /// and no rule, so it costs no more than reading its source.
    pub fn outline(source: &Value) -> Result<Weighed<Schema>, Vec<FieldError>> {
        Compiler { skips_checks: true, ..Compiler::default() }.run(source)
    }
}

#[derive(Default)]
pub(crate) struct Compiler {
    skips_checks: bool,
    /// What the nodes take, without programs and patterns.
    bytes: u64,
    nodes: usize,
    programs: Programs,
    /// The rules that did not parse. [`Schema::check`] finds and words those itself.
    broken_rules: Vec<FieldError>,
    /// The patterns that did not parse, and were left out.
    pub errors: Vec<FieldError>,
}

/// The entries of an object, and none of anything else.
pub(crate) fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flat_map(Map::iter)
}

impl Compiler {
    /// Returns one that holds a schema to the limits for an object that is yet to be stored.
    pub fn for_new_object() -> Self {
        let mut compiler = Self::default();
        compiler.programs.patterns.are_new = true;
        compiler
    }

    pub fn memory(&self) -> u64 {
        self.bytes + self.programs.memory()
    }

    fn run(mut self, source: &Value) -> Result<Weighed<Schema>, Vec<FieldError>> {
        let value = self.node(source, &Path::EMPTY, 1).map_err(|limit| vec![limit])?;
        self.errors.append(&mut self.broken_rules);
        if self.errors.is_empty() { Ok(Weighed { value, bytes: self.memory() }) } else { Err(self.errors) }
    }

    /// The error is a limit that was passed.
    pub fn node(&mut self, source: &Value, path: &Path, depth: usize) -> Result<Schema, FieldError> {
        self.nodes += 1 + source["x-kubernetes-validations"].items().len();
        if depth > limits::SCHEMA_DEPTH {
            let detail = format!("exceeds the schema depth limit of {} levels", limits::SCHEMA_DEPTH);
            return Err(FieldError::forbidden(path, detail));
        }
        if self.nodes > limits::SCHEMA_NODES {
            let detail = format!("exceeds the schema size limit of {} nodes", limits::SCHEMA_NODES);
            return Err(FieldError::forbidden(path, detail));
        }
        let mut schema = leaf(source);
        let mut child = |source: &Value, path: &Path| self.node(source, path, depth + 1).map(Arc::new);
        schema.properties = entries(&source["properties"])
            .map(|(name, source)| Ok((name.into(), child(source, &path.field("properties").key(name))?)))
            .collect::<Result<_, _>>()?;
        let additional = &source["additionalProperties"];
        if additional.is_object() {
            schema.additional = Some(child(additional, &path.field("additionalProperties"))?);
        } else if additional.is_boolean() {
            schema.additional = Some(Arc::new(Schema { nullable: true, is_placeholder: true, ..Schema::default() }));
        }
        if source["items"].is_object() {
            schema.items = Some(child(&source["items"], &path.field("items"))?);
        }
        let format = schema.format().filter(|_| matches!(schema.ty, Type::String | Type::Any)).and_then(format::named);
        let checked = entries(source).any(|(key, _)| CHECKED_KEYWORDS.contains(&key.as_str()));
        self.bytes += node_bytes(source);
        if !self.skips_checks && (checked || format.is_some() || additional == false) {
            self.bytes += checks_bytes(source);
            let rules = self.rules(source, &schema, path);
            schema.checks = Some(Arc::new(Checks { format, rules, ..self.checks(source, path, depth)? }));
        }
        Ok(schema.summarized())
    }

    fn rules(&mut self, source: &Value, node: &Schema, path: &Path) -> Box<[Rule]> {
        let (entries, path) = (source["x-kubernetes-validations"].items(), path.field("x-kubernetes-validations"));
        let rules: Box<[Rule]> = entries.iter().map(|entry| Rule::new(entry, node, &mut self.programs)).collect();
        for (at, rule) in rules.iter().enumerate() {
            for problem in
                [&rule.program].into_iter().chain(&rule.message_program).filter_map(|parsed| parsed.as_ref().err())
            {
                let detail = format_args!("compilation failed: {problem}");
                record(&mut self.broken_rules, FieldError::invalid(path.index(at), rule.label(), detail));
            }
        }
        rules
    }

    fn checks(&mut self, source: &Value, path: &Path, depth: usize) -> Result<Checks, FieldError> {
        let bounds = |min: &str, max: &str| Bounds { min: source[min].as_i64(), max: source[max].as_i64() };
        let limit = |key: &str, exclusive: &str| {
            source[key].as_f64().map(|value| Limit { value, exclusive: source[exclusive] == true })
        };
        let mut branches = |key: &str| -> Result<Box<[Schema]>, FieldError> {
            let branches = source[key].items().iter().enumerate();
            branches.map(|(at, branch)| self.node(branch, &path.field(key).index(at), depth + 1)).collect()
        };
        let mut checks = Checks {
            allowed: source["enum"].items().into(),
            longest_allowed: source["enum"].items().iter().map(|value| value.text().len() as u64).max(),
            length: bounds("minLength", "maxLength"),
            items: bounds("minItems", "maxItems"),
            properties: bounds("minProperties", "maxProperties"),
            minimum: limit("minimum", "exclusiveMinimum"),
            maximum: limit("maximum", "exclusiveMaximum"),
            multiple_of: source["multipleOf"].as_f64(),
            closed: source["additionalProperties"] == false,
            all_of: branches("allOf")?,
            any_of: branches("anyOf")?,
            one_of: branches("oneOf")?,
            ..Checks::default()
        };
        if source["not"].is_object() {
            checks.not = Some(Box::new(self.node(&source["not"], &path.field("not"), depth + 1)?));
        }
        if let Some(pattern) = source["pattern"].as_str().filter(|pattern| !pattern.is_empty()) {
            match self.programs.patterns.get(pattern) {
                Ok(pattern) => checks.pattern = Some(pattern),
                Err(problem) if self.errors.len() < limits::ERRORS => {
                    let detail = format!("must be a valid regular expression, but isn't: {problem}");
                    self.errors.push(FieldError::invalid(path.field("pattern"), pattern, detail));
                }
                Err(_) => {}
            }
        }
        Ok(checks)
    }
}

/// Returns about what a node takes without its checks and the nodes below it.
fn node_bytes(source: &Value) -> u64 {
    let copied = ["required", "default", "format", "x-kubernetes-list-map-keys", "x-kubernetes-patch-merge-key"];
    let own = entries(source).filter(|(key, _)| copied.contains(&key.as_str())).map(|(_, value)| tree::bytes_of(value));
    let names =
        entries(&source["properties"]).map(|(name, _)| (size_of::<(SmolStr, Arc<Schema>)>() + name.len()) as u64);
    size_of::<Schema>() as u64 + 32 + own.chain(names).sum::<u64>()
}

fn checks_bytes(source: &Value) -> u64 {
    let rule = |rule: &Value| size_of::<Rule>() + rule["message"].text().len() + rule["fieldPath"].text().len();
    let rules: usize = source["x-kubernetes-validations"].items().iter().map(rule).sum();
    (size_of::<Checks>() + rules) as u64 + tree::bytes_of(&source["enum"])
}

/// All that a node says without its children.
fn leaf(source: &Value) -> Schema {
    let names = |key: &str| source[key].texts().map(SmolStr::from).collect();
    let strategy = |name: &str| source["x-kubernetes-patch-strategy"].text().split([',', '|']).any(|part| part == name);
    let types = [Type::Object, Type::Array, Type::String, Type::Integer, Type::Number, Type::Boolean];
    Schema {
        ty: types.into_iter().find(|ty| source["type"] == ty.name()).unwrap_or_default(),
        required: names("required"),
        list_type: match source["x-kubernetes-list-type"].text() {
            "atomic" => Some(ListType::Atomic),
            "set" => Some(ListType::Set),
            "map" => Some(ListType::Map(names("x-kubernetes-list-map-keys"))),
            _ => None,
        }
        .map(Box::new),
        default: source.get("default").filter(|default| !default.is_null()).cloned().map(Box::new),
        format: source["format"].text().into(),
        patch_merge_key: source["x-kubernetes-patch-merge-key"].text().into(),
        patch_strategy: PatchStrategy {
            merge: strategy("merge"),
            retain_keys: strategy("retainKeys"),
            replace: strategy("replace"),
        },
        atomic_map: source["x-kubernetes-map-type"] == "atomic",
        preserve_unknown: source["x-kubernetes-preserve-unknown-fields"] == true,
        embedded: source["x-kubernetes-embedded-resource"] == true,
        int_or_string: source["x-kubernetes-int-or-string"] == true
            || (source["format"] == "int-or-string" && source["type"].is_null()),
        nullable: source["nullable"] == true,
        ..Schema::default()
    }
}
