//! Collects what is wrong with an object.

use std::collections::BTreeSet;
use std::fmt::Display;

use warren_apis::Quantity;
use warren_apis::kcp::common::LabelSelector;
use warren_meta::FieldError;

use crate::kinds::values::{QuantityText, ResourceList};

/// Further errors are dropped, so that an answer stays small whatever was sent.
const MAX_ERRORS: usize = 200;

#[derive(Default)]
pub(super) struct Errors(pub Vec<FieldError>);

impl Errors {
    pub fn push(&mut self, error: FieldError) {
        if self.0.len() < MAX_ERRORS {
            self.0.push(error);
        }
    }

    pub fn extend(&mut self, errors: Vec<FieldError>) {
        for error in errors {
            self.push(error);
        }
    }

    pub fn forbid(&mut self, path: impl Display, detail: impl Display) {
        self.push(FieldError::forbidden(path, detail));
    }

    /// `rule` is one of [`warren_meta::names`].
    pub fn check(&mut self, path: impl Display, text: &str, rule: fn(&str) -> Vec<String>) {
        for problem in rule(text) {
            self.push(FieldError::invalid(&path, text, problem));
        }
    }

    /// Refuses each item of the list at `path` whose `field` repeats that of an earlier one.
    pub fn unique<T: AsRef<str>>(&mut self, path: impl Display, field: &str, values: impl IntoIterator<Item = T>) {
        let mut seen = BTreeSet::new();
        for (index, value) in values.into_iter().enumerate() {
            if !seen.insert(value.as_ref().to_owned()) {
                self.push(FieldError::duplicate(format!("{path}[{index}].{field}"), value.as_ref()));
            }
        }
    }

    pub fn label_selector(&mut self, path: impl Display, selector: &Option<LabelSelector>) {
        if let Some(selector) = selector
            && let Err(status) = selector.compile()
        {
            self.push(FieldError::invalid(path, selector.to_text(), &status.message));
        }
    }

    pub fn amount(&mut self, path: impl Display, text: &QuantityText) -> Option<Quantity> {
        let why = match text.parse() {
            Ok(amount) if !amount.is_negative() => return Some(amount),
            Ok(_) => "must be greater than or equal to 0",
            Err(why) => why,
        };
        self.push(FieldError::invalid(path, warren_apis::typed::encode(text), why));
        None
    }

    pub fn amounts(&mut self, path: impl Display, list: &ResourceList) {
        for (name, text) in list {
            self.amount(format_args!("{path}[{name}]"), text);
        }
    }
}
