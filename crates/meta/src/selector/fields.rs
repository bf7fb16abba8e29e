use serde_json::{Value, json};

use super::MAX_TERMS;
use crate::{Result, Status};

/// Such as `metadata.name=a,type!=Opaque`. All terms must hold.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FieldSelector(Vec<Term>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Term {
    field: String,
    value: String,
    equal: bool,
}

impl FieldSelector {
    pub fn parse(text: &str) -> Result<Self> {
        let mut escaped = false;
        let terms = text.split(|character| {
            let splits = character == ',' && !escaped;
            escaped = character == '\\' && !escaped;
            splits
        });
        let mut selector = Vec::new();
        for term in terms.filter(|term| !term.is_empty()) {
            let (field, value) = term.split_once('=').ok_or_else(|| {
                Status::bad_request(format_args!("invalid selector: '{text}'; can't understand '{term}'"))
            })?;
            let (field, value, equal) = match field.strip_suffix('!') {
                Some(field) => (field, value, false),
                None => (field, value.strip_prefix('=').unwrap_or(value), true),
            };
            if selector.len() == MAX_TERMS {
                return Err(Status::bad_request(format_args!("a field selector may have {MAX_TERMS} terms at most")));
            }
            selector.push(Term { field: field.into(), value: unescape(value)?, equal });
        }
        Ok(Self(selector))
    }

    pub fn require(&mut self, field: &str, value: &str) {
        self.0.push(Term { field: field.into(), value: value.into(), equal: true });
    }

    /// Its terms, as an access review has them.
    pub fn requirements(&self) -> Vec<Value> {
        let requirement = |Term { field, value, equal }: &Term| json!({"key": field, "operator": if *equal { "In" } else { "NotIn" }, "values": [value]});
        self.0.iter().map(requirement).collect()
    }

    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|term| term.field.as_str())
    }

    /// The value that `field` must have, if the selector fixes one.
    pub fn exactly(&self, field: &str) -> Option<&str> {
        self.0.iter().find(|term| term.equal && term.field == field).map(|term| term.value.as_str())
    }

    /// `has` says whether a field has a value.
    pub fn matches(&self, mut has: impl FnMut(&str, &str) -> bool) -> bool {
        self.0.iter().all(|term| has(&term.field, &term.value) == term.equal)
    }
}

fn unescape(value: &str) -> Result<String> {
    let mut plain = String::with_capacity(value.len());
    let mut characters = value.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some(escaped @ ('\\' | ',' | '=')) => plain.push(escaped),
                other => {
                    let other = other.map(String::from).unwrap_or_default();
                    let message = format!("invalid field selector: invalid escape sequence: \\{other}");
                    return Err(Status::bad_request(message));
                }
            },
            '=' => return Err(Status::bad_request("invalid field selector: unescaped character in value: 61")),
            other => plain.push(other),
        }
    }
    Ok(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_operators_and_escapes() {
        let selector = FieldSelector::parse(r"a=1,b==x\,y,,c!=,d=").unwrap();
        assert_eq!(selector.exactly("b"), Some("x,y"));
        assert_eq!(selector.exactly("c"), None);
        let object = [("a", "1"), ("b", "x,y"), ("c", "set"), ("d", "")];
        assert!(selector.matches(|field, value| object.contains(&(field, value))));
        assert!(!selector.matches(|_, _| true));
        for bad in ["a", "a=b=c", r"a=\x", r"a=\"] {
            assert_eq!(FieldSelector::parse(bad).unwrap_err().code, 400, "{bad}");
        }
    }
}
