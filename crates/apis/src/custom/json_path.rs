//! Kubernetes' dialect of JSONPath. Libraries follow RFC 9535, which refuses names such as `app\.kubernetes\.io/name`.

use std::cmp::Ordering;

use serde_json::Value;
use warren_meta::Object;

/// The steps of one path, with those inside its brackets.
const MAX_STEPS: usize = 64;
pub(crate) const MAX_PATH_BYTES: usize = 1024;
/// The values that one cell may visit.
const FUEL: usize = 20_000;

pub struct JsonPath(Vec<Step>);

enum Step {
    Field(String),
    /// Every item or value.
    All,
    /// The value itself and all below it that is not empty.
    Descend,
    Index(i64),
    Slice {
        start: i64,
        end: Option<i64>,
        stride: i64,
    },
    Union(Vec<JsonPath>),
    /// With no comparison, the items in which the path exists.
    Filter(JsonPath, Option<(String, JsonPath)>),
    Literal(Value),
    /// A bare word. It can be parsed, and leads to nothing.
    Word,
}

impl JsonPath {
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > MAX_PATH_BYTES {
            return None;
        }
        Parser { steps_left: MAX_STEPS }.path(text)
    }

    /// As in Kubernetes, a step that does not fit one of the values leaves no match at all.
    pub fn first<'a>(&'a self, value: &'a Value) -> Option<&'a Value> {
        Search { fuel: FUEL }.path(self, vec![value])?.first().copied()
    }
}

struct Parser {
    steps_left: usize,
}

impl Parser {
    fn path(&mut self, mut rest: &str) -> Option<JsonPath> {
        let mut steps = Vec::new();
        loop {
            rest = rest.trim_start_matches([' ', '$', '@']);
            // Kubernetes puts the path in braces, and shows what the first pair finds.
            if rest.is_empty() || rest.starts_with('}') {
                return Some(JsonPath(steps));
            }
            self.steps_left = self.steps_left.checked_sub(1)?;
            let follows_descent = matches!(steps.last(), Some(Step::Descend));
            let step;
            (step, rest) = self.step(rest, follows_descent)?;
            steps.push(step);
        }
    }

    fn step<'t>(&mut self, text: &'t str, follows_descent: bool) -> Option<(Step, &'t str)> {
        let first = text.chars().next()?;
        let is_word = first == '_' || first.is_alphanumeric();
        if let Some(rest) = text.strip_prefix("[?(") {
            let end = end_of_filter(rest)?;
            Some((self.filter(&rest[..end])?, rest[end..].strip_prefix(")]")?))
        } else if let Some(rest) = text.strip_prefix('[') {
            let (inside, rest) = rest.split_once(']')?;
            let is_union = inside.contains(',');
            let choices = inside.split(',').map(|one| self.subscript(if is_union { one.trim() } else { one }));
            Some((Step::Union(choices.collect::<Option<_>>()?), rest))
        } else if let Some(rest) = text.strip_prefix("..") {
            (!follows_descent).then_some((Step::Descend, rest))
        } else if let Some(field) = text.strip_prefix('.').or((follows_descent && is_word).then_some(text)) {
            let (name, rest) = split_name(field);
            Some((if name == "*" { Step::All } else { Step::Field(name.replace('\\', "")) }, rest))
        } else if first == '"' || first == '\'' {
            let (quoted, rest) = text.split_at(end_of_quotes(text)?);
            Some((Step::Literal(unquote(quoted)?.into()), rest))
        } else if first == '+' || first == '-' || first.is_ascii_digit() {
            let digits = text[1..].trim_start_matches(|next: char| next == '.' || next.is_ascii_digit());
            let number = &text[..text.len() - digits.len()];
            let value = number.parse::<i64>().map(Value::from).or_else(|_| number.parse::<f64>().map(Value::from));
            Some((Step::Literal(value.ok()?), digits))
        } else {
            let (word, rest) = split_name(text);
            is_word.then(|| (word.parse().map_or(Step::Word, |truth: bool| Step::Literal(truth.into())), rest))
        }
    }

    fn subscript(&mut self, text: &str) -> Option<JsonPath> {
        // A dot divides names even between quotes.
        if let Some(name) = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
            return self.path(&format!(".{name}"));
        }
        let number = |text: &str| if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) };
        let numbers = if text == "*" { ":" } else { text }.split(':').map(number).collect::<Option<Vec<_>>>()?;
        let step = match numbers[..] {
            [index] => Step::Index(index.unwrap_or(0)),
            [start, end] => Step::Slice { start: start.unwrap_or(0), end, stride: 1 },
            [start, end, stride] => Step::Slice { start: start.unwrap_or(0), end, stride: stride.unwrap_or(1) },
            _ => return None,
        };
        Some(JsonPath(vec![step]))
    }

    fn filter(&mut self, text: &str) -> Option<Step> {
        const SIGNS: [char; 4] = ['=', '!', '<', '>'];
        let Some(at) = text.find(SIGNS) else { return Some(Step::Filter(self.path(text)?, None)) };
        let right = text[at..].trim_start_matches(SIGNS);
        let operator = &text[at..text.len() - right.len()];
        if at == 0 {
            return None;
        }
        Some(Step::Filter(self.path(&text[..at])?, Some((operator.into(), self.path(right)?))))
    }
}

