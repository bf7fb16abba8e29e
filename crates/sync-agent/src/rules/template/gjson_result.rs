//! What a mutation's template sees as `.Value`: Go's `gjson.Result`.

use std::fmt::{self, Display};

use gjson::Kind;
use serde_json::Value as Json;

use super::time::Time;
use super::value::Value;

/// The fields and methods, for checking a template before it runs.
pub(super) const MEMBERS: &str =
    "Get Exists Type Raw Str Num String Int Uint Float Bool Time Value Array Map IsArray IsObject IsBool";

/// It holds the JSON that a path has found, which is empty if there is none.
pub(super) struct GjsonResult(String);

impl GjsonResult {
    pub fn new(found: Option<&Json>) -> Self {
        Self(found.map(Json::to_string).unwrap_or_default())
    }

    pub fn raw(&self) -> &str {
        &self.0
    }

    pub fn json(&self) -> Json {
        serde_json::from_str(&self.0).unwrap_or_default()
    }

    pub fn method(&self, name: &str, arguments: &[Value]) -> Option<Value> {
        let read = gjson::parse(&self.0);
        let kind = read.kind();
        let part = |json: &Json| Self::new(Some(json));
        Some(match (name, arguments) {
            ("Get", [path]) => Self(gjson::get(&self.0, &path.text()).json().into()).into(),
            ("Exists", []) => read.exists().into(),
            ("Type", []) => type_name(kind).into(),
            ("Raw", []) => self.raw().into(),
            ("Str", []) => if kind == Kind::String { read.str() } else { "" }.into(),
            ("Num", []) => if kind == Kind::Number { read.f64() } else { 0.0 }.into(),
            ("String", []) => self.to_string().into(),
            ("Int" | "Uint", []) => read.i64().into(),
            ("Float", []) => read.f64().into(),
            ("Bool", []) => read.bool().into(),
            ("Time", []) => Time::from_rfc3339(read.str()).into(),
            ("Value", []) => Value::from_untyped_json(&self.json()),
            // What is no list counts as a list of one.
            ("Array", []) => match self.json() {
                Json::Array(items) => Value::list(items.iter().map(part)),
                single => Value::list((!single.is_null()).then(|| part(&single))),
            },
            ("Map", []) => {
                Value::dict(self.json().as_object().into_iter().flatten().map(|(key, field)| (key, part(field))))
            }
            ("IsArray", []) => (kind == Kind::Array).into(),
            ("IsObject", []) => (kind == Kind::Object).into(),
            ("IsBool", []) => matches!(kind, Kind::True | Kind::False).into(),
            _ => return None,
        })
    }
}

fn type_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Null => "Null",
        Kind::False => "False",
        Kind::True => "True",
        Kind::Number => "Number",
        Kind::String => "String",
        Kind::Array | Kind::Object => "JSON",
    }
}

impl Display for GjsonResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(gjson::parse(&self.0).str())
    }
}
