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

impl Replacement {
    pub fn compile(source: &syncagent::Replacement, field: &str) -> Result<Self> {
        let pattern = given(&source.pattern).map(Regex::new).transpose().with_context(|| format!("{field}.pattern"))?;
        Ok(Self { pattern, replacement: source.replacement.clone().unwrap_or_default() })
    }

    pub fn apply(&self, text: &str) -> String {
        match &self.pattern {
            Some(pattern) => pattern.replace_all(text, &self.replacement).into_owned(),
            None => self.replacement.clone(),
        }
    }
}
