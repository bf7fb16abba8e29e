//! Paths in gjson's syntax. The library reads by them, accepts any text and cannot write, so the rest is here.

use anyhow::{Result, bail, ensure};
use serde_json::Value;
use warren_meta::Object;

/// The nulls that a write past the end of a list may add.
const MAX_PADDING: usize = 1000;

pub(crate) struct Path {
    text: String,
    /// Empty in a path that only reads.
    steps: Vec<Step>,
}

type Change<'a> = &'a dyn Fn(&Value) -> Value;

enum Step {
    /// A field or, in a list, a position. `-1` is after the last item.
    Key(String),
    /// A field whose name looks like a position, written `:0`.
    Field(String),
    /// `#`
    Each,
    /// `#(name=="a")` for the first item that matches, and `#(name=="a")#` for all.
    Query(String),
}

impl Path {
    pub fn for_reading(text: &str) -> Result<Self> {
        split(text)?;
        Ok(Self { text: text.into(), steps: Vec::new() })
    }

    pub fn for_writing(text: &str) -> Result<Self> {
        let step = |part: &str| {
            if part == "#" {
                return Ok(Step::Each);
            } else if part.starts_with("#(") {
                return Ok(Step::Query(part.into()));
            }
            let (mut name, mut characters) = (String::new(), part.chars());
            while let Some(character) = characters.next() {
                ensure!(!"*?|#@{[".contains(character), "{character:?} cannot be written through; escape it with \\");
                name.extend(if character == '\\' { characters.next() } else { Some(character) });
            }
            Ok(if part.starts_with(':') { Step::Field(name[1..].into()) } else { Step::Key(name) })
        };
        Ok(Self { text: text.into(), steps: split(text)?.into_iter().map(step).collect::<Result<_>>()? })
    }

    pub fn get(&self, object: &Value) -> Option<Value> {
        serde_json::from_str(gjson::get(&object.to_string(), &self.text).json()).ok()
    }

    /// `None` removes what is there.
    pub fn write(&self, object: &mut Value, value: Option<&Value>) -> Result<()> {
        match value {
            Some(value) => self.rewrite(object, &|_| value.clone()),
            None => write(object, &self.steps, None),
        }
    }

    /// Makes each value that the path leads to from the one that is there, which is null if it is missing.
    pub fn rewrite(&self, object: &mut Value, change: Change<'_>) -> Result<()> {
        write(object, &self.steps, Some(change))
    }
}

/// A value as gjson gives it as a string.
pub(super) fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// At the dots that are outside brackets and not escaped.
fn split(text: &str) -> Result<Vec<&str>> {
    let (mut parts, mut start, mut depth, mut quoted) = (Vec::new(), 0, 0, false);
    let mut characters = text.char_indices();
    while let Some((place, character)) = characters.next() {
        match character {
            '\\' => ensure!(characters.next().is_some(), "it ends in a backslash"),
            '"' if depth > 0 => quoted = !quoted,
            _ if quoted => {}
            '[' if depth == 0 && !text[start..place].chars().all(|before| before == '#') => {
                bail!("a position in a list is written as in `ports.0`, not in brackets")
            }
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            '.' if depth == 0 => parts.push(&text[std::mem::replace(&mut start, place + 1)..place]),
            _ => {}
        }
    }
    ensure!(depth == 0, "its brackets do not match");
    parts.push(&text[start..]);
    let is_gjson = parts[0] != "$" && !parts.contains(&"");
    ensure!(is_gjson, "expected names between single dots, as in `spec.size`");
    Ok(parts)
}

fn write(at: &mut Value, steps: &[Step], value: Option<Change<'_>>) -> Result<()> {
    let Some((step, rest)) = steps.split_first() else {
        *at = value.map(|change| change(at)).unwrap_or_default();
        return Ok(());
    };
    let removes = value.is_none() && rest.is_empty();
    let is_position = |key: &str| key == "-1" || key.parse::<usize>().is_ok();
    if matches!(step, Step::Key(key) if is_position(key)) && at.is_null() && value.is_some() {
        *at = Value::Array(Vec::new());
    }
    match (step, at) {
        (_, Value::Array(items)) => {
            for place in positions(items, step, value.is_some())?.into_iter().rev() {
                if removes { drop(items.remove(place)) } else { write(&mut items[place], rest, value)? }
            }
        }
        (Step::Key(key) | Step::Field(key), at) if removes => drop(at.unset(&[key])),
        (Step::Key(key) | Step::Field(key), at) if value.is_some() || !at[key].is_null() => {
            write(at.map_at(&[]).entry(key).or_insert(Value::Null), rest, value)?;
        }
        _ => {}
    }
    Ok(())
}

/// The items that a step means. With `grow`, one that is named by its position is made.
fn positions(items: &mut Vec<Value>, step: &Step, grow: bool) -> Result<Vec<usize>> {
    let place = match step {
        Step::Each => return Ok((0..items.len()).collect()),
        Step::Query(query) => {
            let first = query.trim_end_matches('#');
            let matching = (0..items.len()).filter(|place| gjson::get(&format!("[{}]", items[*place]), first).exists());
            return Ok(matching.take(if first == query { 1 } else { usize::MAX }).collect());
        }
        Step::Key(key) if key == "-1" => items.len().saturating_sub(usize::from(!grow)),
        Step::Key(key) | Step::Field(key) => match key.parse() {
            Ok(place) => place,
            Err(_) if grow => bail!("a list has no field {key:?}"),
            Err(_) => return Ok(Vec::new()),
        },
    };
    if grow && place >= items.len() {
        ensure!(place - items.len() <= MAX_PADDING, "position {place} is far past the end of the list");
        items.resize(place + 1, Value::Null);
    }
    Ok(if place < items.len() { vec![place] } else { Vec::new() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_sets_and_removes_by_every_kind_of_step() {
        let (one, two) = (json!({"n": "a.b"}), json!({"n": "c"}));
        for (path, value, expected) in [
            (r"x.y\.z", Some(1), json!({"l": [one, two], "x": {"y.z": 1}})),
            ("x.1", Some(1), json!({"l": [one, two], "x": [null, 1]})),
            ("x.:1", Some(1), json!({"l": [one, two], "x": {"1": 1}})),
            ("l.-1", Some(1), json!({"l": [one, two, 1]})),
            ("l.#.n", Some(1), json!({"l": [{"n": 1}, {"n": 1}]})),
            (r#"l.#(n=="a.b").n"#, Some(1), json!({"l": [{"n": 1}, two]})),
            (r#"l.#(n!="")#"#, None, json!({"l": []})),
            ("l.-1", None, json!({"l": [one]})),
            ("l.0.n", None, json!({"l": [{}, two]})),
            ("x.y.0", None, json!({"l": [one, two]})),
        ] {
            let mut object = json!({"l": [one, two]});
            Path::for_writing(path).unwrap().write(&mut object, value.map(Value::from).as_ref()).unwrap();
            assert_eq!(object, expected, "{path}");
        }
        assert_eq!(Path::for_reading("l.#.n").unwrap().get(&json!({"l": [one, two]})), Some(json!(["a.b", "c"])));
    }
}
