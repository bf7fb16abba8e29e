use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::MAX_TERMS;
use crate::{Object, Result, Status, names};

/// Such as `app=web,tier in (a,b),!old`. All terms must hold, so the default selects everything.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LabelSelector(Vec<(String, Test)>);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Test {
    In(BTreeSet<String>),
    NotIn(BTreeSet<String>),
    Exists,
    Absent,
    Above(i64),
    Below(i64),
}

impl Test {
    fn requirement(&self, key: &str) -> Option<Value> {
        Some(match self {
            Self::In(values) => json!({"key": key, "operator": "In", "values": values}),
            Self::NotIn(values) => json!({"key": key, "operator": "NotIn", "values": values}),
            Self::Exists => json!({"key": key, "operator": "Exists"}),
            Self::Absent => json!({"key": key, "operator": "DoesNotExist"}),
            Self::Above(_) | Self::Below(_) => return None,
        })
    }
}

impl LabelSelector {
    /// A selector in JSON as a query has it, sorted by key.
    pub fn text_of(selector: &Value) -> String {
        let labels = selector["matchLabels"].as_object().into_iter().flatten();
        let labels = labels.map(|(key, value)| (key.as_str(), format!("{key}={}", value.text())));
        let expressions = selector["matchExpressions"].items().iter().map(|expression| {
            let (key, mut values) = (expression["key"].text(), expression["values"].texts().collect::<Vec<_>>());
            values.sort_unstable();
            let text = match expression["operator"].text() {
                "Exists" => key.to_owned(),
                "DoesNotExist" => format!("!{key}"),
                operator => format!("{key} {} ({})", operator.to_lowercase(), values.join(",")),
            };
            (key, text)
        });
        let mut terms: Vec<_> = labels.chain(expressions).collect();
        terms.sort();
        terms.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(",")
    }

