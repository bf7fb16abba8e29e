//! One entry of `x-kubernetes-validations`.

use std::sync::Arc;

use serde_json::Value;
use warren_meta::{FieldErrorKind, Object};

use super::ast::Program;
use super::checker::{Declarations, check};
use super::eval::Scope;
pub(crate) use super::eval::{Failure, Machine};
use super::types::{REQUEST_BYTES, Ty};
use super::value::{Fault, Val};
use super::{INSTANTIATION_FAILED, Programs, constants};
use crate::Schema;
use crate::path::Path;

pub(crate) const OUT_OF_BUDGET: &str =
    "validation failed due to running out of cost budget, no further validation rules will be run";
pub(crate) const OVER_CALL_LIMIT: &str = "operation cancelled: actual cost limit exceeded";
const MAX_MESSAGE_BYTES: usize = 5 << 10;

type Parsed = Result<Arc<Program>, String>;

#[derive(Debug)]
pub(crate) struct Rule {
    pub program: Parsed,
    pub message_program: Option<Parsed>,
    pub message: Box<str>,
    pub reason: FieldErrorKind,
    /// Below the rule's own node. Empty for the node itself.
    pub field_path: Box<str>,
    pub optional_old_self: bool,
}

/// The values that a rule runs on.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub schema: &'a Schema,
    pub new: &'a Value,
    pub old: Option<&'a Value>,
}

impl Rule {
    pub fn new(source: &Value, node: &Schema, programs: &mut Programs) -> Self {
        Self {
            program: programs.get(source["rule"].text()),
            message_program: Some(source["messageExpression"].text())
                .filter(|text| !text.is_empty())
                .map(|text| programs.get(text)),
            message: source["message"].text().trim().into(),
            reason: match source["reason"].text() {
                "FieldValueForbidden" => FieldErrorKind::Forbidden,
                "FieldValueRequired" => FieldErrorKind::Required,
                "FieldValueDuplicate" => FieldErrorKind::Duplicate,
                _ => FieldErrorKind::Invalid,
            },
            field_path: resolve_field_path(source["fieldPath"].text(), node, &Path::EMPTY).unwrap_or_default().into(),
            optional_old_self: source["optionalOldSelf"] == true,
        }
    }

    pub fn is_transition(&self) -> bool {
        self.program.as_ref().is_ok_and(|program| program.uses_old_self)
    }

    pub fn source_len(&self) -> usize {
        self.program.as_ref().map_or(0, |program| program.source.len())
    }

    /// How errors refer to it.
    pub fn label(&self) -> &str {
        self.program
            .as_ref()
            .ok()
            .filter(|_| self.message.is_empty())
            .map_or(&self.message, |program| program.source.trim())
    }

    pub fn holds<'a>(&'a self, subject: Subject<'a>, machine: &mut Machine<'a>) -> Result<bool, Failure> {
        let program = self.program.as_ref().map_err(|problem| Failure::Error(problem.clone()))?;
        machine.metered(|machine| Ok(matches!(self.run(program, subject, machine)?, Val::Bool(true))))
    }

    /// `None` if there is no message expression, or it gives nothing usable.
    pub fn computed_message<'a>(
        &'a self,
        subject: Subject<'a>,
        machine: &mut Machine<'a>,
    ) -> Result<Option<String>, Failure> {
        let Some(Ok(program)) = &self.message_program else { return Ok(None) };
        machine.metered(|machine| match self.run(program, subject, machine) {
            Ok(Val::String(text)) => Ok(usable_message(&text).map(String::from)),
            Err(Fault::OutOfFuel) => Err(Fault::OutOfFuel),
            _ => Ok(None),
        })
    }

    fn run<'a>(&self, program: &'a Program, subject: Subject<'a>, machine: &mut Machine<'a>) -> Result<Val<'a>, Fault> {
        machine.forget_values();
        let mut read = |value| Val::from_json(value, Some(subject.schema), &mut machine.context.fuel);
        let (new, mut old) = (read(subject.new)?, subject.old.filter(|_| program.uses_old_self).map(read).transpose()?);
        if self.optional_old_self {
            old = Some(Val::optional(old)?);
        }
        let bound = 1 + usize::from(old.is_some());
        let globals = [("self", new), ("oldSelf", old.unwrap_or_default())];
        machine.program(program, &Scope { globals: &globals[..bound], variables: &[] })
    }
}

