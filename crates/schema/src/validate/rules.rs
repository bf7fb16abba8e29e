//! Runs a schema's CEL rules over an object.

use serde_json::Value;
use warren_meta::go::quote;
use warren_meta::{FieldError, FieldErrorKind, Object};

use super::Run;
use crate::cel::rule::{Failure, Machine, OUT_OF_BUDGET, OVER_CALL_LIMIT, Rule, RuleChecker, Subject};
use crate::correlate::{OldItems, unchanged};
use crate::fuel::{OutOfFuel, UNIT};
use crate::path::Path;
use crate::{Schema, limits};

enum Stop {
    /// The caller's allowance, or the fuel for the walk itself.
    OutOfFuel,
    /// A cost limit, which has been reported.
    Reported,
}

impl From<OutOfFuel> for Stop {
    fn from(_: OutOfFuel) -> Self {
        Self::OutOfFuel
    }
}

impl Run {
    /// Rules assume that types, lengths and required fields are right, so they wait until those are.
    pub(super) fn rules_unless_blocked(&mut self, subject: Subject, earlier: &[FieldError]) -> Result<(), OutOfFuel> {
        use FieldErrorKind::{NotSupported, Required, TooLong, TooMany, TypeInvalid};
        let blocks =
            |error: &FieldError| matches!(error.kind, NotSupported | Required | TooLong | TooMany | TypeInvalid);
        if subject.schema.holds.rules && earlier.iter().chain(&self.report.errors).any(blocks) {
            let detail = "some validation rules were not checked because the object was invalid; \
                          correct the existing errors to complete validation";
            return self.fail(|| FieldError::invalid(Path::EMPTY, Value::Null, detail));
        }
        self.rules(subject, &Path::EMPTY, false)
    }

    /// A default is tried before its schema's rules have been checked, and is never ratcheted.
    pub(crate) fn rules(&mut self, subject: Subject, path: &Path, is_default: bool) -> Result<(), OutOfFuel> {
        let mut rules = Rules { machine: Machine::new(self.rule_budget), run: self, is_default, compared: None };
        let result = rules.node(subject, None, path);
        self.rule_budget = rules.machine.budget;
        if matches!(result, Err(Stop::OutOfFuel)) { Err(OutOfFuel) } else { Ok(()) }
    }
}

struct Rules<'a, 'r> {
    run: &'r mut Run,
    machine: Machine<'a>,
    is_default: bool,
    /// The last value compared with its old one, and whether it was unchanged. Many items share one list's answer.
    compared: Option<(&'a Value, bool)>,
}

impl<'a> Rules<'a, '_> {
    /// `above` is the nearest enclosing value that has an old one. If that is unchanged, so is this.
    fn node(&mut self, subject: Subject<'a>, above: Option<Subject<'a>>, path: &Path) -> Result<(), Stop> {
        let Subject { schema, new, old } = subject;
        if !schema.holds.rules || new.is_null() || self.run.report.errors.len() >= limits::ERRORS {
            return Ok(());
        }
        self.run.fuel.burn(UNIT)?;
        let above = if old.is_some() { Some(subject) } else { above };
        for rule in schema.rules() {
            self.rule(rule, Subject { old: old.filter(|old| !old.is_null()), ..subject }, above, path)?;
        }
        match (new, schema.items()) {
            (Value::Object(fields), _) => fields.iter().try_for_each(|(name, new)| {
                let Some((schema, child)) = schema.field_at(name, path) else { return Ok(()) };
                self.node(Subject { schema, new, old: old.and_then(|old| old.get(name)) }, above, &child)
            }),
            (Value::Array(items), Some(child)) if child.holds.rules => {
                let old_items = OldItems::new(schema, old.map_or(&[], Object::items), &mut self.run.fuel)?;
                items.iter().enumerate().try_for_each(|(at, new)| {
                    let old = old_items.get(new, &mut self.run.fuel)?;
                    self.node(Subject { schema: child, new, old }, above, &path.index(at))
                })
            }
            _ => Ok(()),
        }
    }