/// Splits before the first character that ends a name and has no backslash before it.
fn split_name(text: &str) -> (&str, &str) {
    let mut is_escaped = false;
    let end = text.find(|next| {
        let ends = !is_escaped && " \t\r\n.,[]$@{}".contains(next);
        is_escaped = !is_escaped && next == '\\';
        ends
    });
    text.split_at(end.unwrap_or(text.len()))
}

/// Returns the length of the quoted text with which `text` starts.
fn end_of_quotes(text: &str) -> Option<usize> {
    let mut quotes = text.match_indices(&text[..1]).skip(1);
    quotes.find(|(at, _)| !text[..*at].ends_with('\\')).map(|(at, _)| at + 1)
}

/// Finds the closing parenthesis, which is not the one inside a quoted text.
fn end_of_filter(text: &str) -> Option<usize> {
    let first = text.find([')', '"', '\''])?;
    let from = if text[first..].starts_with(')') { first } else { first + end_of_quotes(&text[first..])? };
    Some(from + text[from..].find(')')?)
}

fn unquote(quoted: &str) -> Option<String> {
    let inside = &quoted[1..quoted.len() - 1];
    let escaped = if quoted.starts_with('"') { inside.into() } else { inside.replace("\\'", "'").replace('"', "\\\"") };
    serde_json::from_str(&format!("\"{escaped}\"")).ok()
}

/// Its methods return `None` if a step does not fit a value, or the fuel is used up.
struct Search {
    fuel: usize,
}

impl Search {
    fn path<'a>(&mut self, path: &'a JsonPath, mut values: Vec<&'a Value>) -> Option<Vec<&'a Value>> {
        for step in &path.0 {
            values = self.step(step, values)?;
        }
        Some(values)
    }

    fn burn(&mut self, values: usize) -> Option<()> {
        self.fuel = self.fuel.checked_sub(values)?;
        Some(())
    }

