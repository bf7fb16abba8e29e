//! Cases as their files give them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub type Variables = BTreeMap<String, Value>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub variables: Variables,
    pub setup: Vec<Value>,
    pub cases: BTreeMap<String, Vec<Value>>,
}

impl File {
    pub fn read(path: &Path) -> Result<Self> {
        warren_meta::yaml::parse_as(&fs::read(path)?).with_context(|| path.display().to_string())
    }
}

pub struct Case {
    pub name: String,
    pub variables: Variables,
    pub steps: Vec<Value>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub verb: String,
    pub path: String,
    pub body: Value,
    #[serde(rename = "as")]
    pub user: Option<String>,
    #[serde(rename = "type")]
    pub content_type: Option<String>,
    pub accept: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub version: Map<String, Value>,
    pub crd: Map<String, Value>,
    pub until: Value,
    pub code: Option<u16>,
    pub pick: String,
    pub quiet: bool,
    pub unmasked: bool,
    pub timeless: bool,
    pub differs: Option<String>,
    pub says: Option<String>,
    #[serde(rename = "in")]
    pub differs_in: Vec<String>,
}

impl Step {
    /// `earlier` has the bodies of the answers so far.
    pub fn parse(written: &Value, variables: &Variables, earlier: &[Value]) -> Result<Self> {
        let mut fields = match expand(written, variables, earlier) {
            Value::String(line) => Map::from_iter([(line, Value::Null)]),
            Value::Object(fields) => fields,
            other => bail!("{other} is no step"),
        };
        let line =
            fields.keys().find(|key| key.starts_with(char::is_uppercase)).context("a step needs a verb")?.clone();
        let (verb, path) = line.split_once(' ').unwrap_or((&line, ""));
        let body = fields.remove(&line);
        let path = json!(path.replace(' ', "%20"));
        fields.extend([("verb".into(), json!(verb)), ("path".into(), path), ("body".into(), json!(body))]);
        Ok(serde_json::from_value(fields.into())?)
    }

    /// Whether it waits for a state, and changes none.
    pub fn only_waits(&self) -> bool {
        !self.until.is_null() && (self.verb == "GET" || self.path.contains("dryRun=All"))
    }
}

/// Unknown names stay, since patches have directives such as `$patch`.
pub fn expand(value: &Value, variables: &Variables, earlier: &[Value]) -> Value {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$(?:([0-9]+)((?:\.\w+)*)|([a-zA-Z]+)|\(([^*]+)\*([0-9]+)\))").unwrap());
    let again = |value: &Value| expand(value, variables, earlier);
    let look_up = |found: &Captures<'_>| {
        if let Some(name) = found.get(3) {
            variables.get(name.as_str()).map(again)
        } else if let Some(text) = found.get(4) {
            Some(text.as_str().repeat(found[5].parse().ok()?).into())
        } else {
            let answer = earlier.get(found[1].parse::<usize>().ok()?.checked_sub(1)?)?;
            answer.pointer(&found[2].replace('.', "/")).cloned()
        }
    };
    let in_text = |text: &str| {
        let replace = |found: &Captures<'_>| match look_up(found) {
            Some(Value::String(text)) => text,
            Some(other) => other.to_string(),
            None => found[0].to_owned(),
        };
        NAME.replace_all(text, replace).into_owned()
    };
    match value {
        Value::String(text) if text.contains('$') => {
            let whole = NAME.captures(text).filter(|found| found[0] == **text);
            whole.and_then(|found| look_up(&found)).unwrap_or_else(|| in_text(text).into())
        }
        Value::Array(items) => items.iter().map(again).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (in_text(key), again(value))).collect(),
        other => other.clone(),
    }
}
