//! Kubernetes' dialect of JSONPath. Libraries follow RFC 9535, which refuses names such as `app\.kubernetes\.io/name`.

use std::cmp::Ordering;

use serde_json::Value;
use warren_meta::Object;

const MAX_STEPS: usize = 64;
pub(crate) const MAX_PATH_BYTES: usize = 1024;
/// The values that one cell may visit.
const FUEL: usize = 20_000;

pub(super) struct JsonPath(Vec<Step>);

enum Step {
    Field(String),
    /// Every item or value.
    All,
    /// The value itself and all below it.
    Descend,
    Index(i64),
    Slice(Option<i64>, Option<i64>),
    Union(Vec<Step>),
    /// With no comparison, the items in which the path exists.
    Filter(JsonPath, Option<(&'static [Ordering], Value)>),
}

const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("==", &[Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
];

impl JsonPath {
    pub fn parse(text: &str) -> Option<Self> {
        let (mut rest, mut steps) = (text.trim().trim_start_matches(['$', '@']), Vec::new());
        while !rest.is_empty() {
            if steps.len() == MAX_STEPS || text.len() > MAX_PATH_BYTES {
                return None;
            } else if let Some(filter) = rest.strip_prefix("[?(") {
                let (inside, after) = filter.split_once(")]")?;
                steps.push(parse_filter(inside)?);
                rest = after;
            } else if let Some(bracket) = rest.strip_prefix('[') {
                let (inside, after) = bracket.split_once(']')?;
                steps.push(Step::Union(inside.split(',').map(parse_subscript).collect::<Option<_>>()?));
                rest = after;
            } else if rest.starts_with("..") {
                steps.push(Step::Descend);
                rest = &rest[1..];
            } else {
                let name = rest.strip_prefix('.')?;
                let mut escaped = false;
                let end = name.find(|character| {
                    let ends = !escaped && matches!(character, '.' | '[' | ' ');
                    escaped = character == '\\';
                    ends
                });
                let (name, after) = name.split_at(end.unwrap_or(name.len()));
                match name {
                    "" => {}
                    "*" => steps.push(Step::All),
                    _ => steps.push(Step::Field(name.replace('\\', ""))),
                }
                rest = after;
            }
        }
        Some(Self(steps))
    }

    pub fn first<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        first(&self.0, value, &mut FUEL.clone())
    }
}

fn unquote(text: &str) -> Option<&str> {
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

fn parse_subscript(text: &str) -> Option<Step> {
    let text = text.trim();
    let bound = |text: &str| if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) };
    match (unquote(text), text.split_once(':')) {
        _ if text == "*" => Some(Step::All),
        (Some(name), _) => Some(Step::Field(name.replace('\\', ""))),
        (_, Some((start, end))) => Some(Step::Slice(bound(start)?, bound(end.split(':').next()?)?)),
        _ => text.parse().ok().map(Step::Index),
    }
}

fn parse_filter(text: &str) -> Option<Step> {
    let Some(at) = text.find(['=', '!', '<', '>']) else { return Some(Step::Filter(JsonPath::parse(text)?, None)) };
    let (operator, orderings) = OPERATORS.iter().find(|(operator, _)| text[at..].starts_with(operator))?;
    let literal = text[at + operator.len()..].trim();
    let literal = unquote(literal).map(Value::from).or_else(|| literal.parse().ok())?;
    Some(Step::Filter(JsonPath::parse(&text[..at])?, Some((orderings, literal))))
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.items().iter().chain(value.as_object().into_iter().flat_map(|fields| fields.values()))
}

fn first<'a>(steps: &[Step], value: &'a Value, fuel: &mut usize) -> Option<&'a Value> {
    match steps.split_first() {
        None => Some(value),
        Some((step, rest)) => take(step, rest, value, fuel),
    }
}

fn take<'a>(step: &Step, rest: &[Step], value: &'a Value, fuel: &mut usize) -> Option<&'a Value> {
    *fuel = fuel.checked_sub(1)?;
    let (items, most) = (value.items(), *fuel);
    let position = |index: i64| usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok();
    match step {
        Step::Field(name) => first(rest, value.get(name)?, fuel),
        Step::Index(index) => first(rest, items.get(position(*index)?)?, fuel),
        Step::All => children(value).take(most).find_map(|child| first(rest, child, fuel)),
        Step::Descend => first(rest, value, fuel)
            .or_else(|| children(value).take(most).find_map(|child| take(step, rest, child, fuel))),
        Step::Slice(start, end) => {
            let range = start.map_or(Some(0), position)?..end.map_or(Some(items.len()), position)?;
            items.get(range)?.iter().take(most).find_map(|item| first(rest, item, fuel))
        }
        Step::Union(choices) => choices.iter().take(most).find_map(|choice| take(choice, rest, value, fuel)),
        Step::Filter(path, comparison) => items.iter().take(most).find_map(|item| {
            *fuel = fuel.checked_sub(1)?;
            let found = first(&path.0, item, fuel)?;
            if let Some((orderings, literal)) = comparison {
                let ordering = match (found, literal) {
                    (Value::String(a), Value::String(b)) => a.cmp(b),
                    (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
                    _ => found.as_f64()?.partial_cmp(&literal.as_f64()?)?,
                };
                orderings.contains(&ordering).then_some(())?;
            }
            first(rest, item, fuel)
        }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finds_the_first_match() {
        let object = json!({
            "labels": {"app.kubernetes.io/name": "a", "region": "eu"},
            "conditions": [{"type": "Synced", "n": 1}, {"type": "Ready", "n": 2, "ok": true}],
        });
        let cases = [
            (r".labels.app\.kubernetes\.io/name", json!("a")),
            (".labels['region']", json!("eu")),
            (r#".conditions[?(@.type=="Ready")].n"#, json!(2)),
            (".conditions[?(@.type == 'Ready')].n", json!(2)),
            (".conditions[?(@.n>1)].type", json!("Ready")),
            (".conditions[?(@.ok)].n", json!(2)),
            (".conditions[*].type", json!("Synced")),
            (".conditions[-1].n", json!(2)),
            (".conditions[-1:].n", json!(2)),
            ("..ok", json!(true)),
            (".conditions[5]", Value::Null),
            (".nothing.here", Value::Null),
        ];
        for (path, expected) in cases {
            assert_eq!(JsonPath::parse(path).unwrap().first(&object).cloned().unwrap_or_default(), expected, "{path}");
        }
        for bad in [".a[", ".a[x]", ".a[?(@.b=1)]", &".a".repeat(65)] {
            assert!(JsonPath::parse(bad).is_none(), "{bad}");
        }
    }
}
