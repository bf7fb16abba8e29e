//! The names, or the namespaces, of related originals and of their copies.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};
use warren_apis::kcp::syncagent::{self, Side};
use warren_meta::{LabelSelector, Object};

use super::Workspace;
use super::path::{Path, as_text};
use super::replacement::Replacement;
use super::template::Template;

const SIDE_FIELDS: &[&str] = &["Side", "Object", "ClusterName", "ClusterPath"];
const LABEL_FIELDS: &[&str] = &["LocalObject", "RemoteObject", "ClusterName", "ClusterPath"];
const REWRITE_FIELDS: &[&str] =
    &["Value", "RelatedObject", "LocalObject", "RemoteObject", "ClusterName", "ClusterPath"];

/// The tenant's object and its copy, to which other objects are related.
pub(crate) struct Primaries<'a> {
    pub original: &'a Value,
    pub copy: &'a Value,
    pub workspace: &'a Workspace<'a>,
}

impl Primaries<'_> {
    pub fn on(&self, side: Side) -> &Value {
        if side == Side::Kcp { self.original } else { self.copy }
    }

    fn one(&self, side: Side) -> Value {
        self.workspace.with(json!({"Side": side, "Object": self.on(side)}))
    }

    fn both(&self) -> Value {
        self.workspace.with(json!({"LocalObject": self.copy, "RemoteObject": self.original}))
    }
}

pub(crate) enum Locator {
    Reference(Path, Option<Replacement>),
    Template(Template),
    Selector(Selector),
}

pub(crate) struct Selector {
    labels: Vec<(Template, Template)>,
    expressions: Value,
    rewrite: Rewrite,
}

enum Rewrite {
    Regex(Replacement),
    Template(Template),
}

pub(crate) enum Located<'a> {
    /// Each original's name, with its copy's.
    Pairs(Vec<(String, String)>),
    /// Originals have to be listed by this label selector.
    Labelled(String, &'a Selector),
}

impl Locator {
    pub(super) fn compile(source: &syncagent::Locator, field: &str) -> Result<Self> {
        Ok(match (&source.reference, &source.template, &source.selector) {
            (Some(reference), None, None) => {
                let regex = |regex| Replacement::compile(regex, &format!("{field}.reference.regex"));
                let path = Path::for_reading(&reference.path).context(format!("{field}.reference.path"))?;
                Self::Reference(path, reference.regex.as_ref().map(regex).transpose()?)
            }
            (None, Some(source), None) => Self::Template(template(source, SIDE_FIELDS, field)?),
            (None, None, Some(selector)) => Self::Selector(Selector::compile(selector, &format!("{field}.selector"))?),
            _ => bail!("{field}: give exactly one of reference, selector and template"),
        })
    }

    pub fn locate(&self, primaries: &Primaries<'_>, origin: Side, destination: Side) -> Result<Located<'_>> {
        let [originals, copies] = match self {
            Self::Selector(selector) => return Ok(Located::Labelled(selector.query(primaries)?, selector)),
            Self::Reference(path, regex) => {
                let names = |side| referred(path, regex.as_ref(), primaries.on(side));
                [names(origin)?, names(destination)?]
            }
            Self::Template(template) => {
                [vec![template.render(&primaries.one(origin))?], vec![template.render(&primaries.one(destination))?]]
            }
        };
        let (found, wanted) = (originals.len(), copies.len());
        ensure!(found == 0 || found == wanted, "it names {found} originals, but {wanted} copies");
        let is_named = |name: &str| !name.is_empty() && name != "<no value>";
        let pairs = originals.into_iter().zip(copies).filter(|(one, other)| is_named(one) && is_named(other));
        // Several variables of a Pod often come from one Secret.
        let mut seen = HashSet::new();
        Ok(Located::Pairs(pairs.filter(|pair| seen.insert(pair.clone())).collect()))
    }

    /// Whether it comes to this name in the service cluster without the tenant's objects too. Then the provider has
    /// chosen the name, and not the tenant.
    pub(super) fn is_publications_choice(&self, name: &str, origin: Side, primaries: &Primaries<'_>) -> bool {
        let blank = json!({"metadata": {}, "spec": {}, "status": {}});
        let unprompted = Primaries { original: &blank, copy: &blank, workspace: primaries.workspace };
        match (self, origin) {
            (Self::Reference(..), _) => false,
            (Self::Template(template), _) => {
                template.render(&unprompted.one(Side::Service)).is_ok_and(|own| own == name)
            }
            (Self::Selector(selector), Side::Kcp) => selector.rewrite(&blank, &unprompted).is_ok_and(|own| own == name),
            (Self::Selector(selector), Side::Service) => {
                selector.query(&unprompted).is_ok_and(|own| selector.query(primaries).is_ok_and(|asked| asked == own))
            }
        }
    }
}

fn template(source: &syncagent::Template, fields: &[&str], parent: &str) -> Result<Template> {
    Template::new(source.template.as_deref().unwrap_or_default(), fields).context(format!("{parent}.template.template"))
}

/// Each `#` in a path adds a level of lists to what it finds.
fn referred(path: &Path, regex: Option<&Replacement>, object: &Value) -> Result<Vec<String>> {
    let (mut names, mut pending) = (Vec::new(), Vec::from_iter(path.get(object)));
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items.into_iter().rev()),
            // A pattern can pick a name out of the map's JSON.
            Value::Object(_) if regex.is_none() => bail!("its path leads to a map, and not to a name"),
            other => {
                let name = as_text(&other).trim().to_owned();
                names.push(regex.map_or(name.clone(), |regex| regex.apply(&name)));
            }
        }
    }
    Ok(names)
}