    fn rule(
        &mut self,
        rule: &'a Rule,
        subject: Subject<'a>,
        above: Option<Subject<'a>>,
        path: &Path,
    ) -> Result<(), Stop> {
        self.run.fuel.burn(2)?;
        if self.is_default {
            self.run.fuel.burn(UNIT * (rule.source_len() + subject.schema.properties.len()))?;
            let checker = RuleChecker::of_borrowed(subject.schema);
            if let Some(Err(problem)) = checker.map(|checker| checker.condition(rule)) {
                return Ok(self.run.fail(|| broken(subject.schema, path, format!("rule compile error: {problem}")))?);
            }
        }
        if rule.is_transition() && subject.old.is_none() && !rule.optional_old_self {
            return Ok(());
        }
        match rule.holds(subject, &mut self.machine) {
            Ok(true) => Ok(()),
            Ok(false) => self.violated(rule, subject, above, path),
            Err(Failure::Error(error)) => {
                let words = if error.starts_with("no such overload") {
                    format!(
                        "'{error}': call arguments did not match a supported operator, function or macro signature for"
                    )
                } else {
                    format!("{error} evaluating")
                };
                Ok(self.run.fail(|| broken(subject.schema, path, format!("{words} rule: {}", rule.label())))?)
            }
            Err(Failure::Budget) => self.stop(subject.schema, path, OUT_OF_BUDGET.into()),
            Err(Failure::CallLimit) => {
                self.stop(subject.schema, path, format!("'{OVER_CALL_LIMIT}': {NO_FURTHER} rule: {}", rule.label()))
            }
        }
    }

    fn stop(&mut self, schema: &Schema, path: &Path, detail: String) -> Result<(), Stop> {
        if self.run.is_trial {
            return Err(Stop::OutOfFuel);
        }
        self.run.fail(|| broken(schema, path, detail))?;
        Err(Stop::Reported)
    }

    fn violated(
        &mut self,
        rule: &'a Rule,
        subject: Subject<'a>,
        above: Option<Subject<'a>>,
        path: &Path,
    ) -> Result<(), Stop> {
        let path = if rule.field_path.is_empty() { *path } else { path.field(&rule.field_path) };
        let detail = match (rule.computed_message(subject, &mut self.machine), &rule.message_program) {
            (Ok(Some(message)), _) => message,
            (Ok(None), _) if rule.message.is_empty() => format!("failed rule: {}", rule.label()),
            (Ok(None), _) => rule.label().into(),
            (Err(Failure::CallLimit), Some(Ok(program))) => {
                let detail = format!("{NO_FURTHER} messageExpression: {}", quote(&program.source));
                return self.stop(subject.schema, &path, detail);
            }
            (Err(_), _) => {
                return self.stop(
                    subject.schema,
                    &path,
                    OUT_OF_BUDGET.replacen("validation", "messageExpression evaluation", 1),
                );
            }
        };
        self.run.fuel.burn(detail.len())?;
        let shows_value = matches!(rule.reason, FieldErrorKind::Invalid | FieldErrorKind::Duplicate);
        let detail = if rule.reason == FieldErrorKind::Duplicate { "" } else { &detail };
        let error = || FieldError::new(rule.reason, path, shows_value.then(|| subject.schema.ty.name().into()), detail);
        if rule.is_transition() || !self.is_unchanged(above)? {
            self.run.fail(error)?;
        } else if self.run.report.warnings.len() < limits::ERRORS {
            let mut warning = error().to_string();
            warning.truncate(warning.floor_char_boundary(limits::MESSAGE_BYTES));
            self.run.report.warnings.push(warning);
        }
        Ok(())
    }

    fn is_unchanged(&mut self, subject: Option<Subject<'a>>) -> Result<bool, OutOfFuel> {
        let Some(Subject { schema, new, old: Some(old) }) = subject.filter(|_| !self.is_default) else {
            return Ok(false);
        };
        let answer = match self.compared {
            Some((compared, answer)) if std::ptr::eq(compared, new) => answer,
            _ => unchanged(schema, new, old, &mut self.run.fuel)?,
        };
        self.compared = Some((new, answer));
        Ok(answer)
    }
}

const NO_FURTHER: &str = "no further validation rules will be run due to call cost exceeds limit for";

/// A rule that could not run.
fn broken(schema: &Schema, path: &Path, detail: String) -> FieldError {
    FieldError::invalid(path, schema.ty.name(), detail)
}
