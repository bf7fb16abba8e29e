//! A cursor for validation: a value, the way to it, and where complaints about it go.

use std::cell::RefCell;
use std::fmt::Display;
use std::ops::Deref;

use serde_json::Value;
use warren_meta::{FieldError, FieldErrorKind, Object, wording};

use crate::Subresource;
use crate::path::Path;

/// Further errors and warnings are dropped, so that an answer stays small whatever was sent.
const MAX_FINDINGS: usize = 200;
/// A longer path or message is cut.
const MAX_TEXT_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Findings {
    pub errors: RefCell<Vec<FieldError>>,
    pub warnings: RefCell<Vec<String>>,
}

impl Findings {
    pub fn at<'a>(&'a self, value: &'a Value) -> At<'a> {
        At { value, path: Path::ROOT, findings: self }
    }
}

/// What a kind's rules are asked to judge.
pub(crate) struct Change<'a> {
    pub new: At<'a>,
    pub old: Option<&'a Value>,
    pub subresource: Option<Subresource>,
}

#[derive(Clone, Copy)]
pub(crate) struct At<'a> {
    pub value: &'a Value,
    pub path: Path<'a>,
    findings: &'a Findings,
}

impl Deref for At<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.value
    }
}

impl<'a> At<'a> {
    pub fn at(&'a self, name: &'a str) -> Self {
        self.named(name, &self.value[name])
    }

    /// For the fields that Kubernetes reports under another name than they have.
    pub fn named(&'a self, name: &'a str, value: &'a Value) -> Self {
        Self { value, path: self.path.field(name), findings: self.findings }
    }

    pub fn key(&'a self, key: &'a str) -> Self {
        Self { value: &self.value[key], path: self.path.key(key), findings: self.findings }
    }

    /// Another value at the same path.
    pub fn holding(&self, value: &'a Value) -> Self {
        Self { value, ..*self }
    }

    pub fn each(&'a self) -> impl Iterator<Item = Self> {
        let items = self.value.items().iter().enumerate();
        items.map(|(index, value)| Self { value, path: self.path.index(index), findings: self.findings })
    }

    pub fn entries(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        self.value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }

