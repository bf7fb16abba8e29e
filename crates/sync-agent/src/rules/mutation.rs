//! Changes to an object on its way to the other side.

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;
use warren_apis::kcp::syncagent;
use warren_schema::cel::{Activation, Env, Expression, Returns};
use warren_schema::limits::CALL_COST;

use super::path::{Path, as_text};
use super::replacement::Replacement;
use super::template::Template;

pub(crate) struct Mutations {
    spec: Vec<Mutation>,
    status: Vec<Mutation>,
}

struct Mutation {
    field: String,
    path: Path,
    action: Action,
}

enum Action {
    Delete,
    Regex(Replacement),
    Template(Template),
    Cel(Expression),
}

impl Mutations {
    pub fn compile(source: Option<&syncagent::Mutations>, field: &str) -> Result<Self> {
        let source = source.cloned().unwrap_or_default();
        let all = |list: Option<Vec<syncagent::Mutation>>, part: &str| -> Result<Vec<Mutation>> {
            let numbered = list.into_iter().flatten().enumerate();
            numbered.map(|(place, one)| Mutation::compile(one, format!("{field}.{part}[{place}]"))).collect()
        };
        Ok(Self { spec: all(source.spec, "spec")?, status: all(source.status, "status")? })
    }

    /// `other` is the object's counterpart on the other side.
    pub fn of_spec(&self, object: &Value, other: &Value) -> Result<Value> {
        apply_all(&self.spec, object, other)
    }

    /// Only the status of the result.
    pub fn of_status(&self, object: &Value, other: &Value) -> Result<Value> {
        Ok(apply_all(&self.status, object, other)?["status"].clone())
    }
}

fn apply_all(mutations: &[Mutation], object: &Value, other: &Value) -> Result<Value> {
    let mut object = object.clone();
    for mutation in mutations {
        mutation.apply(&mut object, other).with_context(|| mutation.field.clone())?;
    }
    Ok(object)
}

impl Mutation {
    fn compile(source: syncagent::Mutation, field: String) -> Result<Self> {
        let (way, path, action) = match (source.delete, source.regex, source.template, source.cel) {
            (Some(delete), None, None, None) => ("delete", delete.path, Action::Delete),
            (None, Some(regex), None, None) => {
                ("regex", regex.path, Action::Regex(Replacement::compile(&regex.regex, &format!("{field}.regex"))?))
            }
            (None, None, Some(source), None) => {
                let template = Template::for_mutation(&source.template);
                ("template", source.path, Action::Template(template.context(format!("{field}.template.template"))?))
            }
            (None, None, None, Some(cel)) => {
                let compiled = Env::new(&["value", "self", "other"]).compile(&cel.expression, Returns::Any);
                (
                    "cel",
                    cel.path,
                    Action::Cel(compiled.map_err(|problem| anyhow!("{field}.cel.expression: {problem}"))?),
                )
            }
            _ => bail!("{field}: give exactly one of delete, regex, template and cel"),
        };
        Ok(Self { path: Path::for_writing(&path).context(format!("{field}.{way}.path"))?, action, field })
    }

    fn apply(&self, object: &mut Value, other: &Value) -> Result<()> {
        let old = || self.path.get(object);
        let new = match &self.action {
            Action::Delete => None,
            Action::Regex(replacement) => {
                return self.path.rewrite(object, &|old| replacement.apply(&as_text(old)).into());
            }
            Action::Template(template) => Some(template.render_mutation(old().as_ref(), object, other)?.into()),
            Action::Cel(expression) => Some(evaluate(expression, &old().unwrap_or_default(), object, other)?),
        };
        self.path.write(object, new.as_ref())
    }
}

fn evaluate(expression: &Expression, value: &Value, object: &Value, other: &Value) -> Result<Value> {
    let with = |value: &Value| {
        Activation::new(CALL_COST).bind("value", value).bind("self", object).bind("other", other).evaluate(expression)
    };
    // To api-syncagent every number in `value` is a double, so expressions that were written for it say `value * 2.0`.
    let result =
        with(value).or_else(|error| value.as_f64().and_then(|double| with(&double.into()).ok()).ok_or(error))?;
    Ok(match result.as_f64() {
        Some(double) if result.is_f64() && double as i64 as f64 == double => (double as i64).into(),
        _ => result,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pattern_rewrites_each_item_of_lists_by_itself() {
        let source = json!({"spec": [{"regex": {"path": "a.#.b.#.image", "pattern": "^", "replacement": "mirror/"}}]});
        let mutations = Mutations::compile(Some(&serde_json::from_value(source).unwrap()), "m").unwrap();
        let object = |one: &str, two: &str| json!({"a": [{"b": [{"image": one}, {"image": two}]}]});
        assert_eq!(mutations.of_spec(&object("x", "y"), &Value::Null).unwrap(), object("mirror/x", "mirror/y"));
    }

    #[test]
    fn each_kind_applies_in_order() {
        let source = r#"
          spec:
            - delete: {path: spec.secret}
            - regex: {path: spec.image, pattern: "^(.*):old$", replacement: "mirror/$1:new"}
            - regex: {path: spec.tier, replacement: gold}
            - template: {path: spec.note, template: " {{ .Value }}{{ .Value.String | upper }}-{{ .LocalObject.spec.tier }}-{{ .RemoteObject.kind }} "}
            - cel: {path: spec.size, expression: "value + 1"}
            - cel: {path: spec.size, expression: "value * 2.0"}
            - cel: {path: spec.both, expression: "[self.spec.size, other.kind]"}
        "#;
        let source = warren_meta::yaml::parse_as(source.as_bytes()).unwrap();
        let mutations = Mutations::compile(Some(&source), "m").unwrap();
        let object = json!({"spec": {"secret": 1, "image": "db:old", "note": "hi", "size": 2}});
        let spec =
            json!({"image": "mirror/db:new", "tier": "gold", "note": "hiHI-gold-K", "size": 6, "both": [6, "K"]});
        assert_eq!(mutations.of_spec(&object, &json!({"kind": "K"})).unwrap(), json!({"spec": spec}));
        let error = mutations.of_spec(&json!({"spec": {"size": "big"}}), &json!({})).unwrap_err();
        assert_eq!(error.to_string(), "m.spec[4]");
    }
}