/// The result of a `messageExpression`, unless it is blank, too long or of several lines.
pub fn usable_message(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| (1..=MAX_MESSAGE_BYTES).contains(&text.len()) && !text.contains('\n'))
}

/// Checks the rules of one node.
pub(crate) struct RuleChecker(Ty);

impl RuleChecker {
    /// `None` if rules cannot see the node's values.
    pub fn new(node: &Arc<Schema>, is_resource: bool) -> Option<Self> {
        Ty::of(node, is_resource).map(Self)
    }

    /// Copies only what types are made from. The node's default and its lists of names can be megabytes.
    pub fn of_borrowed(node: &Schema) -> Option<Self> {
        let outline = Schema {
            ty: node.ty,
            format: node.format.clone(),
            int_or_string: node.int_or_string,
            checks: node.checks.clone(),
            properties: node.properties.clone(),
            additional: node.additional.clone(),
            items: node.items.clone(),
            ..Schema::default()
        };
        Self::new(&Arc::new(outline), node.embedded)
    }

    /// How many values of a node fit in a request.
    pub fn most_values(node: &Schema) -> u64 {
        REQUEST_BYTES / (u64::from(node.min_size) + 1)
    }

    /// The estimated cost of one run, or what is wrong.
    pub fn condition(&self, rule: &Rule) -> Result<u64, String> {
        match self.check(rule, &rule.program).map_err(|problem| format!("compilation failed: {problem}"))? {
            (Ty::Plain("bool") | Ty::Free, cost) => {
                constants::check(rule.program.as_ref()?)
                    .map_err(|problem| format!("{INSTANTIATION_FAILED}: {problem}"))?;
                Ok(cost)
            }
            _ => Err("cel expression must evaluate to a bool".into()),
        }
    }

    pub fn message(&self, rule: &Rule) -> Result<u64, String> {
        let Some(program) = &rule.message_program else { return Ok(0) };
        match self.check(rule, program).map_err(|problem| format!("messageExpression compilation failed: {problem}"))? {
            (Ty::String(_) | Ty::Free, cost) => {
                let failed = |problem| format!("messageExpression instantiation failed: {problem}");
                constants::check(program.as_ref()?).map_err(failed)?;
                Ok(cost)
            }
            _ => Err("messageExpression must evaluate to a string".into()),
        }
    }

    fn check(&self, rule: &Rule, program: &Parsed) -> Result<(Ty, u64), String> {
        let old = if rule.optional_old_self { Ty::Optional(self.0.clone().into()) } else { self.0.clone() };
        let globals = vec![("self".into(), self.0.clone()), ("oldSelf".into(), old)];
        let checked = check(program.as_ref()?, &Declarations { globals, ..Declarations::default() })?;
        Ok((checked.ty, checked.cost))
    }
}

/// Follows a `fieldPath` such as `.a['b.c']` through the schema, and writes it as errors write paths.
pub(crate) fn resolve_field_path(text: &str, node: &Schema, path: &Path) -> Option<String> {
    let (name, rest) = if let Some(text) = text.strip_prefix('.') {
        let (name, rest) = crate::text::span(text, |next| !".[]".contains(next));
        (Some(name.to_string()).filter(|name| !name.is_empty())?, rest)
    } else if text.is_empty() {
        return Some(format!("{path:#}"));
    } else {
        let (mut name, mut chars) = (String::new(), text.strip_prefix("['")?.chars());
        loop {
            match chars.next()? {
                '\'' => break (name, chars.as_str().strip_prefix(']')?),
                '\\' => name.push(char::from(b"\x07\x08\x0c\n\r\t\x0b'\\"[r"abfnrtv'\".find(chars.next()?)?])),
                plain => name.push(plain),
            }
        }
    };
    let (child, path) = node.field_at(&name, path)?;
    resolve_field_path(rest, child, &path)
}