    fn step<'a>(&mut self, step: &'a Step, values: Vec<&'a Value>) -> Option<Vec<&'a Value>> {
        self.burn(1 + values.len())?;
        let mut found = Vec::new();
        if let Step::Union(choices) = step {
            for choice in choices {
                found.extend(self.path(choice, values.clone())?);
            }
            return Some(found);
        }
        for value in values {
            match step {
                Step::Field(name) => found.extend(value.get(name)),
                Step::All => found.extend(self.children(value)?),
                Step::Descend => self.descend(value, &mut found)?,
                Step::Index(_) | Step::Slice { .. } if value.is_null() => {}
                Step::Index(index) => found.push(value.as_array()?.get(position(*index, value)?)?),
                Step::Slice { start, end, stride } => {
                    let items = value.as_array()?;
                    let end = end.unwrap_or(items.len() as i64);
                    // An empty range ends the step, and keeps what it has found.
                    if from_the_start(*start, value) == from_the_start(end, value) {
                        break;
                    }
                    let items = items.get(position(*start, value)?..position(end, value)?)?;
                    self.burn(items.len())?;
                    found.extend(items.iter().step_by(usize::try_from(*stride).ok().filter(|stride| *stride > 0)?));
                }
                Step::Filter(path, comparison) => {
                    self.burn(value.as_array()?.len())?;
                    for item in value.items() {
                        if self.passes(item, path, comparison.as_ref())? {
                            found.push(item);
                        }
                    }
                }
                Step::Literal(literal) => found.push(literal),
                Step::Word | Step::Union(_) => return None,
            }
        }
        Some(found)
    }

    fn children<'a>(&mut self, value: &'a Value) -> Option<Vec<&'a Value>> {
        let fields = value.as_object();
        self.burn(fields.map_or(value.items().len(), |fields| fields.len()))?;
        Some(fields.map_or_else(|| value.items().iter().collect(), |fields| fields.values().collect()))
    }

    fn descend<'a>(&mut self, value: &'a Value, found: &mut Vec<&'a Value>) -> Option<()> {
        let children = self.children(value)?;
        if !children.is_empty() || !value.text().is_empty() {
            found.push(value);
        }
        children.into_iter().try_for_each(|child| self.descend(child, found))
    }

    fn passes(&mut self, item: &Value, path: &JsonPath, comparison: Option<&(String, JsonPath)>) -> Option<bool> {
        let left = self.path(path, vec![item]);
        let Some((operator, right)) = comparison else { return Some(left.is_none_or(|found| !found.is_empty())) };
        let left = left?;
        if left.is_empty() {
            return Some(false);
        }
        match (&left[..], &self.path(right, vec![item])?[..]) {
            ([left], [right]) => {
                self.burn(left.text().len().min(right.text().len()) / 1024)?;
                compare(left, operator, right)
            }
            ([_], []) => Some(false),
            _ => None,
        }
    }
}

/// A negative index counts from the end.
fn from_the_start(index: i64, list: &Value) -> i64 {
    if index < 0 { index + list.items().len() as i64 } else { index }
}

fn position(index: i64, list: &Value) -> Option<usize> {
    usize::try_from(from_the_start(index, list)).ok()
}

/// Only values of one type compare, and an integer is of another type than a fraction.
fn compare(left: &Value, operator: &str, right: &Value) -> Option<bool> {
    let ordering = match (left, right) {
        (Value::String(left), Value::String(right)) => left.cmp(right),
        (Value::Bool(left), Value::Bool(right)) if matches!(operator, "==" | "!=") => left.cmp(right),
        _ if left.is_f64() && right.is_f64() => left.as_f64().partial_cmp(&right.as_f64())?,
        _ => left.as_i64()?.cmp(&right.as_i64()?),
    };
    let holds = match operator {
        "==" => Ordering::is_eq,
        "!=" => Ordering::is_ne,
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        _ => return None,
    };
    Some(holds(ordering))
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
            (".conditions[].type", json!("Synced")),
            (".conditions[-1].n", json!(2)),
            (".conditions[-1:].n", json!(2)),
            ("..ok", json!(true)),
            (".conditions[5]", Value::Null),
            (".nothing.here", Value::Null),
        ];
        for (path, expected) in cases {
            assert_eq!(JsonPath::parse(path).unwrap().first(&object).cloned().unwrap_or_default(), expected, "{path}");
        }
        for bad in [".a[", ".a[x]", ".a[?(@.b]", &".a".repeat(65)] {
            assert!(JsonPath::parse(bad).is_none(), "{bad}");
        }
    }
}
