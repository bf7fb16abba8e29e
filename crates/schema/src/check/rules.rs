//! A schema's CEL rules are well formed, well typed and affordable.

use std::sync::Arc;

use serde_json::{Value, json};
use warren_meta::{FieldError, Object};

use super::Errors;
use crate::cel::rule::{Rule, RuleChecker, resolve_field_path};
use crate::path::Path;
use crate::{ListType, Schema, limits};

const KEYWORD: &str = "x-kubernetes-validations";
const REASONS: [&str; 4] = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];

/// Expressions are only checked if `typed`: that is, if the schema is sound enough to give them types.
pub(super) fn check(source: &Value, root: &Arc<Schema>, path: &Path, typed: bool, errors: &mut Errors) {
    let mut rules = Rules { errors, typed, total: 0, costliest: Vec::new() };
    rules.node(source, root, path, RuleContext { is_root: true, copies: Some(1), uncorrelated: None });
    if rules.total > limits::ESTIMATED_SCHEMA_COST {
        for (_, path) in rules.costliest {
            let detail = "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema";
            rules.errors.add(FieldError::forbidden(path, detail));
        }
        let what = format!("{KEYWORD} estimated rule cost total for entire OpenAPIv3 schema");
        rules.errors.add(over_budget(path, &what, rules.total, limits::ESTIMATED_SCHEMA_COST));
    }
}

struct Rules<'a> {
    errors: &'a mut Errors,
    typed: bool,
    total: u64,
    costliest: Vec<(u64, String)>,
}

#[derive(Clone, Copy)]
struct RuleContext<'a> {
    is_root: bool,
    /// How many values one object can have here, if the lists and maps above are bounded.
    copies: Option<u64>,
    /// The outermost list above whose items cannot be matched with their old selves.
    uncorrelated: Option<&'a Path<'a>>,
}

impl Rules<'_> {
    fn node(&mut self, source: &Value, schema: &Arc<Schema>, path: &Path, place: RuleContext) {
        if !schema.holds.rules || self.errors.is_full() {
            return;
        }
        let times = |keyword: &str| {
            let copies = place.copies.zip(source[keyword].as_i64()).map(|(a, b)| a.saturating_mul(b.max(0) as u64));
            RuleContext { is_root: false, copies, ..place }
        };
        if let Some(child) = schema.additional_properties() {
            self.node(
                &source["additionalProperties"],
                child,
                &path.field("additionalProperties"),
                times("maxProperties"),
            );
        }
        for (name, child) in schema.properties() {
            self.node(
                &source["properties"][name],
                child,
                &path.field("properties").key(name),
                RuleContext { is_root: false, ..place },
            );
        }
        if let Some(child) = schema.items() {
            let uncorrelated = place.uncorrelated.or((!matches!(schema.list_type(), ListType::Map(_))).then_some(path));
            self.node(&source["items"], child, &path.field("items"), RuleContext { uncorrelated, ..times("maxItems") });
        }
        let (entries, path, before) = (source[KEYWORD].items(), path.field(KEYWORD), self.errors.0.len());
        for (at, entry) in entries.iter().enumerate() {
            form(entry, schema, &path.index(at), self.errors);
        }
        if entries.is_empty() || !self.typed || self.errors.0.len() > before {
            return;
        }
        let Some(checker) = RuleChecker::new(schema, place.is_root || schema.embedded) else {
            let detail = format!(
                "internal error: failed to construct type information for {KEYWORD} rules: unable to convert structural schema to CEL declarations"
            );
            return self.errors.add(FieldError::new(warren_meta::FieldErrorKind::Internal, path, None, detail));
        };
        let copies = place.copies.unwrap_or_else(|| RuleChecker::most_values(schema));
        for (at, (entry, rule)) in entries.iter().zip(schema.rules()).enumerate() {
            self.expressions(&checker, entry, rule, &path.index(at), copies);
            match (rule.is_transition(), place.uncorrelated, entry["optionalOldSelf"].as_bool()) {
                (true, Some(list), _) => {
                    let detail =
                        format!("oldSelf cannot be used on the uncorrelatable portion of the schema within {list}");
                    self.errors.add(FieldError::invalid(path.index(at).field("rule"), entry["rule"].text(), detail));
                }
                (false, _, Some(set)) => {
                    let detail = "may not be set if oldSelf is not used in rule";
                    self.errors.add(FieldError::invalid(path.index(at).field("optionalOldSelf"), set, detail));
                }
                _ => {}
            }
        }
    }

    fn expressions(&mut self, checker: &RuleChecker, entry: &Value, rule: &Rule, path: &Path, copies: u64) {
        if self.expression(entry, path, "rule", checker.condition(rule).map(|cost| cost.saturating_mul(copies))) {
            self.expression(entry, path, "messageExpression", checker.message(rule));
        }
    }

    /// Reports a mistake or counts a cost. Returns whether the expression compiled.
    fn expression(&mut self, entry: &Value, path: &Path, field: &str, checked: Result<u64, String>) -> bool {
        let path = path.field(field);
        let cost = match checked {
            Ok(cost) => cost,
            Err(problem) => {
                self.errors.add(FieldError { value: Some(shown(entry)), ..FieldError::invalid(path, "", problem) });
                return false;
            }
        };
        if cost > limits::ESTIMATED_RULE_COST {
            self.errors.add(over_budget(&path, &format!("estimated {field} cost"), cost, limits::ESTIMATED_RULE_COST));
        }
        self.total = self.total.saturating_add(cost);
        if cost >= limits::ESTIMATED_SCHEMA_COST / 100 {
            self.costliest.push((cost, path.to_string()));
            self.costliest.sort_by_key(|(cost, _)| std::cmp::Reverse(*cost));
            self.costliest.truncate(4);
        }
        true
    }
}

