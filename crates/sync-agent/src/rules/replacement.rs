//! Rewriting a string by a regular expression.

use anyhow::{Context, Result};
use regex::Regex;
use warren_apis::kcp::syncagent;

use super::given;

pub(crate) struct Replacement {
    /// With none, the whole string is replaced.
    pattern: Option<Regex>,
    replacement: String,
}

/// Compiles a pattern of Go's, in which `\d` and `\w` are ASCII and a stray `{` is a literal.
pub(super) fn go_regex(source: &str) -> Result<Regex> {
    Ok(Regex::new(&warren_schema::translate_pattern(source).map_err(anyhow::Error::msg)?)?)
}

impl Replacement {
    pub fn compile(source: &syncagent::Replacement, field: &str) -> Result<Self> {
        let pattern = given(&source.pattern).map(go_regex).transpose().with_context(|| format!("{field}.pattern"))?;
        Ok(Self { pattern, replacement: source.replacement.clone().unwrap_or_default() })
    }

    pub fn apply(&self, text: &str) -> String {
        match &self.pattern {
            Some(pattern) => pattern.replace_all(text, &self.replacement).into_owned(),
            None => self.replacement.clone(),
        }
    }
}