    /// The query parameter's form.
    pub fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_set = false;
        let terms = text.split(|character| {
            in_set = character == '(' || (in_set && character != ')');
            character == ',' && !in_set
        });
        Self::checked(terms.map(|term| parse_term(term.trim())))
    }

    /// The form inside objects, with `matchLabels` and `matchExpressions`. Null selects everything.
    pub fn from_json(selector: &Value) -> Result<Self> {
        let labels = selector["matchLabels"].as_object().into_iter().flatten();
        let labels = labels.map(|(key, value)| Ok((key.as_str(), Test::In([value.text().into()].into()))));
        let expressions = selector["matchExpressions"].items().iter().map(|expression| {
            let values: BTreeSet<String> = expression["values"].texts().map(String::from).collect();
            let test = match (expression["operator"].text(), values.is_empty()) {
                ("In", false) => Test::In(values),
                ("NotIn", false) => Test::NotIn(values),
                ("Exists", true) => Test::Exists,
                ("DoesNotExist", true) => Test::Absent,
                (operator, _) => return Err(format!("operator {operator:?} is unknown or does not fit its values")),
            };
            Ok((expression["key"].text(), test))
        });
        Self::checked(labels.chain(expressions))
    }

    /// The inverse of [`LabelSelector::from_json`]. `None` if it compares numbers, which that form cannot.
    pub fn to_json(&self) -> Option<Value> {
        let (mut selector, mut expressions) = (json!({}), Vec::new());
        for (key, test) in &self.0 {
            expressions.push(match test {
                Test::In(values) if values.len() == 1 && selector["matchLabels"][key].is_null() => {
                    selector.set(&["matchLabels", key], values.first()?.as_str());
                    continue;
                }
                test => test.requirement(key)?,
            });
        }
        if !expressions.is_empty() {
            selector["matchExpressions"] = expressions.into();
        }
        Some(selector)
    }

    /// Its terms, as an access review has them. Leaving out those that compare numbers only makes the review broader.
    pub fn requirements(&self) -> Vec<Value> {
        self.0.iter().filter_map(|(key, test)| test.requirement(key)).collect()
    }

    fn checked<'a>(terms: impl Iterator<Item = Result<(&'a str, Test), String>>) -> Result<Self> {
        let refuse = |why: String| Status::bad_request(format_args!("unable to parse requirement: {why}"));
        let mut selector = Vec::new();
        for term in terms {
            let (key, test) = term.map_err(refuse)?;
            if let Some(problem) = names::qualified_name(key).first() {
                return Err(refuse(format!("invalid label key {key:?}: {problem}")));
            }
            if let Test::In(values) | Test::NotIn(values) = &test
                && let Some(problem) = values.iter().flat_map(|value| names::label_value(value)).next()
            {
                return Err(refuse(format!("invalid value for label {key:?}: {problem}")));
            }
            if selector.len() == MAX_TERMS {
                return Err(refuse(format!("a label selector may have {MAX_TERMS} terms at most")));
            }
            selector.push((key.to_owned(), test));
        }
        Ok(Self(selector))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = label(key);
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::In(values) => value.is_some_and(|value| values.contains(value)),
                Test::NotIn(values) => !value.is_some_and(|value| values.contains(value)),
                Test::Exists => value.is_some(),
                Test::Absent => value.is_none(),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

fn parse_term(term: &str) -> Result<(&str, Test), String> {
    if let Some(key) = term.strip_prefix('!') {
        return Ok((key.trim_start(), Test::Absent));
    }
    let end = term.find(|character: char| character.is_whitespace() || "=!<>(".contains(character));
    let (key, rest) = term.split_at(end.unwrap_or(term.len()));
    let rest = rest.trim_start();
    let after = |operator: &str| rest.strip_prefix(operator).map(str::trim_start);
    let set = |text: &str| match text.strip_prefix('(').and_then(|text| text.strip_suffix(')')) {
        Some(values) => Ok(values.split(',').map(|value| value.trim().to_owned()).collect()),
        None => Err(format!("found {text:?}, expected values in parentheses")),
    };
    let number = |text: &str| text.parse().map_err(|_| format!("found {text:?}, expected an integer"));
    let test = if rest.is_empty() {
        Test::Exists
    } else if let Some(value) = after("==").or_else(|| after("=")) {
        Test::In([value.into()].into())
    } else if let Some(value) = after("!=") {
        Test::NotIn([value.into()].into())
    } else if let Some(values) = after("in") {
        Test::In(set(values)?)
    } else if let Some(values) = after("notin") {
        Test::NotIn(set(values)?)
    } else if let Some(bound) = after(">") {
        Test::Above(number(bound)?)
    } else if let Some(bound) = after("<") {
        Test::Below(number(bound)?)
    } else {
        return Err(format!("found {rest:?}, expected: in, notin, =, ==, !=, gt, lt"));
    };
    Ok((key, test))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_by_every_operator() {
        let labels = serde_json::json!({"app": "web", "n": "5", "empty": ""});
        let selects = |text| LabelSelector::parse(text).unwrap().matches(|key| labels[key].as_str());
        for text in ["", "app", "app = web", "app in (db, web),!x", "x!=1", "x notin (1)", "n>4,n<6", "empty="] {
            assert!(selects(text), "{text}");
        }
        for text in ["x", "!app", "app!=web", "app in (db)", "app>1", "app=web,n=6", "x="] {
            assert!(!selects(text), "{text}");
        }
    }

    #[test]
    fn means_the_same_in_json() {
        for text in ["", "a=b", "a == b", "a!=b", "a in (b, c),d notin (e)", "a,!b", "a=b,a=c"] {
            let selector = LabelSelector::parse(text).unwrap();
            assert_eq!(LabelSelector::from_json(&selector.to_json().unwrap()), Ok(selector), "{text}");
        }
        assert_eq!(LabelSelector::parse("a>1").unwrap().to_json(), None);
    }

    #[test]
    fn refuses_what_it_cannot_read() {
        for text in ["a in b", "a in (b", "a=b c", "=b", "a,,b", "a>x", "!a=b", "a b", &["a"; 257].join(",")] {
            assert_eq!(LabelSelector::parse(text).unwrap_err().code, 400, "{text}");
        }
    }
}