/// A rule as Kubernetes prints it: in the field names and order of its internal type.
fn shown(entry: &Value) -> String {
    let text = |field: &str| {
        let text = entry[field].text();
        json!(text[..text.floor_char_boundary(4096)]).to_string()
    };
    let shown = format!(
        r#"{{"Rule":{},"Message":{},"MessageExpression":{},"Reason":{},"FieldPath":{},"OptionalOldSelf":{}}}"#,
        text("rule"),
        text("message"),
        text("messageExpression"),
        entry["reason"],
        text("fieldPath"),
        json!(entry["optionalOldSelf"].as_bool()),
    );
    shown.replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026")
}

fn over_budget(path: &Path, what: &str, cost: u64, limit: u64) -> FieldError {
    let factor = match cost as f64 / limit as f64 {
        factor if factor > 100.0 => "more than 100".into(),
        factor if factor < 1.5 => format!("{factor:.6}"),
        factor => format!("{factor:.1}"),
    };
    let advice = "try simplifying the rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, \
                  and strings are declared";
    FieldError::forbidden(path, format_args!("{what} exceeds budget by factor of {factor}x ({advice})"))
}

/// All that can be said of a rule without reading its expressions.
fn form(entry: &Value, schema: &Schema, path: &Path, errors: &mut Errors) {
    let text = |field: &str| entry[field].text();
    let is_blank = |field: &str| !text(field).is_empty() && text(field).trim().is_empty();
    let has_breaks = |text: &str| text.contains(['\n', '\r']);
    let invalid = |field: &str, detail: &str| FieldError::invalid(path.field(field), text(field), detail);
    if text("rule").trim().is_empty() {
        errors.add(FieldError::required(path.field("rule"), "rule is not specified"));
    } else if is_blank("message") {
        errors.add(invalid("message", "must be non-empty if specified"));
    } else if has_breaks(text("message").trim()) {
        errors.add(invalid("message", "must not contain line breaks"));
    } else if has_breaks(text("rule").trim()) && text("message").is_empty() {
        errors
            .add(FieldError::required(path.field("message"), "message must be specified if rule contains line breaks"));
    }
    if is_blank("messageExpression") {
        errors.add(FieldError::required(
            path.field("messageExpression"),
            "messageExpression must be non-empty if specified",
        ));
    }
    if !entry["reason"].is_null() && !REASONS.contains(&text("reason")) {
        errors.add(FieldError::not_supported(path.field("reason"), text("reason"), &REASONS));
    }
    if is_blank("fieldPath") {
        errors.add(invalid("fieldPath", "must be non-empty if specified"));
    }
    if has_breaks(text("fieldPath")) {
        errors.add(invalid("fieldPath", "must not contain line breaks"));
    }
    if resolve_field_path(text("fieldPath"), schema, &Path::EMPTY).is_none() {
        errors.add(invalid("fieldPath", "must be a valid path"));
    }
}