    pub fn str(&self) -> &'a str {
        self.value.text()
    }

    /// Absent, or an empty string, list or map.
    pub fn is_blank(&self) -> bool {
        match self.value {
            Value::Null => true,
            Value::String(text) => text.is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(entries) => entries.is_empty(),
            _ => false,
        }
    }

    pub fn errors(&self) -> std::cell::Ref<'_, Vec<FieldError>> {
        self.findings.errors.borrow()
    }

    fn record(&self, error: impl FnOnce() -> FieldError) {
        let mut errors = self.findings.errors.borrow_mut();
        if errors.len() < MAX_FINDINGS {
            let error = error();
            errors.push(FieldError { path: clip(error.path), detail: clip(error.detail), ..error });
        }
    }

    pub fn report(&self, errors: impl IntoIterator<Item = FieldError>) {
        errors.into_iter().for_each(|error| self.record(|| error));
    }

    pub fn warn(&self, warning: impl Display) {
        let mut warnings = self.findings.warnings.borrow_mut();
        if warnings.len() < MAX_FINDINGS {
            warnings.push(clip(warning.to_string()));
        }
    }

    pub fn required(&self, detail: impl Display) {
        self.record(|| FieldError::required(self.path, detail));
    }

    /// Complains if the field is blank, and says whether it is there.
    pub fn require(&self) -> bool {
        if self.is_blank() {
            self.required("");
        }
        !self.is_blank()
    }

    pub fn forbidden(&self, detail: impl Display) {
        self.record(|| FieldError::forbidden(self.path, detail));
    }

    /// An absent field is shown as an empty string.
    pub fn invalid(&self, detail: impl Display) {
        self.record(|| FieldError::invalid(self.path, self.shown(), detail));
    }

    pub fn invalid_as(&self, shown: impl Into<Value>, detail: impl Display) {
        self.record(|| FieldError::invalid(self.path, shown, detail));
    }

    /// Shows a struct, or a list of them, with the given fields in the given order. A name in upper case stands
    /// for a field of Kubernetes' internal types, which is shown even when empty.
    pub fn invalid_struct(&self, fields: &[&str], detail: impl Display) {
        self.record(|| {
            let mut error = FieldError::invalid(self.path, self.shown(), detail);
            // One that was cut short stays so.
            if error.value.as_ref().is_some_and(|shown| !shown.ends_with("...")) {
                error.value = Some(in_order(self.value, fields));
            }
            error
        });
    }

    /// One error for each problem that `rule` finds in the text.
    pub fn satisfies(&self, rule: impl FnOnce(&str) -> Vec<String>) {
        rule(self.str()).into_iter().for_each(|problem| self.invalid(problem));
    }

    /// One error for all of them. Says whether there was none.
    pub fn satisfies_all(&self, rule: fn(&str) -> Vec<String>) -> bool {
        let problems = rule(self.str());
        if !problems.is_empty() {
            self.invalid(problems.join(","));
        }
        problems.is_empty()
    }

    /// Like [`At::satisfies`], for a text that has no path of its own, such as a map's key.
    pub fn text_satisfies(&self, text: &str, rule: impl FnOnce(&str) -> Vec<String>) {
        rule(text).into_iter().for_each(|problem| self.invalid_as(text, problem));
    }

    pub fn one_of(&self, supported: &[&str]) -> bool {
        let known = supported.contains(&self.str());
        if !known {
            self.record(|| FieldError::not_supported(self.path, self.shown(), supported));
        }
        known
    }

    pub fn duplicate(&self) {
        self.record(|| FieldError::duplicate(self.path, self.shown()));
    }

    /// The value names something that the object does not have.
    pub fn not_found(&self, detail: impl Display) {
        self.record(|| FieldError::new(FieldErrorKind::NotFound, self.path, Some(self.shown()), detail));
    }

    pub fn too_long(&self, max: usize) {
        self.record(|| FieldError::too_long(self.path, max as u64));
    }

    pub fn too_many(&self, count: usize, max: usize) {
        self.record(|| FieldError::too_many(self.path, count, max as u64));
    }

    /// Whether the list is short enough.
    pub fn at_most(&self, max: usize) -> bool {
        if self.items().len() > max {
            self.too_many(self.items().len(), max);
        }
        self.items().len() <= max
    }

    pub fn unchanged(&self, old: &Value) {
        if self.value != old {
            self.invalid("field is immutable");
        }
    }

    pub fn not_negative(&self) {
        if self.as_i64().is_some_and(|number| number < 0) {
            self.invalid("must be greater than or equal to 0");
        }
    }

    fn shown(&self) -> Value {
        if self.is_null() { "".into() } else { abridged(self.value, &mut MAX_TEXT_BYTES.clone()) }
    }
}

pub(crate) fn clip(text: String) -> String {
    wording::clip(text, MAX_TEXT_BYTES)
}

/// The start of a value, more than any message shows. Many errors may quote the same huge list.
fn abridged(value: &Value, room: &mut usize) -> Value {
    *room = room.saturating_sub(1);
    match value {
        Value::String(text) => {
            let kept = &text[..text.ceil_char_boundary(*room)];
            *room = room.saturating_sub(kept.len());
            kept.into()
        }
        Value::Array(items) => items.iter().map_while(|item| (*room > 0).then(|| abridged(item, room))).collect(),
        Value::Object(entries) => entries
            .iter()
            .map_while(|(key, entry)| (*room > 0).then(|| (clip(key.clone()), abridged(entry, room))))
            .collect(),
        _ => value.clone(),
    }
}

fn in_order(value: &Value, fields: &[&str]) -> String {
    let field = |name: &&str| {
        let found = value.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        match found {
            Some((_, value)) => Some(format!("\"{name}\":{value}")),
            None => name.starts_with(char::is_uppercase).then(|| format!("\"{name}\":\"\"")),
        }
    };
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| in_order(item, fields)).collect::<Vec<_>>().join(","))
        }
        Value::Object(_) => format!("{{{}}}", fields.iter().filter_map(field).collect::<Vec<_>>().join(",")),
        other => other.to_string(),
    }
}