impl Selector {
    fn compile(source: &syncagent::Selector, field: &str) -> Result<Self> {
        let label = |(key, value): (&String, &String)| {
            let both = || anyhow::Ok((Template::new(key, LABEL_FIELDS)?, Template::new(value, LABEL_FIELDS)?));
            both().context(format!("{field}.matchLabels[{key}]"))
        };
        let expressions = source.match_expressions.clone().unwrap_or_default();
        LabelSelector::from_json(&json!({"matchExpressions": expressions}))
            .context(format!("{field}.matchExpressions"))?;
        let rewrite = match (&source.rewrite.regex, &source.rewrite.template) {
            (Some(regex), None) => Rewrite::Regex(Replacement::compile(regex, &format!("{field}.rewrite.regex"))?),
            (None, Some(source)) => Rewrite::Template(template(source, REWRITE_FIELDS, &format!("{field}.rewrite"))?),
            _ => bail!("{field}.rewrite: give exactly one of regex and template"),
        };
        Ok(Self {
            labels: source.match_labels.iter().flatten().map(label).collect::<Result<_>>()?,
            expressions,
            rewrite,
        })
    }

    fn query(&self, primaries: &Primaries<'_>) -> Result<String> {
        let (data, mut labels) = (primaries.both(), Map::new());
        for (key, value) in &self.labels {
            labels.insert(key.render(&data)?, value.render(&data)?.into());
        }
        labels.remove("");
        let selector = json!({"matchLabels": labels, "matchExpressions": self.expressions});
        // A tenant's text must not become a term of its own.
        LabelSelector::from_json(&selector)?;
        Ok(LabelSelector::text_of(&selector))
    }

    /// The name for the copy of what was `found`.
    pub fn rewrite(&self, found: &Value, primaries: &Primaries<'_>) -> Result<String> {
        match &self.rewrite {
            Rewrite::Regex(replacement) => Ok(replacement.apply(found.name())),
            Rewrite::Template(template) => {
                let mut data = primaries.both();
                (data["Value"], data["RelatedObject"]) = (found.name().into(), found.clone());
                template.render(&data)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(source: Value, original: Value, copy: Value) -> Result<Value> {
        let locator = Locator::compile(&serde_json::from_value(source)?, "object")?;
        let workspace = Workspace { cluster: "c1", path: String::new() };
        let primaries = Primaries { original: &original, copy: &copy, workspace: &workspace };
        Ok(match locator.locate(&primaries, Side::Service, Side::Kcp)? {
            Located::Pairs(pairs) => json!(pairs),
            Located::Labelled(query, _) => query.into(),
        })
    }

    #[test]
    fn references_are_paired_by_position() {
        let source = || json!({"reference": {"path": "n", "regex": {"pattern": "^(.+)$", "replacement": "${1}s"}}});
        let paired = locate(source(), json!({"n": ["a", "", "c"]}), json!({"n": ["x", "y", "z"]}));
        assert_eq!(paired.unwrap(), json!([["xs", "as"], ["zs", "cs"]]));
        let uneven = locate(source(), json!({"n": ["a"]}), json!({"n": ["x", "y"]}));
        assert_eq!(uneven.unwrap_err().to_string(), "it names 2 originals, but 1 copies");
    }

    #[test]
    fn a_reference_goes_through_any_number_of_lists() {
        let object = json!({"a": [{"b": [{"n": "x"}, {}, {"n": "y"}]}, {}, {"b": [{"n": "x"}, {"n": ["z"]}]}]});
        let find = |path: &str| locate(json!({"reference": {"path": path}}), object.clone(), object.clone());
        assert_eq!(find("a.#.b.#.n").unwrap(), json!([["x", "x"], ["y", "y"], ["z", "z"]]));
        assert_eq!(find("a.#.b").unwrap_err().to_string(), "its path leads to a map, and not to a name");
    }

    #[test]
    fn a_tenant_cannot_add_terms_to_a_selector() {
        let expressions =
            json!([{"key": "b", "operator": "NotIn", "values": ["1", "2"]}, {"key": "c", "operator": "Exists"}]);
        let labels = json!({"a": "{{ .RemoteObject.n }}"});
        let source =
            json!({"selector": {"matchLabels": labels, "matchExpressions": expressions, "rewrite": {"regex": {}}}});
        assert_eq!(locate(source.clone(), json!({"n": "x"}), json!({})).unwrap(), "a=x,b notin (1,2),c");
        assert!(locate(source, json!({"n": "x,d=e"}), json!({})).is_err());
    }
}
